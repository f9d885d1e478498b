"""A scope's messages as the ranker sees them: keywords, a few numbers each, and the order in which they are read."""

import zlib
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from memory.ranking.wording import wording
from retrieval.index import BATCH, Index
from retrieval.passages import PASSAGE_BYTES, split
from retrieval.tokens import STOP_WORDS, UNSPACED_RUN, WORD, fold
from retrieval.words import runs
from runtime.database import batches

_ROLE_NAMES = frozenset({"user", "assistant", "human", "ai", "bot", "system", "用户", "助手"})


class Said(NamedTuple):
    """What the index needs of a message."""

    id: int
    conversation: int
    seq: int
    role: str
    name: str
    content: str
    created_at: datetime
    importance: float = 0.0
    on_branch: bool = True
    recallable: bool = True


def passages_of(content: str) -> list[str]:
    if len(content.encode("utf-8", "replace")) <= PASSAGE_BYTES:  # Most are, and `split` costs ten times as much.
        return [whole] if (whole := content.strip()) else []
    return [content[start:end] for start, end in split(content)]


def passage_at(content: str, number: int) -> str:
    """Empty if the text has changed and has no such passage."""
    return "".join(passages_of(content)[number : number + 1])


def speaker_id(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace"))


class History(Index):
    TRAITS = {
        "conversation": np.int64,
        "seq": np.int64,
        "moment": np.float64,
        "importance": np.float32,
        "on_branch": bool,
        "recallable": bool,
        "speaker": np.uint32,
        "by_model": bool,
        "tokens": np.float32,
        "asking": np.float32,
        "about_listener": np.float32,
        "tells_time": bool,
        "tells_quantity": bool,
    }

    def __init__(self, partition: str) -> None:
        super().__init__(partition)
        self.speakers: set[int] = set()

    def add(self, messages: Iterable[Said]) -> None:
        for batch in batches(messages, BATCH):
            self._add(batch)
            self.__dict__.pop("reading", None)

    def remove(self, ids: Iterable[int]) -> None:
        super().remove(ids)
        self.__dict__.pop("reading", None)

    @cached_property
    def reading(self) -> "Reading":
        return Reading(self)

    def _add(self, messages: list[Said]) -> None:
        ids, conversations, seqs, roles, names, contents, dates, importance, on_branch, recallable = zip(
            *messages, strict=True
        )
        named = {name: _speaker(name) for name in set(names)}
        self.speakers.update(filter(None, named.values()))
        traits = {
            "conversation": conversations,
            "seq": seqs,
            "moment": list(map(datetime.timestamp, dates)),
            "importance": importance,
            "on_branch": on_branch,
            "recallable": np.logical_and(on_branch, recallable),
            "speaker": list(map(named.get, names)),
            "by_model": [role != "user" and not named[name] for role, name in zip(roles, names, strict=True)],
            "tokens": [len(content.encode("utf-8", "replace")) / 4 + 8 for content in contents],
        }
        self.put_columns(ids, list(map(passages_of, contents)), traits | wording(contents))


class Reading:
    """The current branches' messages, one conversation after another. Each has a place in the ranker's arrays."""

    def __init__(self, history: History) -> None:
        items = history.items
        read = np.flatnonzero(items["alive"] & items["on_branch"])
        conversations = items["conversation"].take(read)
        order = (conversations << 32 | items["seq"].take(read)).argsort(kind="stable")
        self.slots = read.take(order)
        self.place_of_slot = np.zeros(len(items), np.intp)
        self.place_of_slot[self.slots] = np.arange(len(self.slots))
        self.starts, lengths = runs(conversations.take(order))
        self.conversation = np.arange(len(lengths)).repeat(lengths)

    def beside(self, values: np.ndarray, places: np.ndarray, step: int) -> np.ndarray:
        """The value `step` messages on from each place, or 0 past either end of its conversation."""
        others = np.minimum(np.maximum(places + step, 0), len(values) - 1)
        return values[others] * ((others == places + step) & (self.conversation[others] == self.conversation[places]))


def _speaker(name: str) -> int:
    """People are asked about by their first name."""
    first = name and (UNSPACED_RUN.search(fold(name)) or WORD.search(fold(name)))
    return speaker_id(first[0]) if first and first[0] not in _ROLE_NAMES and first[0] not in STOP_WORDS else 0
