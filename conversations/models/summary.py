from django.db import models
from django.utils.translation import gettext_lazy as _

from conversations.models.conversation import Conversation


class ConversationContext(models.Model):
    conversation = models.OneToOneField(Conversation, models.CASCADE, primary_key=True, related_name="context")
    summary = models.TextField(_("summary"), blank=True)
    summarized_until = models.PositiveIntegerField(_("summarised until"), default=0)
    checkpoint = models.ForeignKey("SummaryCheckpoint", models.SET_NULL, null=True, related_name="+")
    stepped_at = models.DateTimeField(null=True, help_text="When the summary last advanced.")
    rebuilding = models.BooleanField(default=False, help_text="A change to the past took part of the summary.")
    model_calls = models.PositiveIntegerField(default=0)
    failures = models.PositiveSmallIntegerField(default=0, help_text="Failed model calls since the last good one.")
    retry_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "conversation_context"


class SummaryCheckpoint(models.Model):
    """Each summary as it was made, so that a change to the past need not start again from the beginning."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="checkpoints", db_index=False)
    summary = models.TextField()
    summarized_until = models.PositiveIntegerField()

    class Meta:
        indexes = [models.Index(fields=["conversation", "summarized_until"], name="checkpoints_in_order")]
