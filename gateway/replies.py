"""A reply as the OpenAI-style routes read it: pieces of text, then how it ended."""

import secrets
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import NamedTuple, Protocol

from django.utils.translation import gettext as _

from conversations.actions.replies import stop_reply
from conversations.models import Message, Role, Status
from conversations.presenting import shape_of
from conversations.turn.ask import Turn
from conversations.turn.feed import Feed
from conversations.turn.finish import conclude
from gateway.answering import model_failure
from gateway.metering import MeteredCall
from providers import chat
from providers.completion import Completion
from providers.tokens import estimate_prompt_tokens
from providers.types import Finished, Json, ProviderError, Reasoning, Text
from runtime import loops
from runtime.database import in_thread
from runtime.errors import Refusal

PARTS = {"delta": "content", "reasoning": "reasoning"}


class Piece(NamedTuple):
    part: str  # "content" or "reasoning"
    text: str


class Reply(Protocol):
    message: Json  # In the REST API's shape; final once `pieces` has ended.

    def pieces(self) -> AsyncGenerator[Piece | None, None]:
        """None says that all has been quiet for a while."""

    def abandon(self) -> None:
        """Hanging up is how an OpenAI client stops a reply. Does nothing to one that has ended."""


class StoredReply:
    def __init__(self, feed: Feed, turn: Turn) -> None:
        self.message = shape_of(turn.reply, turn.conversation.public_id) | {"status": Status.STREAMING}
        self._feed, self._turn = feed, turn

    async def pieces(self) -> AsyncGenerator[Piece | None, None]:
        async with aclosing(self._feed.frames(self._turn)) as frames:
            async for frame in frames:
                if frame is None:
                    yield None
                elif frame["type"] == "done":
                    self.message = frame["message"]
                elif frame["type"] in PARTS and frame["text"]:
                    yield Piece(PARTS[frame["type"]], frame["text"])

    def abandon(self) -> None:
        if self.message["status"] == Status.STREAMING:
            loops.spawn(in_thread(self._stop))

    def _stop(self) -> None:
        with suppress(Refusal):  # The conversation may be gone.
            stop_reply(self._turn.conversation, self._turn.reply.seq_id)


class UnstoredReply:
    def __init__(self, call: MeteredCall, messages: list[Json], parameters: Json) -> None:
        self._reply = Message(role=Role.ASSISTANT, model=call.model.name, status=Status.STREAMING)
        self.message = shape_of(self._reply, "") | {"id": secrets.token_hex(12)}
        self._call, self._messages, self._parameters, self._completion = call, messages, parameters, Completion()

    async def pieces(self) -> AsyncGenerator[Piece | None, None]:
        usage, reply, failure = self._call.begin(), self._reply, None
        try:
            async with aclosing(chat.stream(self._call.model, self._messages, self._parameters)) as events:
                async for event in events:
                    self._completion.add(event)
                    if isinstance(event, Text | Reasoning):
                        self._call.saw_token()
                        yield Piece("content" if isinstance(event, Text) else "reasoning", event.text)
        except ProviderError as error:
            usage.error, failure = error.code, error
        self.abandon()
        conclude(reply, self._completion, failure)
        reply.content, reply.reasoning, reply.usage = self._completion.text, self._completion.reasoning, usage.tokens
        self.message = shape_of(reply, "") | {"id": self.message["id"]}
        await self._call.settle()

    def abandon(self) -> None:
        if usage := self._call.usage:
            usage.take(self._completion.spent(estimate_prompt_tokens(self._messages), bool(usage.error)))
        self._call.settle()


async def ending(reply: Reply) -> Json:
    """The whole reply. Raises a Refusal if it failed."""
    async for _piece in reply.pieces():
        pass
    if failure := failure_of(reply.message):
        raise failure
    return reply.message


def failure_of(message: Json) -> Refusal | None:
    if message["status"] == Status.INTERRUPTED:
        return broken_off()
    return model_failure(**message["error"]) if message["status"] == Status.FAILED else None


def broken_off() -> Refusal:
    return model_failure("interrupted", _("The reply broke off before its end. Try again."))


def finished_of(message: Json) -> Finished:
    usage = message["usage"] or {}
    names = ("prompt_tokens", "completion_tokens", "cached_tokens", "reasoning_tokens")
    return Finished(message["finish_reason"], *(usage.get(name, 0) for name in names))


def tokens_of(message: Json) -> tuple[int, int, int]:
    """Prompt, completion and cached."""
    usage = message["usage"] or {}
    return usage.get("prompt_tokens", 0), usage.get("completion_tokens", 0), usage.get("cached_tokens", 0)
