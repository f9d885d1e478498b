"""Telling watchers, in any process, what an action has committed."""

from collections.abc import Sequence

from conversations.models import Conversation, Message, Scope, Step
from conversations.payloads import Json, conversation_json, messages_json, step_json
from runtime import bus

FRAMES = "frames"
LIST_FRAME = "list_frame"
STOP = "stop"
ANSWER = "answer"
MOVED = "conversations_moved"

# Past this, watchers are told to read the rest.
MOST_FRAMES = 100


def announce_messages(conversation: Conversation, messages: Sequence[Message], kind: str = "message") -> list[Json]:
    """Returns what was announced: the last few, if there were too many."""
    shown = messages_json(conversation, messages[-MOST_FRAMES:])
    if len(messages) > MOST_FRAMES:
        announce_reset(conversation)
    _announce(conversation, [{"type": kind, "message": each} for each in shown])
    return shown


def announce_reading(conversation: Conversation, seq_id: int, documents: list[Json]) -> None:
    """A reply waits for these."""
    frame = {"type": "reading", "conversation": conversation.public_id, "seq_id": seq_id, "documents": documents}
    _announce(conversation, [frame])


def announce_steps(conversation: Conversation, seq_id: int, steps: Sequence[Step], result: str | None = None) -> None:
    frame = {"type": "step", "conversation": conversation.public_id, "seq_id": seq_id}
    _announce(conversation, [frame | {"step": step_json(each, result or each.result)} for each in steps])


def announce_answer(step_id: int) -> None:
    bus.publish(ANSWER, {"step": step_id})


def announce_reset(conversation: Conversation) -> None:
    _announce(conversation, [{"type": "reset", "conversation": conversation.public_id}])


def announce_conversation(conversation: Conversation) -> None:
    _announce_in_list(conversation.scope, {"type": "conversation", "conversation": conversation_json(conversation)})


def announce_deleted(conversation: Conversation) -> None:
    _announce_in_list(conversation.scope, {"type": "conversation_deleted", "conversation": conversation.public_id})
    announce_reset(conversation)


def announce_remembered(conversation: Conversation, facts: list[Json]) -> None:
    frame = {"type": "remembered", "conversation": conversation.public_id, "facts": facts}
    _announce_in_list(conversation.scope, frame)


def announce_list_reset(scope: Scope) -> None:
    _announce_in_list(scope, {"type": "list_reset"})


def announce_projects(scope: Scope) -> None:
    _announce_in_list(scope, {"type": "projects_changed"})


def announce_moved(scope: Scope, ids: list[int]) -> None:
    bus.publish(MOVED, {"account": scope.account_id, "conversations": ids})


def announce_stop(reply_id: int) -> None:
    bus.publish(STOP, {"reply": reply_id})


def _announce(conversation: Conversation, frames: list[Json]) -> None:
    bus.publish(FRAMES, {"conversation": conversation.pk, "frames": frames, "process": bus.PROCESS})


def _announce_in_list(scope: Scope, frame: Json) -> None:
    bus.publish(LIST_FRAME, {"scope": [scope.account_id, scope.kind, scope.end_user], "frame": frame})
