"""Whether a sentence retells a claim in other words, or in another language.

Only the local embedder is asked, since a provider must not be sent what has been forgotten.
"""

import logging
import re
from collections.abc import Sequence

import numpy as np
from django.conf import settings

from forgetting import words
from forgetting.claims import Claim, Claims, Level, Sentence, sentences_of
from providers.embeddings import Embedder, current_embedder, prepare_embedder

logger = logging.getLogger(__name__)

# Cosines, chosen on half of benchmarks/forgetting/retellings.txt.
THE_SAME = 0.88
TRANSLATION = 0.75
# The model knows few rare words in both languages, so a true translation is often this far.
IN_ANOTHER_ALPHABET = 0.5
RETELLING = 0.45
RETELLING_TO_THE_USER = 0.3
# A sentence that is this much nearer to the question that it answers is about that.
QUESTIONS_LEAD = 0.15
# Of many claims, one is near anything by chance.
PER_DOUBLING = 0.035
MOST_CLAIMS = 200
MOST_RETELLINGS = 200
MOST_VECTORS = 2000

_CLAUSE_END = re.compile(r"[,;:，；：—]")


def local_embedder() -> Embedder | None:
    if (embedder := current_embedder()) is None and not settings.LONGTHREAD_EMBEDDING_MODEL:
        try:
            embedder = prepare_embedder()
        except Exception:
            logger.warning("Forgetting goes by words alone, since the embedder cannot be loaded")
    return embedder if embedder and embedder.is_local else None


def embed_now(embedder: Embedder, texts: Sequence[str]) -> np.ndarray:
    """As questions, since someone waits, and passages give way to all else."""
    return embedder.embed_queries([text[:400] for text in texts])


class Paraphrases:
    def __init__(self, embedder: Embedder, claims: Claims, kept: str) -> None:
        self.embedder = embedder
        self._known: dict[str, np.ndarray] = {}
        private = [claim for claim in claims.all if claim.level == Level.PRIVATE and claim.telling and claim.says_much]
        self.claims = sorted(private, key=lambda claim: claim.is_of_long_text)[:MOST_CLAIMS]
        self.vectors = self._embed([claim.text for claim in self.claims])
        self._kept = self._embed([each.text for each in sentences_of(kept)][:MOST_CLAIMS] if self.claims else [])
        self._retellings: dict[str, tuple[Claim, tuple[bool, bool]]] = {}  # Each with its alphabet.

    def note(self, retelling: Sentence, claim: Claim) -> None:
        """A translation of it may be far from the claim."""
        if len(self._retellings) < MOST_RETELLINGS and not retelling.is_code:
            self._retellings.setdefault(retelling.text, (claim, words.alphabet_of(retelling.text)))

    def retold(self, sentences: Sequence[Sentence], question: str) -> list[Claim | None]:
        """For each sentence of one reply."""
        if not sentences or not (self.claims or self._retellings):
            return [None] * len(sentences)
        parts = [(number, part) for number, each in enumerate(sentences) for part in _parts(each)]
        embedded = self._embed([*(part.text for _number, part in parts), *self._retellings])
        vectors, retellings = embedded[: len(parts)], embedded[len(parts) :]
        found: list[Claim | None] = [None] * len(sentences)
        for (number, part), vector in zip(parts, vectors, strict=True):
            found[number] = (
                found[number] or self._reworded(part, vector, question) or self._translated(part, vector, retellings)
            )
        return found

    def translating(self, sentences: Sequence[Sentence], gone: list[str], spared: list[str]) -> list[Sentence]:
        """In a translation of both kinds of sentence, each goes the way of the one that it is nearest to."""
        sources = self._embed([*gone, *spared])
        nearest = (self._embed([each.text for each in sentences]) @ sources.T).argmax(axis=1)
        return [each for each, source in zip(sentences, nearest, strict=True) if source < len(gone)]

    def stated(self, sentences: Sequence[Sentence]) -> list[Claim | None]:
        """For the user's own words."""
        return [self._nearest(vector, THE_SAME) for vector in self._embed([each.text for each in sentences])]

    def _reworded(self, sentence: Sentence, vector: np.ndarray, question: str) -> Claim | None:
        """The question can only spare a sentence, so most questions are never embedded."""
        least = RETELLING_TO_THE_USER if sentence.addresses_the_user else RETELLING
        if not self._nearest(vector, least):
            return None
        to_the_question = float(vector @ self._embed([question or "?"])[0])
        return self._nearest(vector, max(least, min(to_the_question - QUESTIONS_LEAD, TRANSLATION)))

    def _nearest(self, vector: np.ndarray, least: float) -> Claim | None:
        if not self.claims:
            return None
        cosines = self.vectors @ vector
        least = min(least + PER_DOUBLING * np.log2(len(self.claims)), max(least, TRANSLATION))
        rival = (self._kept @ vector).max(initial=0) + 0.02
        return self.claims[int(cosines.argmax())] if cosines.max() >= max(least, rival) else None

    def _translated(self, sentence: Sentence, vector: np.ndarray, retellings: np.ndarray) -> Claim | None:
        rival, alphabet = (self._kept @ vector).max(initial=0), words.alphabet_of(sentence.text)
        abroad = min(IN_ANOTHER_ALPHABET + PER_DOUBLING * np.log2(len(self._retellings) or 1), TRANSLATION)
        for (claim, its_alphabet), cosine in zip(self._retellings.values(), retellings @ vector, strict=True):
            if cosine > max(rival, abroad) and (cosine > TRANSLATION or its_alphabet != alphabet):
                return claim
        return None

    def _embed(self, texts: list[str]) -> np.ndarray:
        """Replies repeat sentences, and an edit keeps most of its own."""
        if len(self._known) > MOST_VECTORS:
            self._known.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, embed_now(self.embedder, new), strict=True))
        return np.array([self._known[text] for text in texts], np.float32).reshape(-1, self.embedder.dimensions)


def _parts(sentence: Sentence) -> list[Sentence]:
    """ "Given your illness, …" is lost in the meaning of its whole sentence."""
    clauses = [sentence._replace(text=text.strip()) for text in _CLAUSE_END.split(sentence.text)[:6]]
    return [
        sentence,
        *(each for each in clauses if len(clauses) > 1 and each.addresses_the_user and len(each.text) > 4),
    ]
