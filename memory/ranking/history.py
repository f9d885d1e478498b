"""A scope's messages as the ranker sees them: keywords, a few numbers each, and the order in which they are read."""

import zlib
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from memory.ranking.preferences import preference_in
from memory.ranking.wording import name_told, wording
from retrieval.index import Arrays, Index
from retrieval.passages import PASSAGE_BYTES, split
from retrieval.tokens import STOP_WORDS, UNSPACED_RUN, WORD, fold
from runtime.turn_priority import giving_way

_ROLE_NAMES = frozenset({"user", "assistant", "human", "ai", "bot", "system", "用户", "助手"})


class IndexedMessage(NamedTuple):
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
        "seq": np.uint32,
        "moment": np.float64,
        "importance": np.float16,
        "on_branch": bool,
        "recallable": bool,
        "by_user": bool,
        "speaker": np.uint32,
        "name_told": np.uint32,
        "names_user": bool,
        "asks": bool,
        "about_self": bool,
        "about_listener": np.float16,
        "tells_time": bool,
    }
    PASSAGE_TRAITS = {"bytes": np.uint16, "preference": np.uint8}

    @classmethod
    def pack(cls, messages: Sequence[IndexedMessage]) -> Arrays:
        ids, conversations, seqs, roles, names, contents, dates, importance, on_branch, recallable = zip(
            *messages, strict=True
        )
        named = {name: _speaker(name) for name in set(names)}
        by_user, passages = [role == "user" for role in roles], list(map(passages_of, giving_way(contents)))
        told, is_own = zip(*map(name_told, giving_way(contents)), strict=True)
        traits = {
            "conversation": conversations,
            "seq": seqs,
            "moment": list(map(datetime.timestamp, dates)),
            "importance": importance,
            "on_branch": on_branch,
            "recallable": np.logical_and(on_branch, recallable),
            "by_user": by_user,
            "speaker": list(map(named.get, names)),
            "name_told": list(map(_speaker, told)),
            "names_user": np.equal(is_own, by_user),
            "bytes": [len(text.encode("utf-8", "replace")) for texts in passages for text in texts],
            "preference": [
                is_user and preference_in(text)
                for is_user, texts in zip(by_user, passages, strict=True)
                for text in giving_way(texts)
            ],
        }
        return cls.packed(ids, passages, traits | wording(contents))

    def extend(self, packed: Arrays) -> None:
        super().extend(packed)
        self.__dict__.pop("reading", None)

    def remove(self, ids: ArrayLike) -> None:
        super().remove(ids)
        self.__dict__.pop("reading", None)

    @cached_property
    def reading(self) -> "Timeline":
        return Timeline(self)


class Timeline:
    """The current branches' messages, one conversation after another, and who speaks in them."""

    def __init__(self, history: History) -> None:
        items = self._items = history.items
        read = np.flatnonzero(items["on_branch"])
        order = (items["conversation"].take(read) << 32 | items["seq"].take(read)).argsort(kind="stable")
        self.slots = read.take(order).astype(np.int32)
        self.place_of_slot = np.zeros(len(items), np.int32)
        self.place_of_slot[self.slots] = np.arange(len(self.slots))
        self.is_reply = ~items["by_user"] & (items["speaker"] == 0)
        # As in an imported chat with a friend, or with a character that has a life of its own.
        replies = ~items["by_user"] & items["alive"]
        is_personal = replies & items["about_self"] & (items["about_listener"] < 0.3) & (items["row_count"] == 1)
        self.is_between_people = bool(np.count_nonzero(is_personal) > np.count_nonzero(replies) / 5)
        self.speakers = set(np.unique(items["speaker"][items["speaker"] > 0]).tolist())
        self.speakers.update(np.unique(items["name_told"][items["name_told"] > 0]).tolist())

    def around(self, slots: np.ndarray, steps: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """For each step, the slot that many messages on from each of these, and whether its chat has one there."""
        places = self.place_of_slot[slots] + np.reshape(steps, (-1, 1))
        others, conversations = self.slots.take(places, mode="clip"), self._items["conversation"]
        return others, (places >= 0) & (places < len(self.slots)) & (conversations[others] == conversations[slots])

    def said_by(self, speaker: int) -> np.ndarray:
        """By slot. Where no message carries the name, it is that of the side that gave it or was greeted by it."""
        items = self._items
        if (signed := items["speaker"] == speaker).any():
            return signed
        return items["by_user"] == (items["names_user"][items["name_told"] == speaker].mean() >= 0.5)


def _speaker(name: str) -> int:
    """People are asked about by their first name."""
    first = name and (UNSPACED_RUN.search(fold(name)) or WORD.search(fold(name)))
    return speaker_id(first[0]) if first and first[0] not in _ROLE_NAMES and first[0] not in STOP_WORDS else 0
