"""Changing which spans of a message no model is shown."""

from collections.abc import Iterable, Mapping, Sequence

from django.utils import timezone
from django.utils.translation import gettext as _

from conversations import events, signals
from conversations.actions import invalidation, share_links, steps, tombstones
from conversations.actions.locks import changing
from conversations.context.window import without_arguments
from conversations.models import RUNNING, Conversation, Message, Span
from retrieval.sentences import sentences
from runtime import prepared
from runtime.database import scrub_after_commit
from runtime.errors import Refusal

_CHANGED_FIELDS = ("withheld", "withheld_at", "edited_at", "clock", "digest", "content", "reasoning", "tool_calls")


def withhold(conversation: Conversation, spans: Mapping[Message, Iterable[Span]], erases: bool = False) -> None:
    """Call it with the scope locked. An empty span withholds only reasoning, steps and tool calls."""
    for message, added in spans.items():
        message.withheld = joined(message.content, [*(message.withheld or ()), *added])
        message.withheld_at = timezone.now()
        if conversation.has_steps:
            steps.withhold(message)
        if erases:
            _erase(conversation, message)
    _rebuild(conversation, list(spans))


def erase(conversation: Conversation, seq_id: int) -> tuple[Conversation, Message]:
    with changing(conversation) as conversation:
        if (message := require_settled(conversation, conversation.messages.get(seq_id=seq_id))).withheld:
            withhold(conversation, {message: ()}, erases=True)
    return conversation, message


def release(conversation: Conversation, seq_id: int) -> tuple[Conversation, Message]:
    with changing(conversation) as conversation:
        if (message := require_settled(conversation, conversation.messages.get(seq_id=seq_id))).withheld:
            message.withheld, message.withheld_at, message.edited_at = None, None, timezone.now()
            steps.withhold(message, False)
            _rebuild(conversation, [message])
    return conversation, message


def joined(content: str, spans: Iterable[Span]) -> list[list[int]]:
    """In order, and as one where only spaces part them."""
    merged: list[list[int]] = []
    for start, end in sorted(map(tuple, spans)):
        if merged and not content[merged[-1][1] : start].strip():
            merged[-1][1] = max(end, merged[-1][1])
        else:
            merged.append([start, end])
    return merged


def moved(old: str, new: str, spans: Sequence[Span] | None) -> list[list[int]] | None:
    """After an edit, the lines and sentences that are still there stay withheld."""
    found = []
    for start, end in spans or ():
        for piece in (old[start:end][slice(*span)] for span in sentences(old[start:end])):
            found += [(at, at + len(piece))] if (at := new.find(piece)) >= 0 else []
    return joined(new, found) or None


def require_settled(conversation: Conversation, message: Message) -> Message:
    if message.status in RUNNING or conversation.holds(message.seq_id):
        raise still_checking()
    return message


def still_checking() -> Refusal:
    return Refusal("busy", _("This message is still being checked for what was forgotten. Try again shortly."), 409)


def _erase(conversation: Conversation, message: Message) -> None:
    tombstones.bury_texts(conversation, [(message.role, message.content)])
    message.content, message.reasoning, message.withheld = message.for_models, "", None
    message.tool_calls, message.edited_at = without_arguments(message.tool_calls), timezone.now()
    share_links.follow_edit(message)
    steps.erase(message)


def _rebuild(conversation: Conversation, messages: Sequence[Message]) -> None:
    for message in messages:
        message.clock, message.digest = conversation.scope.clock, ""
        prepared.save(message, *_CHANGED_FIELDS)
    invalidation.unmake(conversation, messages)
    signals.messages_withheld.send(Message, conversation=conversation, messages=messages)
    events.announce_messages(conversation, [each for each in messages if each.on_branch])
    events.announce_conversation(conversation)
    scrub_after_commit()
