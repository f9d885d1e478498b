"""A reply as the /v1 routes read it: pieces of text, then how it ended."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from typing import NamedTuple, Protocol

from django.http import HttpResponseBase
from django.utils.translation import gettext as _

from conversations.actions.deletion import discard_conversation
from conversations.actions.replies import stop_reply
from conversations.context import sources
from conversations.models import Message, Role, Status
from conversations.payloads import shape_of
from conversations.turn.ask import Turn
from conversations.turn.feed import QUIET_SECONDS, Feed
from conversations.turn.finish import conclude, with_remarks
from gateway.fields import CONVERSATION_HEADER
from gateway.http_responses import Answer, model_failure
from gateway.metering import MeteredCall
from providers import chat
from providers.completion import Completion
from providers.tokens import estimate_prompt_tokens
from providers.types import Finished, Json, ProviderError, Reasoning, Text
from runtime import loops
from runtime.errors import Refusal
from runtime.threads import in_thread

PARTS = {"delta": "content", "reasoning": "reasoning"}


class Piece(NamedTuple):
    part: str  # "content" or "reasoning"
    text: str


class Reply(Protocol):
    message: Json  # In the REST API's shape; final once `pieces` has ended.
    conversation: str  # The id of the one that keeps it, if any.

    def pieces(self) -> AsyncGenerator[Piece | None, None]:
        """None says that all has been quiet for a while."""

    def abandon(self) -> None:
        """Hanging up is how an OpenAI client stops a reply. Does nothing to one that has ended."""


class StoredReply:
    def __init__(self, feed: Feed, turn: Turn) -> None:
        self.message: Json = shape_of(turn.reply, turn.conversation.public_id) | {"status": Status.STREAMING}
        self.conversation, self._feed, self._turn = turn.conversation.public_id, feed, turn

    async def pieces(self) -> AsyncGenerator[Piece | None, None]:
        async with aclosing(self._feed.frames(self._turn)) as frames:
            async for frame in frames:
                if frame is None:
                    yield None
                elif frame["type"] == "done":
                    self.message = frame["message"]
                elif frame["type"] in PARTS and frame["text"]:
                    yield Piece(PARTS[frame["type"]], frame["text"])

    async def passages(self) -> list[Json]:
        """What the numbers in the finished reply's citations stand for."""
        conversation = self._turn.conversation
        given = [each for each in self.message["sources"] or () if each["kind"] == "document"]
        return given and await in_thread(lambda: sources.resolve(conversation.account, conversation, given))

    def abandon(self) -> None:
        if self.message["status"] == Status.STREAMING:
            loops.spawn(in_thread(self._stop))

    def _stop(self) -> None:
        with suppress(Refusal):  # The conversation may be gone.
            stop_reply(self._turn.conversation, self._turn.reply.seq_id)


class PassingReply(StoredReply):
    """Its conversation exists only so that an assistant can answer, and goes when the request ends."""

    def __init__(self, feed: Feed, turn: Turn) -> None:
        super().__init__(feed, turn)
        self.conversation = ""

    def abandon(self) -> None:
        loops.spawn(in_thread(discard_conversation, self._turn.conversation))


class UnstoredReply:
    conversation = ""

    def __init__(self, call: MeteredCall, messages: list[Json], parameters: Json) -> None:
        self._reply = Message(role=Role.ASSISTANT, model=call.model.name, status=Status.STREAMING)
        self.message = shape_of(self._reply, "") | {"id": secrets.token_hex(12)}
        self._call, self._messages, self._parameters, self._completion = call, messages, parameters, Completion()
        self._reading: asyncio.Task[None] | None = None

    async def pieces(self) -> AsyncGenerator[Piece | None, None]:
        """The provider is read apart, so that the client hears something while a long tool call is written."""
        waiting: asyncio.Queue[Piece | None] = asyncio.Queue()
        self._reading = reading = loops.spawn(self._read(waiting.put_nowait))
        reading.add_done_callback(lambda _task: waiting.put_nowait(None))
        while True:
            try:
                async with asyncio.timeout(QUIET_SECONDS):
                    if (piece := await waiting.get()) is None:
                        break
            except TimeoutError:
                piece = None
            yield piece
        await reading

    def abandon(self) -> None:
        if self._reading:
            self._reading.cancel()
        self._settle()

    async def _read(self, give: Callable[[Piece], None]) -> None:
        usage, reply, failure = self._call.begin(), self._reply, None
        try:
            async with aclosing(chat.stream(self._call.model, self._messages, self._parameters)) as events:
                async for event in events:
                    self._completion.add(event)
                    if isinstance(event, Text | Reasoning):
                        self._call.saw_token()
                        give(Piece("content" if isinstance(event, Text) else "reasoning", event.text))
        except ProviderError as error:
            usage.error, failure = error.code, error
        self._settle()
        conclude(reply, self._completion, failure)
        reply.seen = with_remarks({}, self._completion.finished)
        reply.content, reply.reasoning, reply.usage = self._completion.text, self._completion.reasoning, usage.tokens
        self.message = shape_of(reply, "") | {"id": self.message["id"]}
        await self._call.settle()

    def _settle(self) -> None:
        if usage := self._call.usage:
            usage.take(self._completion.spent(estimate_prompt_tokens(self._messages), bool(usage.error)))
        self._call.settle()


def answer_with(reply: Reply, make: Callable[[], Awaitable[HttpResponseBase]], stops: bool = True) -> Answer:
    """`stops` says whether hanging up stops the reply."""
    answer = Answer(make, reply.abandon if stops else lambda: None)
    if reply.conversation:
        answer[CONVERSATION_HEADER] = reply.conversation
    return answer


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
