"""Chooses the passages of a chat's files that are too long to be given whole."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice, zip_longest

from conversations.context.excerpts import asks_about_the_whole, spread
from conversations.context.material import File
from conversations.context.sources import Question
from knowledge.models import Passage
from retrieval.followups import clip

Place = tuple[int, int]  # A document's id and a passage's position.

# Comparing reads the files in full.
MOST_COMPARED_TOKENS = 1_000_000
_COMPARES = re.compile(
    r"\b(?:differ|diff\b|compar|chang|revis|versions?\b)|区别|不同|差[异别]|对比|比较|[改变][了动化]|版本", re.I
)
_SENTENCE = re.compile(r"[^\n.!?。！？]+")


def candidates(question: Question, hits: Sequence[Place], places: int) -> list[Place]:
    """About `places` of them, best first: where versions differ, what was found, and then samples from end to end."""
    files, asked = question.material.long_files, clip(question.text).casefold()
    meant = [file for file in files if file.seq_id >= question.seq_id or file.name.casefold() in asked]
    chosen = _differences(question) if _COMPARES.search(asked) else []
    own = [place for place in hits if any(place[0] == file.id for file in meant)] if meant else list(hits)
    # A search says little about a file that has just arrived, and nothing about a question on the whole.
    if is_broad := asks_about_the_whole(asked) or bool(meant and not own):
        own = own[: places // 3]
    ends = _samples(meant or files, 2 * len(meant or files))
    chosen += [*own[:3], *ends, *own[3:], *(place for place in hits[: places // 4] if meant)]
    chosen += _samples(meant or files, places if is_broad or meant else 0 if hits else places // 2)
    return list(dict.fromkeys(chosen))[:places]


def _samples(files: Sequence[File], count: int) -> list[Place]:
    def of(file: File) -> Iterator[Place]:
        return ((file.id, position) for position in spread(len(file.numbers)))

    return list(islice(_in_turns(map(of, files)), count))


def _differences(question: Question) -> list[Place]:
    """Passages with a sentence that no other file has, in a file that is mostly the same as others."""
    files = [file for file in question.files if not (file.in_collection or file.problem)]
    if len(files) < 2 or sum(file.tokens for file in files) > MOST_COMPARED_TOKENS:
        return []
    sentences = {file.id: _sentences(file.id) for file in files}
    holders = Counter(sentence for found in sentences.values() for sentence in found)
    differing = []
    for file in question.material.long_files:
        own = [position for sentence, position in sentences[file.id].items() if holders[sentence] == 1]
        if 2 * len(own) < len(sentences[file.id]):
            differing.append([(file.id, position) for position in dict.fromkeys(own)])
    return list(_in_turns(differing))


def _sentences(document_id: int) -> dict[str, int]:
    """Each with the position of the passage in which it begins."""
    texts = list(Passage.objects.filter(document_id=document_id).order_by("position").values_list("text", flat=True))
    ends = list(accumulate(map(len, texts)))
    return {
        sentence: bisect_right(ends, found.end() - len(found[0].lstrip()))
        for found in _SENTENCE.finditer("".join(texts))
        if (sentence := found[0].strip())
    }


def _in_turns(lists: Iterable[Iterable[Place]]) -> Iterator[Place]:
    return (place for round_ in zip_longest(*lists) for place in round_ if place)
