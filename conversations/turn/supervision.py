"""What keeps replies safe from crashes and lost events: checkpoints, recovery, and a second look at SQL."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from conversations.actions import replies
from conversations.actions.locks import changing_if_there
from conversations.live import hub
from conversations.models import RUNNING, ActiveReply, Conversation, Message, Status
from conversations.payloads import Json, message_json
from conversations.turn import runner
from conversations.turn.claim import ReplyClaim, claim_next
from runtime import bus, threads
from runtime.database import batches

CHECKPOINT_SECONDS = 0.7
HEARTBEAT_SECONDS = 2
DEAD_AFTER = timedelta(seconds=8)
RECOVERY_SECONDS = 2
MIRROR_SECONDS = 1
STUCK_SECONDS = 3

Version = tuple[str, int, int]

logger = logging.getLogger(__name__)


class Supervisor:
    def __init__(self) -> None:
        self._beat_at = 0.0
        self._troubled_at = float("-inf")
        self._compared_at = time.monotonic()
        self._versions: dict[int, Version] = {}

    async def run(self) -> None:
        await asyncio.gather(
            self.every(CHECKPOINT_SECONDS, self._checkpoint),
            self.every(RECOVERY_SECONDS, self._recover_dead),
            self.every(MIRROR_SECONDS, _refresh_mirrors),
            self.every(RECOVERY_SECONDS, self._make_up_for_lost_events),
        )

    async def every(self, seconds: float, step: Callable[[], Awaitable[None]]) -> None:
        while True:
            await asyncio.sleep(seconds)
            try:
                await step()
            except Exception as error:
                self._troubled_at = time.monotonic()
                logger.warning("%s failed: %r", step.__name__, error)

    async def _checkpoint(self) -> None:
        if not (runs := dict(runner.running)):
            return
        unsaved = {pk: each.draft for pk, each in sorted(runs.items()) if not each.draft.is_saved}
        texts = [(draft.message["content"], draft.message["reasoning"], pk) for pk, draft in unsaved.items()]
        for draft in unsaved.values():
            draft.is_saved = True
        if beats := time.monotonic() - self._beat_at >= HEARTBEAT_SECONDS:
            self._beat_at = time.monotonic()
        try:
            owned = await threads.supervision.run(replies.checkpoint, texts, runs.keys() if beats else ())
        except Exception:
            for draft in unsaved.values():
                draft.is_saved = False
            raise
        for pk, each in runs.items():
            if owned.get(pk, True):
                each.stop()

    async def _recover_dead(self) -> None:
        if not runner.takes_more:
            return
        # After the database has been down or stuck every heartbeat is old, and live owners need time to renew theirs.
        # The moment is fixed before the query, so that a wait during it ages nobody.
        began = time.monotonic()
        is_settled = began - self._troubled_at > DEAD_AFTER.total_seconds()
        await recover(timezone.now() - DEAD_AFTER * (1 if is_settled else 1000))
        if time.monotonic() - began > STUCK_SECONDS:
            self._troubled_at = time.monotonic()

    async def _make_up_for_lost_events(self) -> None:
        """While Redis is down, and once after, watchers are told to read again whatever may have changed."""
        since, self._compared_at = self._compared_at, time.monotonic()
        if bus.missed_at < since - RECOVERY_SECONDS:
            self._versions = {}
            return
        try:
            before, self._versions = self._versions, await threads.supervision.run(_versions, list(hub.rooms))
        except Exception:
            self._compared_at = since
            raise
        for pk, version in self._versions.items():
            if before.get(pk) != version and (room := hub.rooms.get(pk)):
                room.deliver({"type": "reset", "conversation": version[0]})


async def recover_at_start() -> None:
    """Without Redis this is the only process, so every reply that is marked as running has died."""
    await recover(timezone.now() - (DEAD_AFTER if settings.REDIS_URL else timedelta()))


async def recover(dead_before: datetime) -> None:
    for conversation in await threads.supervision.run(_stalled, dead_before, set(runner.running)):
        if claim := await threads.supervision.run(_take_over, conversation, dead_before, set(runner.running)):
            runner.launch(claim)


async def drain(seconds: float) -> None:
    """Lets running replies finish, and stores those that take too long as interrupted."""
    for limit in (seconds, 3):
        if runner.running:
            await asyncio.wait([each.task for each in runner.running.values()], timeout=max(0, limit))
        for each in runner.running.values():
            each.stop(Status.INTERRUPTED)


def _take_over(conversation: Conversation, dead_before: datetime, alive: Collection[int]) -> ReplyClaim | None:
    with changing_if_there(conversation) as current:
        if current:
            replies.interrupt_orphans(current, dead_before, alive)
        return claim_next(current) if current else None


def _stalled(dead_before: datetime, alive: Collection[int]) -> list[Conversation]:
    rows = list(ActiveReply.objects.values_list("pk", "conversation_id", "owner", "heartbeat"))
    moving = {conversation for pk, conversation, owner, beat in rows if pk in alive or (owner and beat >= dead_before)}
    stalled = {row[1] for row in rows} - moving
    return [each for batch in batches(stalled) for each in Conversation.objects.filter(pk__in=batch)]


async def _refresh_mirrors() -> None:
    """While Redis is down, the checkpoints are all that a watcher gets of another process's reply."""
    quiet_since = time.monotonic() - MIRROR_SECONDS
    drafts = [draft for room in hub.rooms.values() for draft in room.drafts.values()]
    if not (mirrors := [draft for draft in drafts if not draft.is_local and draft.heard_at < quiet_since]):
        return
    stored = await threads.supervision.run(_read, [draft.message["id"] for draft in mirrors])
    for draft in mirrors:
        if draft.is_local or draft.room.drafts.get(draft.message["seq_id"]) is not draft:
            continue
        deleted = {**draft.message, "status": Status.STOPPED, "content": "", "reasoning": ""}
        message = stored.get(draft.message["id"], deleted)
        if message["status"] not in RUNNING:
            draft.room.end(message)
            continue
        for step in message["steps"]:
            draft.show_step(step)
        if draft.catch_up("reasoning", message["reasoning"]) | draft.catch_up("content", message["content"]):
            draft.ask_for_relay()


def _read(ids: list[int]) -> dict[int, Json]:
    rows = Message.objects.select_related("conversation")
    return {
        each.pk: message_json(each.conversation, each) for batch in batches(ids) for each in rows.filter(pk__in=batch)
    }


def _versions(ids: list[int]) -> dict[int, Version]:
    rows = Conversation.objects.values_list("pk", "public_id", "last_seq", "revision")
    return {row[0]: row[1:] for batch in batches(ids) for row in rows.filter(pk__in=batch)}
