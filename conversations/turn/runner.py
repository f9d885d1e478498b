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
from conversations.turn import finish, read_ahead
from conversations.turn.claim import ReplyClaim
from conversations.turn.finish import ModelCall
from conversations.turn.prepare import prepare
from conversations.turn.rounds import Rounds
from conversations.turn.steps import Steps
from jobs.threads import busy_signs
from providers import chat, freshness
from providers.completion import Completion
from providers.types import Finished, ProviderError, Reasoning, Rethought, Text
from runtime import bus, loops
from runtime.threads import in_thread

CROWD_OF_REPLIES = 100
STORE_PAUSES = (0.1, 0.5, *[2] * 150)

logger = logging.getLogger(__name__)
running: dict[int, "Run"] = {}
# False once the process is shutting down: replies that wait are left for another.
takes_more = True


def launch(claim: ReplyClaim) -> None:
    with translation.override(claim.options.language or None):
        running[claim.reply.pk] = Run(claim)


class Run:
    def __init__(self, claim: ReplyClaim) -> None:
        self.claim = claim
        self.draft = hub.room_of(claim.conversation.pk).draft_of(claim.shown)
        self.draft.is_local = True
        self._reply = copy(claim.reply)  # It gathers what each round was given, and what that cost.
        self._call: ModelCall | None = None
        self._rounds: Rounds | None = None
        self._steps = Steps(claim)
        self._started = time.monotonic()
        self._stopped_as = Status.STOPPED
        self._work = asyncio.create_task(self._take_rounds())
        self.task = loops.spawn(self._see_through())

    def stop(self, status: Status = Status.STOPPED) -> None:
        self._stopped_as = status
        self._work.cancel()

    async def _take_rounds(self) -> None:
        has_waited = await read_ahead.wait_for(self.claim)
        rounds = self._rounds = Rounds(self.claim, await prepare(self.claim))
        if has_waited:
            await self._catch_up(rounds)
        try:
            while (call := await self._call_model(rounds)).asks_for_tools:
                await self._steps.wait_until_stored()
                room = await rounds.room_for_results(call.completion)
                calls = await in_thread(self._steps.calls_in, call)
                finish.account_for(self._reply, call)
                rounds.add(call.completion, await self._steps.take(call, calls, room, self._reply.sources or ()))
                await self._catch_up(rounds)
        finally:
            await self._steps.wait_until_stored()

    async def _catch_up(self, rounds: Rounds) -> None:
        if caller := await rounds.catch_up():
            await in_thread(self._steps.quote_again, caller)
            await in_thread(rounds.drop_retellings)

    async def _call_model(self, rounds: Rounds) -> ModelCall:
        while True:
            request = rounds.next_request()
            self._call = call = ModelCall(request, Completion(), Usage())
            if rounds.is_first:
                call.usage.window_hit = request.window.from_cache
            else:
                self._started = time.monotonic()
            try:
                with freshness.only_while(rounds.is_current):
                    await self._stream(call, begins_paragraph=not rounds.is_first)
            except freshness.Outdated:
                await self._catch_up(rounds)
            except ProviderError as error:
                if call.usage.first_token_ms is not None or not await rounds.avoid(error):
                    raise
            else:
                return call

    async def _stream(self, call: ModelCall, begins_paragraph: bool) -> None:
        request, writer = call.request, Writer(self.draft, call.completion, running, begins_paragraph)
        sizes = {
            Text: len(self.draft.message["content"].encode()),
            Reasoning: len(self.draft.message["reasoning"].encode()),
        }
        try:
            async with aclosing(
                chat.stream(request.model, request.messages, request.parameters, writer.pause)
            ) as stream:
                async for event in stream:
                    call.completion.add(event)
                    if type(event) is Rethought:
                        writer.flush()
                    elif type(event) is Text or type(event) is Reasoning:
                        sizes[type(event)] += len(event.text.encode())
                        if sizes[type(event)] > limits.MESSAGE_BYTES:
                            call.completion.add(Finished("length", 0, 0))
                            return
                        if call.usage.first_token_ms is None:
                            call.usage.first_token_ms = round(1000 * (time.monotonic() - self._started))
                            writer.flush()
                        else:
                            writer.flush_soon()
        finally:
            writer.flush()

    async def _see_through(self) -> None:
        await asyncio.wait([self._work])
        following, pk = None, self.claim.reply.pk
        try:
            following = await self._store(reply := self._as_it_ended())
            if self._call and self._rounds and takes_more and not (following or self.claim.reply.content):
                read_ahead.begin(self._call.request, reply, self._rounds)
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
        reply = self._reply
        reply.content, reply.reasoning = self.draft.message["content"], self.draft.message["reasoning"]
        if self._work.cancelled():
            reply.status = self._stopped_as
        else:
            finish.conclude(reply, self._call.completion if self._call else Completion(), self._work.exception())
        if self._call and self._call.request.setting.tools:  # Calls of the site's tools are not for a client to run.
            reply.tool_calls, reply.finish_reason = None, reply.finish_reason.replace("tool_calls", "stop")
        if self._call and not self._call.is_recorded:
            finish.account_for(reply, self._call)
        if self._call:
            self._steps.add_to(reply, self._call.request.context)
        return reply

    async def _store(self, reply: Message) -> ReplyClaim | None:
        """Waits out a database that is restarting or full: the text exists nowhere else."""
        for pause in STORE_PAUSES:
            try:
                return await in_thread(finish.finish, self.claim, reply, self._call, takes_more)
            except (DatabaseError, InterfaceError) as error:
                logger.warning("Reply %s cannot be stored yet: %s", reply.pk, error)
                await asyncio.sleep(pause)
        return None


def _stop(event: bus.Event) -> None:
    if run := running.get(event["reply"]):
        run.stop()


bus.listen(events.STOP, _stop)
busy_signs.append(lambda: len(running) > CROWD_OF_REPLIES)
