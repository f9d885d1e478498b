"""Runs the replies that this process owns. A reply belongs to the server: no socket or request ends it."""

import asyncio
import logging
import time
from collections.abc import Awaitable
from contextlib import aclosing

from django.db import DatabaseError, InterfaceError
from django.utils import translation

from accounts.metering import Usage
from conversations import events, limits
from conversations.actions import replies
from conversations.actions.replies import Ticket
from conversations.context.assembly import Context
from conversations.live import hub, preparing
from conversations.models import Status
from jobs.threads import busy_signs
from providers import chat
from providers.tokens import estimate_tokens
from providers.types import Finished, Json, ModelSpec, ProviderError, Reasoning, Rethought, Text, ToolCalls
from runtime import bus, loops
from runtime.database import in_thread
from runtime.rest import refusal_for

# Tokens after the first wait this long for others to share their frame, and longer as the process gets busier.
FLUSH_SECONDS = 0.02
FLUSH_SECONDS_PER_REPLY = 0.0002
LONGEST_FLUSH_SECONDS = 0.15
BUSY_REPLIES = 20
CROWD_OF_REPLIES = 100
STORE_PAUSES = (0.1, 0.5, *[2] * 150)

logger = logging.getLogger(__name__)
running: dict[int, "Run"] = {}
# False once the process is shutting down: replies that wait are left for another.
takes_more = True


class Run:
    def __init__(self, ticket: Ticket) -> None:
        self.ticket = ticket
        self.draft = hub.room_of(ticket.conversation.pk).draft_of(ticket.shown)
        self.draft.is_local = True
        self.has_unsaved_text = False
        self._unsent: dict[str, list[str]] = {"reasoning": [], "content": []}
        self._bytes = {part: len(self.draft.message[part].encode()) for part in self._unsent}
        self._flush_timer: asyncio.TimerHandle | None = None
        self._usage: Usage | None = None
        self._context: Context | None = None
        self._started = time.monotonic()
        self._ended_as = Status.STOPPED
        self._generation = asyncio.create_task(self._generate())
        self.task = loops.spawn(self._see_through())

    def stop(self, status: Status = Status.STOPPED) -> None:
        self._ended_as = status
        self._generation.cancel()

    def flush(self) -> None:
        if self._flush_timer:
            self._flush_timer.cancel()
            self._flush_timer = None
        for part, pieces in self._unsent.items():
            if pieces:
                self.draft.write(part, len(self.draft.message[part]), "".join(pieces))
                self.has_unsaved_text = True
                pieces.clear()

    async def _generate(self) -> None:
        model, context, parameters = await preparing.prepare(self.ticket)
        try:
            await self._stream(model, context, parameters)
        except ProviderError as error:
            if error.code != "context_length" or (self._usage and self._usage.first_token_ms is not None):
                raise
            await self._stream(*await preparing.prepare(self.ticket, context.tokens))

    async def _stream(self, model: ModelSpec, context: Context, parameters: Json) -> None:
        reply, window = self.ticket.reply, self.ticket.window
        self._context, self._usage = context, Usage(window_hit=window.from_cache if window else None)
        async with aclosing(chat.stream(model, context.messages, parameters, self._pause)) as stream:
            async for event in stream:
                if type(event) is Text:
                    self._add("content", event.text)
                elif type(event) is Reasoning:
                    self._add("reasoning", event.text)
                elif type(event) is Rethought:
                    self._rethink()
                elif type(event) is ToolCalls:
                    reply.tool_calls = event.calls
                elif type(event) is Finished:
                    self._usage.take(event)
                    reply.finish_reason = (event.reason or "")[:40]

    def _add(self, part: str, text: str) -> None:
        self._unsent[part].append(text)
        self._bytes[part] += len(text.encode())
        if self._flush_timer:
            return
        if self._usage and self._usage.first_token_ms is None:
            self._usage.first_token_ms = round(1000 * (time.monotonic() - self._started))
            self.flush()
        elif self._bytes[part] > limits.MESSAGE_BYTES:
            self.ticket.reply.finish_reason = "length"
            self.stop(Status.COMPLETE)
        else:
            self._flush_timer = asyncio.get_running_loop().call_later(_flush_seconds(), self.flush)

    def _pause(self) -> Awaitable[None] | None:
        """A busy process reads a frame's worth of chunks at once, which costs far less than waking for each."""
        if self._flush_timer is None or len(running) < BUSY_REPLIES:
            return None
        self.flush()
        return asyncio.sleep(_flush_seconds())

    def _rethink(self) -> None:
        self.flush()
        start = len(self.ticket.reply.content)
        self._unsent["reasoning"].append(self.draft.message["content"][start:])
        self.draft.write("content", start, "")
        self.flush()

    async def _see_through(self) -> None:
        await asyncio.wait([self._generation])
        following = None
        try:
            self._conclude()
            following = await self._store()
        except Exception:
            logger.exception("Reply %s could not be stored", self.ticket.reply.pk)
        finally:
            if running.get(self.ticket.reply.pk) is self:
                del running[self.ticket.reply.pk]
            # If no `done` has taken the draft away, it is now a mirror of whatever SQL says.
            self.draft.is_local = False
            hub.close_if_empty(self.draft.room)
        if following:
            launch(following)

    def _conclude(self) -> None:
        self.flush()
        reply, usage, context = self.ticket.reply, self._usage, self._context
        known = len(reply.content), len(reply.reasoning)
        reply.content, reply.reasoning = self.draft.message["content"], self.draft.message["reasoning"]
        if self._generation.cancelled():
            reply.status = self._ended_as
        elif error := self._generation.exception():
            reply.status, reply.error = Status.FAILED, _describe(error)
        else:
            reply.status = Status.COMPLETE if reply.finish_reason else Status.INTERRUPTED
        if usage is None or context is None or self.ticket.model is None:
            return
        usage.error = reply.error["code"] if reply.error else ""
        # A call that was cut short reports nothing, though the provider charges for it.
        if not usage.prompt_tokens and (usage.first_token_ms is not None or not reply.error):
            usage.prompt_tokens = context.tokens
            usage.completion_tokens = estimate_tokens(reply.content[known[0] :] + reply.reasoning[known[1] :])
        spent = {name: getattr(usage, name) for name in ("prompt_tokens", "completion_tokens", "cached_tokens")}
        reply.usage = {name: tokens + (reply.usage or {}).get(name, 0) for name, tokens in spent.items()}
        reply.sources = list(
            {(each["kind"], each["id"]): each for each in (*context.sources, *(reply.sources or ()))}.values()
        )
        reply.model, reply.seen, self.ticket.needs_upkeep = self.ticket.model.name, context.seen, context.needs_upkeep

    async def _store(self) -> Ticket | None:
        """Waits out a database that is restarting or full: the text exists nowhere else."""
        for pause in STORE_PAUSES:
            try:
                return await in_thread(replies.finish_reply, self.ticket, self._usage, takes_more)
            except (DatabaseError, InterfaceError) as error:
                logger.warning("Reply %s cannot be stored yet: %s", self.ticket.reply.pk, error)
                await asyncio.sleep(pause)
        return None


def launch(ticket: Ticket) -> None:
    with translation.override(ticket.options.language or None):
        running[ticket.reply.pk] = Run(ticket)


def _flush_seconds() -> float:
    return min(LONGEST_FLUSH_SECONDS, FLUSH_SECONDS + FLUSH_SECONDS_PER_REPLY * len(running))


def _describe(error: BaseException) -> Json:
    if isinstance(error, ProviderError):
        return {"code": error.code, "message": error.message}
    return refusal_for(error).as_json()


def _stop(event: bus.Event) -> None:
    if run := running.get(event["reply"]):
        run.stop()


bus.listen(events.STOP, _stop)
busy_signs.append(lambda: len(running) > CROWD_OF_REPLIES)
