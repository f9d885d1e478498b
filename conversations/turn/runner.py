"""Runs the replies that this process owns. A reply belongs to the server: no socket or request ends it."""

import asyncio
import logging
import time
from contextlib import aclosing
from copy import copy

from django.db import DatabaseError, InterfaceError
from django.utils import translation

from accounts.metering import Usage
from conversations import events, limits
from conversations.live import hub
from conversations.live.writer import Writer
from conversations.models import Message, Status
from conversations.turn import finish
from conversations.turn.claim import Claim
from conversations.turn.finish import Step
from conversations.turn.prepare import Request, prepare
from jobs.threads import busy_signs
from providers import chat
from providers.completion import Completion
from providers.types import Finished, ProviderError, Reasoning, Rethought, Text
from runtime import bus, loops
from runtime.database import in_thread

CROWD_OF_REPLIES = 100
STORE_PAUSES = (0.1, 0.5, *[2] * 150)

logger = logging.getLogger(__name__)
running: dict[int, "Run"] = {}
# False once the process is shutting down: replies that wait are left for another.
takes_more = True


def launch(claim: Claim) -> None:
    with translation.override(claim.options.language or None):
        running[claim.reply.pk] = Run(claim)


class Run:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.draft = hub.room_of(claim.conversation.pk).draft_of(claim.shown)
        self.draft.is_local = True
        self._step: Step | None = None
        self._started = time.monotonic()
        self._stopped_as = Status.STOPPED
        self._steps = asyncio.create_task(self._take_steps())
        self.task = loops.spawn(self._see_through())

    def stop(self, status: Status = Status.STOPPED) -> None:
        self._stopped_as = status
        self._steps.cancel()

    async def _take_steps(self) -> None:
        request: Request | None = await prepare(self.claim)
        while request:
            request = await self._take_step(request)

    async def _take_step(self, request: Request) -> Request | None:
        """Returns the request for the next step, if the reply needs one."""
        is_first = self._step is None
        self._step = step = Step(request, Completion(), Usage(window_hit=request.window.from_cache))
        try:
            await self._stream(step)
        except ProviderError as error:
            if error.code == "context_length" and is_first and step.usage.first_token_ms is None:
                return await prepare(self.claim, request.context.tokens)
            raise
        return None

    async def _stream(self, step: Step) -> None:
        request, writer = step.request, Writer(self.draft, step.completion, running)
        sizes = {Text: len(self.draft.message["content"].encode()), Reasoning: 0}
        try:
            async with aclosing(chat.stream(request.model, request.messages, request.parameters, writer.pause)) as call:
                async for event in call:
                    step.completion.add(event)
                    if type(event) is Rethought:
                        writer.flush()
                    elif type(event) is Text or type(event) is Reasoning:
                        sizes[type(event)] += len(event.text.encode())
                        if sizes[type(event)] > limits.MESSAGE_BYTES:
                            step.completion.add(Finished("length", 0, 0))
                            return
                        if step.usage.first_token_ms is None:
                            step.usage.first_token_ms = round(1000 * (time.monotonic() - self._started))
                            writer.flush()
                        else:
                            writer.flush_soon()
        finally:
            writer.flush()

    async def _see_through(self) -> None:
        await asyncio.wait([self._steps])
        following, pk = None, self.claim.reply.pk
        try:
            following = await self._store(self._as_it_ended())
        except Exception:
            logger.exception("Reply %s could not be stored", pk)
        finally:
            if running.get(pk) is self:
                del running[pk]
            # If no `done` has taken the draft away, it is now a mirror of whatever SQL says.
            self.draft.is_local = False
            hub.close_if_empty(self.draft.room)
        if following:
            launch(following)

    def _as_it_ended(self) -> Message:
        reply = copy(self.claim.reply)
        reply.content, reply.reasoning = self.draft.message["content"], self.draft.message["reasoning"]
        if self._steps.cancelled():
            reply.status = self._stopped_as
        else:
            finish.conclude(reply, self._step.completion if self._step else Completion(), self._steps.exception())
        if self._step:
            finish.account_for(reply, self._step)
        return reply

    async def _store(self, reply: Message) -> Claim | None:
        """Waits out a database that is restarting or full: the text exists nowhere else."""
        for pause in STORE_PAUSES:
            try:
                return await in_thread(finish.finish, self.claim, reply, self._step, takes_more)
            except (DatabaseError, InterfaceError) as error:
                logger.warning("Reply %s cannot be stored yet: %s", reply.pk, error)
                await asyncio.sleep(pause)
        return None


def _stop(event: bus.Event) -> None:
    if run := running.get(event["reply"]):
        run.stop()


bus.listen(events.STOP, _stop)
busy_signs.append(lambda: len(running) > CROWD_OF_REPLIES)
