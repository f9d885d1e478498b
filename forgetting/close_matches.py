"""Which of the texts that match a topic are about it, and do not just share a name or a field with it."""

import re
from collections.abc import Iterable

import numpy as np

from forgetting import words
from forgetting.paraphrases import embed_now, local_embedder
from retrieval.tokens import is_unspaced

# Cosines, chosen on half of tests/forgetting/topics.txt. Words in common are evidence too, so less is asked with them.
CLOSE = 0.48
CLOSE_BESIDE_SHARED_WORDS = 0.35
MOST_BY_MEANING = 150
# Any two things that people say of themselves are alike in this.
FIRST_PERSON = "I, me, my"

_WORD_OR_CHARACTER = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_BETWEEN_CHARACTERS = re.compile(r"(?<=[\u3400-\u9fff]) ")


def close_among(topic: str, texts: Iterable[str]) -> set[str]:
    """Those with all its words, and those that are still near it in meaning once the words they share are taken out.

    "Maya is coming" is near "Maya's allergy" only through "Maya". Without the local embedder, words alone decide.
    """
    said = words.words_of(topic)
    needed = (words.telling(said) or said) | {word for word in said if not is_unspaced(word)}
    found = {text: words.words_of(text) for text in texts}
    close = {text for text in found if needed and needed <= found[text]}
    others = [text for text in found if text not in close][:MOST_BY_MEANING]
    if not others or (embedder := local_embedder()) is None:
        return close
    parts = [(part, terms) for part in _WORD_OR_CHARACTER.findall(topic) if (terms := words.words_of(part))]
    shared = {text: _shared(parts, found[text]) for text in others}
    wanted = list({topic, FIRST_PERSON, *others, *filter(None, shared.values())})
    vectors = dict(zip(wanted, embed_now(embedder, wanted), strict=True))
    for text in others:
        ignored = [vectors[each] for each in (FIRST_PERSON, shared[text]) if each]
        least = CLOSE_BESIDE_SHARED_WORDS if shared[text] else CLOSE
        if _cosine_without(ignored, vectors[topic], vectors[text]) >= least:
            close.add(text)
    return close


def _shared(parts: list[tuple[str, frozenset[str]]], found: frozenset[str]) -> str:
    """Empty if it would be the whole topic, of which nothing would be left to compare."""
    shared = [part for part, terms in parts if terms & found]
    return _BETWEEN_CHARACTERS.sub("", " ".join(shared)) if len(shared) < len(parts) else ""


def _cosine_without(directions: list[np.ndarray], *pair: np.ndarray) -> float:
    basis = np.linalg.qr(np.array(directions).T).Q
    one, other = (vector - basis @ (basis.T @ vector) for vector in pair)
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) or 1))
