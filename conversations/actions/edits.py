"""Changing a stored message in place."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Count, Sum
from django.db.models.functions import Length
from django.utils import timezone
from django.utils.translation import gettext as _

from conversations import events, limits, signals
from conversations.actions import forgetting, invalidation, share_links, steps, tombstones, withheld_spans
from conversations.actions.locks import changing
from conversations.context import importance, window
from conversations.context.material import is_material
from conversations.models import RUNNING, Conversation, Message
from runtime.database import scrub_after_commit
from runtime.errors import Refusal


def edit_message(conversation: Conversation, seq_id: int, changes: Mapping[str, Any]) -> tuple[Conversation, Message]:
    """Takes `content`, `pinned`, `rating`, `rating_comment` and `metadata`, which is merged."""
    with changing(conversation) as conversation:
        message = conversation.messages.get(seq_id=seq_id)
        if message.status in RUNNING:
            raise Refusal("busy", _("This reply is still running. Stop it or wait for it, then try again."), 409)
        old_content, was_pinned = message.content, message.pinned
        for name, value in changes.items():
            setattr(message, name, limits.merged_metadata(message.metadata, value) if name == "metadata" else value)
        is_rewritten = limits.check_content(message.content) != old_content
        if is_rewritten:
            message.digest, message.reasoning, message.edited_at = "", "", timezone.now()
            message.withheld = withheld_spans.moved(old_content, message.content, message.withheld)
            message.is_material = is_material(message.role, message.content)
        if message.pinned and not was_pinned:
            _check_room_for_pin(conversation, message)
        if is_rewritten or message.pinned != was_pinned:
            message.importance_score = importance.PINNED if message.pinned else _score(conversation, message)
            message.clock = conversation.scope.clock
            invalidation.revise(conversation)
        message.save()
        if is_rewritten:
            _forget_old_text(conversation, message, old_content)
        events.announce_messages(conversation, [message])
    return conversation, message


def _check_room_for_pin(conversation: Conversation, message: Message) -> None:
    """Every turn reads all pins. One that is merely too long for the present model is named on each reply."""
    pins = conversation.messages.filter(importance_score__gte=importance.PINNED, pinned=True)
    totals = pins.aggregate(count=Count("pk"), size=Sum(Length("content"), default=0))
    if totals["count"] >= limits.PINS or totals["size"] + len(message.content) > limits.PINNED_CHARACTERS:
        raise Refusal("too_many_pins", _("This chat has more pinned than any model can read. Unpin something first."))


def _score(conversation: Conversation, message: Message) -> float:
    earlier = conversation.messages.filter(on_branch=True, seq_id__lt=message.seq_id).order_by("-seq_id")
    return importance.score(message.role, message.content, window.entries_of(earlier[: importance.LOOK_BACK])[::-1])


def _forget_old_text(conversation: Conversation, message: Message, old_content: str) -> None:
    invalidation.unmake(conversation, [message])
    share_links.follow_edit(message)
    steps.withhold(message)
    tombstones.bury_texts(conversation, [(message.role, old_content)])
    forgetting.begin(conversation.scope_id, forgetting.of_message(conversation, message, old_content, message.content))
    signals.messages_edited.send(Message, conversation=conversation, messages=[message])
    events.announce_conversation(conversation)
    scrub_after_commit()
