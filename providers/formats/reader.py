"""What the readers of the wire formats share. Any part of what a provider sends may be missing or null."""

import secrets
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter

import orjson

from providers.tokens import estimate_prompt_tokens, estimate_tokens
from providers.types import Event, Finished, Json, Reasoning, Text, ToolCalls

FAILED = "error"  # As a finish reason.


@dataclass
class Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra_content: Json = field(default_factory=dict)

    def as_json(self) -> Json:
        function = {"name": self.name or "", "arguments": "".join(self.arguments) or "{}"}
        call: Json = {"id": self.id or f"call_{secrets.token_hex(12)}", "type": "function", "function": function}
        return call | {"extra_content": self.extra_content} if self.extra_content else call


class Reader(ABC):
    """Turns one call's stream into events. `request` is the call as a chat completion."""

    def __init__(self, request: Json) -> None:
        self.reason: str | None = None
        self.error: Json = {}  # What the provider said, if the reason is FAILED.
        self.is_thinking = False  # It has said so, and may now be silent for long.
        self.pieces: list[str] = []  # Everything generated, to estimate usage from.
        self._unannounced: list[tuple[bool, str]] = []  # Whether it is reasoning, and the text.
        self._request = request
        self._calls: list[Call] = []
        self._usage: Json = {}

    @abstractmethod
    def read(self, event: Json) -> None:
        """Raises AttributeError, LookupError or TypeError for what is not of the format."""

    @abstractmethod
    def _reported(self) -> Finished: ...

    @abstractmethod
    def _carried(self) -> Json:
        """What must go back with the results of the calls, by its key in `extra_content`."""

    def events(self) -> list[Event]:
        """For what was read since the last call. Chunks that arrived together make one event, which costs less."""
        unannounced, self._unannounced = self._unannounced, []
        events: list[Event] = []
        for is_reasoning, run in groupby(unannounced, itemgetter(0)):
            events += self._announced(is_reasoning, "".join(map(itemgetter(1), run)))
        return events

    def flush(self) -> list[Event]:
        return self.events()

    def finish(self) -> list[Event]:
        events = self.flush()
        if self._calls and self.reason not in (None, "length", "content_filter"):  # Else they may be cut short.
            self._calls[0].extra_content |= self._carried()
            events.append(ToolCalls([call.as_json() for call in self._calls]))
            self.reason = "tool_calls"  # Gemini says "stop".
        return [*events, self.outcome()]

    def outcome(self) -> Finished:
        reported = self._reported()
        return replace(
            reported,
            prompt_tokens=reported.prompt_tokens or self._estimate_prompt(),
            completion_tokens=reported.completion_tokens or estimate_tokens("".join(self.pieces)),
        )

    def _say(self, is_reasoning: bool, text: object) -> None:
        if text:
            if type(text) is not str:
                raise TypeError("the content is not text")
            self.pieces.append(text)
            self._unannounced.append((is_reasoning, text))

    def _add_arguments(self, call: Call, arguments: object) -> None:
        if arguments:
            text = arguments if isinstance(arguments, str) else orjson.dumps(arguments).decode()
            call.arguments.append(text)
            self.pieces.append(text)

    def _announced(self, is_reasoning: bool, text: str) -> list[Event]:
        return [Reasoning(text) if is_reasoning else Text(text)]

    def _estimate_prompt(self) -> int:
        tools = orjson.dumps(self._request["tools"]).decode() if self._request.get("tools") else ""
        return estimate_prompt_tokens(self._request.get("messages") or ()) + estimate_tokens(tools)


def count(usage: object, *path: str) -> int:
    """0 for what no database column would take, so that a provider's odd figure cannot cost the reply."""
    for name in path:
        usage = usage.get(name) if isinstance(usage, dict) else None
    return usage if type(usage) is int and 0 < usage < 2**29 else 0
