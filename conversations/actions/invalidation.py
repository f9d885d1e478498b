"""What follows from a change to messages that are already stored. Call these with the scope locked."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from conversations.context import window
from conversations.context.text import one_line
from conversations.models import OMISSION, STORED, Conversation, ConversationContext, Message, Role, TitleState
from jobs import registry
from runtime import prepared

TITLE_CHARACTERS = 60
UPKEEP_JOB = "conversations.tasks.keep_up"


def revise(conversation: Conversation) -> None:
    """Puts every cached window of the conversation out of use."""
    Conversation.objects.filter(pk=conversation.pk).update(revision=F("revision") + 1)
    conversation.refresh_from_db(fields=["revision", "held_from", "held_through"])
    discard_window(conversation)


def discard_window(conversation: Conversation) -> None:
    transaction.on_commit(lambda: window.discard(conversation), robust=True)


def rewind(conversation: Conversation, seq_id: int) -> None:
    """Drops what was made from message `seq_id` and later ones, going back to the summary from before it."""
    revise(conversation)
    if conversation.checkpoints.filter(summarized_until__gte=seq_id).delete()[0]:
        kept = conversation.checkpoints.order_by("-summarized_until").first()
        ConversationContext.objects.filter(conversation=conversation).update(
            summary=kept.summary if kept else "",
            summarized_until=kept.summarized_until if kept else 0,
            checkpoint=kept,
            rebuilding=True,
        )
        request_upkeep(conversation)


def unmake(conversation: Conversation, changed: Sequence[Message]) -> None:
    """Drops the summaries, digests and title that may hold words which these messages no longer give."""
    on_branch = [each.seq_id for each in changed if each.on_branch]
    rewind(conversation, min(on_branch)) if on_branch else revise(conversation)
    # Several are made in one call, so any may hold another message's words.
    conversation.messages.exclude(digest="").update(digest="")
    if conversation.title_state != TitleState.GIVEN and min(each.seq_id for each in changed) <= conversation.title_seq:
        retitle(conversation)


def request_upkeep(conversation: Conversation) -> None:
    """The mark lets a sweep find the work if the job is lost."""
    conversation.upkeep_at = timezone.now()
    prepared.save(conversation, "upkeep_at")
    # By name, since the job itself writes through these actions.
    registry.declared[UPKEEP_JOB].enqueue(conversation.pk)


def title_from(conversation: Conversation, message: Message | None) -> None:
    """The caller saves."""
    conversation.title = excerpt(message.for_models.replace(OMISSION, " ")) if message else ""
    conversation.title_seq = message.seq_id if message else 0
    conversation.title_state = TitleState.EXCERPT if message else TitleState.NONE


def retitle(conversation: Conversation) -> None:
    """From the first question that has any words left."""
    asked = conversation.messages.filter(STORED, role=Role.USER, on_branch=True).exclude(content="").order_by("seq_id")
    title_from(conversation, next((each for each in asked[:20] if each.for_models != OMISSION), None))
    conversation.save(update_fields=["title", "title_state", "title_seq"])


def excerpt(text: str) -> str:
    line = one_line(text.lstrip()[: 4 * TITLE_CHARACTERS])
    return line if len(line) <= TITLE_CHARACTERS else line[: TITLE_CHARACTERS - 1].rstrip() + "…"
