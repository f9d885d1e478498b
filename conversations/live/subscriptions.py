"""Joining a conversation late: subscribe, read what is stored, then apply what arrived meanwhile."""

from collections.abc import Awaitable, Callable, Collection

from django.db.models import Q

from conversations.live import hub
from conversations.live.hub import Room, Watcher
from conversations.models import RUNNING, STORED, Conversation
from conversations.payloads import Json, messages_json
from runtime.threads import in_thread

PAGE = 100


class _Meanwhile:
    def __init__(self) -> None:
        self.frames: list[Json] = []

    def deliver(self, frame: Json) -> None:
        # Deltas are in the drafts, which are read at the end.
        if "offset" not in frame:
            self.frames.append(frame)


async def follow(
    watcher: Watcher,
    conversation: Conversation,
    after_seq: int | None = None,
    also: Collection[int] = (),
    drained: Callable[[], Awaitable[None]] | None = None,
) -> None:
    """Sends the branch after `after_seq`, the messages `also` and all running replies, and then whatever happens.

    If the last of `also` has ended, it comes as `done` too, as it would have for a watcher who had been there.
    """
    meanwhile, room = _Meanwhile(), hub.room_of(conversation.pk)
    room.watchers.add(meanwhile)
    room.watchers.discard(watcher)
    try:
        held = await in_thread(_read, conversation, after_seq, also, 0)
        page = held
        while len(page) == PAGE:
            if drained and not any(row["status"] in RUNNING for row in held):
                for row in held:
                    watcher.deliver({"type": "message", "message": row})
                held = []
                await drained()
            page = await in_thread(_read, conversation, after_seq, also, page[-1]["seq_id"])
            held = held + page
        room.watchers.add(watcher)
        _replay(watcher, room, held, meanwhile.frames, max(also, default=None))
    finally:
        hub.leave(conversation.pk, meanwhile)


def _read(conversation: Conversation, after_seq: int | None, also: Collection[int], beyond: int) -> list[Json]:
    named = [*also, *conversation.active_replies.values_list("message__seq_id", flat=True)]
    firsts = named if after_seq is None else [*named, after_seq + 1]
    if not firsts:
        return []
    wanted = Q(seq_id__in=named) | (Q() if after_seq is None else Q(on_branch=True, seq_id__gt=after_seq))
    rows = conversation.messages.filter(STORED, wanted, seq_id__gte=max(min(firsts), beyond + 1)).order_by("seq_id")
    return messages_json(conversation, list(rows[:PAGE]))


def _replay(watcher: Watcher, room: Room, rows: list[Json], frames: list[Json], awaited: int | None) -> None:
    ended = {frame["message"]["seq_id"] for frame in frames if frame["type"] == "done"}
    sent: dict[int, Json] = {}
    for frame in [*({"type": "message", "message": row} for row in rows), *frames]:
        if frame["type"] == "message":
            message = frame["message"]
            if (seq_id := message["seq_id"]) in sent and (message["status"] in RUNNING or message == sent[seq_id]):
                continue
            if message["status"] in RUNNING and (seq_id in room.drafts or seq_id not in ended):
                message = dict((draft := room.draft_of(message)).message)
                if not draft.is_local:
                    draft.ask_for_relay()
            frame, sent[seq_id] = {"type": "message", "message": message}, message
        elif frame["type"] == "step" and frame["seq_id"] in room.drafts:
            room.drafts[frame["seq_id"]].take_step(frame["step"])
        watcher.deliver(frame)
    if awaited in sent and awaited not in ended and sent[awaited]["status"] not in RUNNING:
        watcher.deliver({"type": "done", "message": sent[awaited]})
