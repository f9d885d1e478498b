from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from conversations.actions import deletion
from conversations.context import assembly, window
from conversations.context.selection import Policy, Selection
from conversations.context.window import Entry, Window
from conversations.models import Attachment, Conversation, Role, Strategy, TitleState
from conversations.upkeep import digests, summary, titles
from jobs import job, sweep
from providers import catalog
from providers.freshness import Outdated
from providers.types import ModelSpec, UnknownModel
from runtime.database import writing
from runtime.errors import Refusal

# Work that a small context asks for early is rationed, so that it cannot cost a model call a turn.
MESSAGES_PER_CALL = 10
RETRY_SECONDS = 3
HELD_SECONDS = 0.5
LOST_AFTER = timedelta(minutes=1)
DELETION_LOST_AFTER = timedelta(seconds=20)
UNUSED_IMAGE_LIFETIME = timedelta(days=7)


@job("model")
def keep_up(conversation_id: int) -> None:
    """Brings a conversation's title, summary and digests up to date."""
    started = timezone.now()
    chosen = Conversation.objects.filter(pk=conversation_id, account__is_active=True).unexpired()
    loaded = chosen.filter(held_from=None).select_related("scope", "assistant", "project", "account")
    try:
        if (conversation := loaded.first()) and conversation.title_state == TitleState.EXCERPT:
            titles.make(conversation)
        while (conversation := loaded.first()) and _compress(conversation):
            pass
    except summary.TryLater:
        return keep_up.enqueue(conversation_id, delay=RETRY_SECONDS)
    except Outdated:
        return keep_up.enqueue(conversation_id)
    if chosen.exclude(held_from=None).exists():
        return keep_up.enqueue(conversation_id, delay=HELD_SECONDS)
    with writing():
        # By primary key alone: through the index on upkeep_at, MySQL would lock in the opposite order to a turn.
        row = Conversation.objects.filter(pk=conversation_id)
        if (asked := row.select_for_update().values_list("upkeep_at", flat=True).first()) and asked <= started:
            row.update(upkeep_at=None)


@sweep(seconds=60)
def resume_upkeep() -> None:
    behind = Conversation.objects.filter(upkeep_at__lt=timezone.now() - LOST_AFTER)
    for conversation_id in behind.values_list("pk", flat=True)[:1000]:
        keep_up.enqueue(conversation_id)


@sweep(seconds=3)
def delete_expired() -> None:
    for conversation in Conversation.objects.filter(expires_at__lte=timezone.now())[:200]:
        if not conversation.is_being_deleted:
            deletion.delete_expired(conversation)
        elif conversation.updated_at < timezone.now() - DELETION_LOST_AFTER:
            deletion.finish_deleting(conversation)


@sweep(seconds=60)
def discard_abandoned_lists() -> None:
    for conversation in Conversation.objects.filter(staged_at__lt=timezone.now() - LOST_AFTER):
        deletion.discard_staged(conversation)


@sweep(seconds=3600)
def delete_unused_images() -> None:
    with writing():
        Attachment.objects.filter(conversation=None, created_at__lt=timezone.now() - UNUSED_IMAGE_LIFETIME).delete()


def _compress(conversation: Conversation) -> bool:
    setting = assembly.Setting(conversation.account, conversation, _next_model(conversation))
    if not setting.policy.summarises or conversation.leaf_seq is None:
        return False
    current, context = window.wake(conversation, conversation.leaf_seq, setting.reach), window.context_of(conversation)
    policy, coming = _next_turn(setting, current)
    if context.model_calls >= 2 + conversation.last_seq // MESSAGES_PER_CALL:
        coming = Selection([])
    if summary.advance(setting, context, current, policy, coming.forced_until):
        return True
    is_tight = policy.strategy == Strategy.LAYERED and coming.pressure >= assembly.UPKEEP_PRESSURE
    return is_tight and digests.make(conversation, context, window.turns_of(current.uncovered))


def _next_model(conversation: Conversation) -> ModelSpec:
    """A client that names a model with each request is likely to name the same one again."""
    last = conversation.messages.filter(seq_id=conversation.leaf_seq or 0).values_list("model", flat=True).first()
    with suppress(UnknownModel):
        return catalog.chat_model(conversation.model_name or last or "")
    return catalog.chat_model()


def _next_turn(setting: assembly.Setting, current: Window) -> tuple[Policy, Selection]:
    asked = current.extended([Entry(0, current.through + 1, Role.USER, "")])
    with suppress(Refusal):
        planned = assembly.make_plan(setting, asked, assembly.files_in(setting, asked))
        return planned.policy, planned.selection
    return setting.policy, Selection([])
