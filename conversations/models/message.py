from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import ApiKey, User
from conversations.models.conversation import Conversation
from conversations.models.scope import Scope
from runtime.fields import ExactCharField, ReadableJSON


class Role(models.TextChoices):
    USER = "user", _("user")
    ASSISTANT = "assistant", _("assistant")
    SYSTEM = "system", _("system")
    TOOL = "tool", _("tool")


class Status(models.TextChoices):
    PENDING = "pending", _("pending")
    STREAMING = "streaming", _("streaming")
    COMPLETE = "complete", _("complete")
    STOPPED = "stopped", _("stopped")
    INTERRUPTED = "interrupted", _("interrupted")
    FAILED = "failed", _("failed")


RUNNING = (Status.PENDING, Status.STREAMING)
# Stands where words are withheld or erased.
OMISSION = "[…]"

Span = Sequence[int]


def for_models(content: str, withheld: Sequence[Span] | None) -> str:
    """The one way to a message's text for a prompt, an index, an embedder, a tool's result or a share link."""
    if not withheld:
        return content
    edges = [0, *(edge for start, end in withheld if start < min(end, len(content)) for edge in (start, end))]
    return OMISSION.join(content[start:end] for start, end in zip(edges[::2], [*edges[1::2], None], strict=True))


# Rows past that are a long list that is still being written: see `actions/staged_rows.py`.
STORED = models.Q(seq_id__lte=models.F("conversation__last_seq"))


class MessageQuerySet(models.QuerySet["Message"]):
    def withheld_in(self, scope_id: int) -> Self:
        """The scope is compared as a sum, so that no database walks its messages in place of the few withheld ones."""
        withheld = self.filter(withheld_at__gt=datetime(2000, 1, 1, tzinfo=UTC), withheld__isnull=False)
        return withheld.alias(owner=models.F("scope_id") + 0).filter(owner=scope_id)


class Message(models.Model):
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="messages", db_index=False, verbose_name=_("conversation")
    )
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="messages", db_index=False, editable=False)
    clock = models.PositiveBigIntegerField(editable=False, help_text="The scope's clock at the last change.")
    seq_id = models.PositiveIntegerField(_("number"), editable=False)
    parent_seq = models.PositiveIntegerField(_("parent"), null=True, editable=False)
    on_branch = models.BooleanField(_("on the current branch"), default=True, editable=False)
    role = models.CharField(_("role"), max_length=10, choices=Role)
    name = models.CharField(_("name"), max_length=128, blank=True)
    content = models.TextField(_("content"), blank=True)
    reasoning = models.TextField(_("reasoning"), blank=True)
    digest = models.TextField(_("digest"), blank=True, help_text="Stands in for long content in a full prompt.")
    status = models.CharField(_("status"), max_length=12, choices=Status, default=Status.COMPLETE)
    finish_reason = models.CharField(max_length=40, blank=True)
    error = models.JSONField(_("error"), null=True, blank=True)
    importance_score = models.FloatField(_("importance"), default=0)
    pinned = models.BooleanField(_("pinned"), default=False)
    is_material = models.BooleanField(default=False, editable=False, help_text="Long: it stays whole while it fits.")
    rating = models.SmallIntegerField(_("rating"), null=True, blank=True, db_index=True)
    rating_comment = models.TextField(_("comment"), blank=True)
    model = models.CharField(_("model"), max_length=200, blank=True)
    usage = models.JSONField(_("usage"), null=True, blank=True)
    sources = models.JSONField(_("sources"), null=True, blank=True, help_text="References, never text.")
    seen = models.JSONField(null=True, blank=True, help_text="References to the rest of what the model saw.")
    tool_calls = models.JSONField(null=True, blank=True, encoder=ReadableJSON)
    tool_call_id = models.CharField(max_length=200, blank=True)
    attachments = models.JSONField(null=True, blank=True, help_text="Images: each {id, name} or {url}.")
    metadata = models.JSONField(_("metadata"), null=True, blank=True, encoder=ReadableJSON)
    client_id = ExactCharField(max_length=128, null=True, editable=False)
    backlog = models.BooleanField(default=False, help_text="Arrived in bulk: no model reads it unasked.")
    recallable = models.BooleanField(default=True, help_text="False if it must not be learned or leave its chat.")
    withheld = models.JSONField(
        null=True, editable=False, help_text="[start, end] of what no model is shown, in order."
    )
    withheld_at = models.DateTimeField(null=True, editable=False, db_index=True)
    edited_at = models.DateTimeField(null=True, editable=False, help_text="When models were last given other text.")
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    stored_at = models.DateTimeField(_("stored"), default=timezone.now, editable=False)

    objects = MessageQuerySet.as_manager()

    class Meta:
        verbose_name = _("message")
        verbose_name_plural = _("messages")
        constraints = [
            models.UniqueConstraint(fields=["conversation", "seq_id"], name="one_message_per_seq"),
            models.UniqueConstraint(fields=["conversation", "client_id"], name="one_message_per_client_id"),
        ]
        indexes = [
            models.Index(fields=["conversation", "seq_id", "importance_score"], name="messages_by_importance"),
            models.Index(fields=["conversation", "parent_seq"], name="messages_by_parent"),
            models.Index(fields=["conversation", "is_material", "seq_id"], name="messages_by_length"),
            models.Index(fields=["scope", "clock"], name="messages_by_clock"),
        ]

    def __str__(self) -> str:
        return f"#{self.pk}"

    @property
    def for_models(self) -> str:
        return for_models(self.content, self.withheld)

    @property
    def attachment_ids(self) -> list[str]:
        return [image["id"] for image in self.attachments or () if "id" in image]


class SentFile(models.Model):
    """A file of the chat, at a message that it came with. An edited message has the files of the one before it."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="sent_files")
    message = models.ForeignKey(Message, models.CASCADE, related_name="sent_files")
    document = models.PositiveBigIntegerField(db_index=True)
    name = models.CharField(max_length=255)


class ActiveReply(models.Model):
    """A reply that has not ended. Those of one conversation run one at a time, in order."""

    message = models.OneToOneField(Message, models.CASCADE, primary_key=True, related_name="+")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="active_replies")
    account = models.ForeignKey(User, models.CASCADE, related_name="+")
    key = models.ForeignKey(ApiKey, models.SET_NULL, null=True, related_name="+")
    owner = models.CharField(max_length=32, blank=True, help_text="The process that runs it; empty while it waits.")
    heartbeat = models.DateTimeField(default=timezone.now)
    stop_requested = models.BooleanField(default=False)
    options = models.JSONField(default=dict)


class Citation(models.Model):
    """Finds the replies that were given a source, for when that source goes."""

    reply = models.ForeignKey(Message, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=12)
    target = models.PositiveBigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["kind", "target"], name="citations_by_target")]
