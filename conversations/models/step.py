from typing import Self

from django.db import models
from django.utils import timezone

from conversations.models.conversation import Conversation
from conversations.models.message import Message
from runtime.fields import ReadableJSON


class StepStatus(models.TextChoices):
    """In the order in which they can follow each other."""

    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    DENIED = "denied"


UNFINISHED = (StepStatus.WAITING, StepStatus.RUNNING)


class StepQuerySet(models.QuerySet["Step"]):
    def for_models(self, conversation: Conversation) -> Self:
        steps = self.filter(conversation=conversation, is_withheld=False, reply__withheld__isnull=True)
        if conversation.held_from is None:
            return steps
        return steps.exclude(reply__seq_id__range=(conversation.held_from, conversation.held_through))


class Step(models.Model):
    """One tool call of a reply. It is stored before its tool runs."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="steps")
    reply = models.ForeignKey(Message, models.CASCADE, related_name="steps", db_index=False)
    number = models.PositiveIntegerField(help_text="From 1 in each reply.")
    round = models.PositiveIntegerField(help_text="The steps of one model call share it.")
    tool = models.CharField(max_length=200)
    arguments = models.TextField(blank=True, help_text="As the model wrote them, which may not be valid JSON.")
    status = models.CharField(max_length=8, choices=StepStatus)
    result = models.TextField(blank=True, help_text="Without the text of memories and documents.")
    quoted = models.JSONField(default=list, help_text="References to that text, which comes before `result`.")
    is_foreign = models.BooleanField(default=False, help_text="Its result is text that anyone may have written.")
    is_withheld = models.BooleanField(default=False, help_text="No model is shown it, since it held what is forgotten.")
    file_names = models.JSONField(default=list, encoder=ReadableJSON, help_text="Of the charts and files that it made.")
    file_texts = models.JSONField(default=list, encoder=ReadableJSON)
    created_at = models.DateTimeField(default=timezone.now)

    objects = StepQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["reply", "number"], name="one_step_per_number")]

    def __str__(self) -> str:
        return f"#{self.pk}"
