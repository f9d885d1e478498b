"""Who in this process watches which conversation, and the text so far of the replies that they see."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Protocol

from conversations import events
from conversations.models import RUNNING, StepStatus
from conversations.payloads import Json
from runtime import bus

RELAY_WANTED = "relay_wanted"
RELAYED = "relayed"
FRAME_TYPES = {"reasoning": "reasoning", "content": "delta"}


class Watcher(Protocol):
    def deliver(self, frame: Json) -> None:
        """Must not block, and must not change the frame."""


class Draft:
    """A running reply as its watchers have it: this process's own, or a mirror of another's."""

    def __init__(self, room: "Room", message: Json) -> None:
        self.room = room
        self.message = dict(message)
        self.is_local = False
        self.is_relayed = False
        self.is_saved = True
        self.heard_at = time.monotonic()

    def write(self, part: str, offset: int, text: str) -> None:
        """Puts `text` in place of all from `offset` on."""
        message = self.message
        if self.room.drafts.get(message["seq_id"]) is not self:
            return
        message[part], self.is_saved = message[part][:offset] + text, False
        frame = {"conversation": message["conversation"], "seq_id": message["seq_id"], "offset": offset, "text": text}
        self.room.deliver({"type": FRAME_TYPES[part], **frame})
        if self.is_relayed:
            self.relay(part, offset, text)

    def catch_up(self, part: str, text: str) -> bool:
        """Takes whatever a whole copy of the text adds, and returns whether it added anything."""
        held = self.message[part]
        if held.startswith(text):
            return False
        offset = len(held) if text.startswith(held) else 0
        self.write(part, offset, text[offset:])
        return True

    def take_step(self, step: Json) -> bool:
        """Returns whether it was news: a step only moves on."""
        steps, order = {each["id"]: each for each in self.message["steps"]}, StepStatus.values.index
        if is_news := step["id"] not in steps or order(step["status"]) > order(steps[step["id"]]["status"]):
            self.message["steps"] = [each for _id, each in sorted((steps | {step["id"]: step}).items())]
        return is_news

    def show_step(self, step: Json) -> None:
        if self.take_step(step):
            place = {name: self.message[name] for name in ("conversation", "seq_id")}
            self.room.deliver({"type": "step", **place, "step": step})

    def relay(self, part: str, offset: int, text: str, whole: bool = False) -> None:
        bus.tell_other_processes(
            RELAYED, {**self._address, "part": part, "offset": offset, "text": text, "whole": whole}
        )

    def ask_for_relay(self) -> None:
        """Tokens cross between processes only for a reply that someone watches from afar."""
        bus.tell_other_processes(RELAY_WANTED, self._address)

    @property
    def _address(self) -> Json:
        return {"conversation": self.room.conversation_id, "seq_id": self.message["seq_id"]}


@dataclass
class Room:
    conversation_id: int
    watchers: set[Watcher] = field(default_factory=set)
    drafts: dict[int, Draft] = field(default_factory=dict)
    last_end: tuple[int, str, int] | None = None

    def deliver(self, frame: Json) -> None:
        for watcher in tuple(self.watchers):
            watcher.deliver(frame)

    def draft_of(self, message: Json) -> Draft:
        if message["seq_id"] not in self.drafts:
            self.drafts[message["seq_id"]] = Draft(self, message)
        return self.drafts[message["seq_id"]]

    def end(self, message: Json) -> None:
        """A mirror can read the end in SQL before its event arrives."""
        before, self.last_end = self.last_end, (message["id"], message["status"], len(message["content"]))
        if before == self.last_end and message["seq_id"] not in self.drafts:
            return
        if draft := self.drafts.get(message["seq_id"]):
            for part in FRAME_TYPES:
                draft.catch_up(part, message[part])
            del self.drafts[message["seq_id"]]
        self.deliver({"type": "done", "message": message})


rooms: dict[int, Room] = {}
# By (account, kind, end user): those who follow a scope's list of conversations.
list_watchers: defaultdict[tuple[object, ...], set[Watcher]] = defaultdict(set)


def room_of(conversation_id: int) -> Room:
    if conversation_id not in rooms:
        rooms[conversation_id] = Room(conversation_id)
    return rooms[conversation_id]


def join(conversation_id: int, watcher: Watcher) -> None:
    """A newcomer first gets the running replies as they stand, so that their deltas follow with no gap."""
    room = room_of(conversation_id)
    if watcher not in room.watchers:
        room.watchers.add(watcher)
        for _seq, draft in sorted(room.drafts.items()):
            watcher.deliver({"type": "message", "message": dict(draft.message)})


def leave(conversation_id: int, watcher: Watcher) -> None:
    if room := rooms.get(conversation_id):
        room.watchers.discard(watcher)
        close_if_empty(room)


def close_if_empty(room: Room) -> None:
    if not room.watchers and not any(draft.is_local for draft in room.drafts.values()):
        room.drafts.clear()
        if rooms.get(room.conversation_id) is room:
            del rooms[room.conversation_id]


def _pass_on(event: bus.Event) -> None:
    from_afar = event["process"] != bus.PROCESS
    for frame in event["frames"]:
        if (room := rooms.get(event["conversation"])) is None:
            return
        if frame["type"] == "done":
            if not (from_afar and _is_continued_here(room, frame["message"])):
                room.end(frame["message"])
        elif frame["type"] == "message" and frame["message"]["status"] in RUNNING:
            _show_running(room, frame["message"], from_afar)
        elif frame["type"] == "step" and (draft := room.drafts.get(frame["seq_id"])):
            draft.show_step(frame["step"])
        else:
            room.deliver(frame)


def _is_continued_here(room: Room, ended: Json) -> bool:
    """News of a reply's ending can arrive after it has been taken up again. A deleted one comes with no text."""
    draft = room.drafts.get(ended["seq_id"])
    return bool(draft and draft.is_local and ended["content"])


def _show_running(room: Room, message: Json, from_afar: bool) -> None:
    draft = room.draft_of(message)
    if message["status"] == "streaming":
        draft.message["status"] = message["status"]
        if from_afar:
            draft.ask_for_relay()
    room.deliver({"type": "message", "message": dict(draft.message)})


def _pass_on_to_lists(event: bus.Event) -> None:
    for watcher in tuple(list_watchers.get(tuple(event["scope"]), ())):
        watcher.deliver(event["frame"])


def _draft_at(event: bus.Event) -> Draft | None:
    room = rooms.get(event["conversation"])
    return room.drafts.get(event["seq_id"]) if room else None


def _start_relay(event: bus.Event) -> None:
    if (draft := _draft_at(event)) and draft.is_local:
        draft.is_relayed = True
        for part in FRAME_TYPES:
            draft.relay(part, 0, draft.message[part], whole=True)


def _mirror(event: bus.Event) -> None:
    if (draft := _draft_at(event)) is None or draft.is_local:
        return
    part, offset, text = event["part"], event["offset"], event["text"]
    held = draft.message[part]
    if offset > len(held):
        return  # Something was lost; the next look at SQL asks again.
    draft.heard_at = time.monotonic()
    if text or event["whole"]:
        draft.catch_up(part, held[:offset] + text)
    else:
        draft.write(part, offset, text)


bus.listen(events.FRAMES, _pass_on)
bus.listen(events.LIST_FRAME, _pass_on_to_lists)
bus.listen(RELAY_WANTED, _start_relay)
bus.listen(RELAYED, _mirror)
