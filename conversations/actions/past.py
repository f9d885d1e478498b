"""What follows from a change to messages that are already stored. Call these with the scope locked."""

from django.db import transaction
from django.utils import timezone

from conversations.context import window
from conversations.context.text import one_line
from conversations.models import Conversation, ConversationContext, Message, Role, TitleState
from jobs import registry
from runtime import prepared

TITLE_CHARACTERS = 60
UPKEEP_JOB = "conversations.tasks.keep_up"


def revise(conversation: Conversation) -> None:
    """Puts every cached window of the conversation out of use."""
    conversation.revision += 1
    conversation.save(update_fields=["revision"])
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


def request_upkeep(conversation: Conversation) -> None:
    """The mark lets a sweep find the work if the job is lost."""
    conversation.upkeep_at = timezone.now()
    prepared.save(conversation, "upkeep_at")
    # By name, since the job itself writes through these actions.
    registry.declared[UPKEEP_JOB].enqueue(conversation.pk)


def title_from(conversation: Conversation, message: Message | None) -> None:
    """The caller saves."""
    conversation.title = excerpt(message.content) if message else ""
    conversation.title_seq = message.seq_id if message else 0
    conversation.title_state = TitleState.EXCERPT if message else TitleState.NONE


def retitle(conversation: Conversation, changed_seq: int) -> None:
    """A title that was made from a message does not outlive its text."""
    if conversation.title_state != TitleState.GIVEN and changed_seq <= conversation.title_seq:
        asked = conversation.messages.filter(role=Role.USER, on_branch=True).exclude(content="")
        title_from(conversation, asked.order_by("seq_id").first())
        conversation.save(update_fields=["title", "title_state", "title_seq"])


def excerpt(text: str) -> str:
    line = one_line(text.lstrip()[: 4 * TITLE_CHARACTERS])
    return line if len(line) <= TITLE_CHARACTERS else line[: TITLE_CHARACTERS - 1].rstrip() + "…"
