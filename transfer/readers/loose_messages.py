"""Gathers messages that a file lists one by one, perhaps from several conversations in turn."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from transfer import limits
from transfer.formats.message_list import conversation_of
from transfer.problems import Unreadable

# What a parsed message costs beyond its text, so that millions of tiny ones reach the limit too.
_OVERHEAD_CHARS = 200


@dataclass(slots=True)
class _Group:
    number: int
    messages: list[dict[str, Any]] = field(default_factory=list)
    chars: int = 0


class LooseMessages:
    def __init__(self) -> None:
        # The least recently extended comes first, and is the first to be handed on when memory runs short.
        self._groups: dict[str, _Group] = {}
        self._chars = 0
        self._handed_on: set[str] = set()
        self._refused: set[str] = set()

    def add(self, number: int, message: dict[str, Any], chars: int) -> Iterator[tuple[int, Any]]:
        key = conversation_of(message)
        if key in self._refused:
            return
        if key in self._handed_on:
            self._refused.add(key)
            yield number, Unreadable("scattered", key)
            return
        group = self._groups[key] = self._groups.pop(key, _Group(number))
        group.messages.append(message)
        group.chars += chars + _OVERHEAD_CHARS
        self._chars += chars + _OVERHEAD_CHARS
        if group.chars > limits.MAX_CONVERSATION_CHARS:
            self._take(key)
            self._refused.add(key)
            yield group.number, Unreadable("too_large", key)
        while self._chars > limits.MAX_CONVERSATION_CHARS:
            yield self._take(next(iter(self._groups)))

    def take_all(self) -> Iterator[tuple[int, Any]]:
        for key in list(self._groups):
            yield self._take(key)
        self._handed_on.clear()
        self._refused.clear()

    def _take(self, key: str) -> tuple[int, Any]:
        group = self._groups.pop(key)
        self._chars -= group.chars
        self._handed_on.add(key)
        return group.number, {"id": key, "messages": group.messages}
