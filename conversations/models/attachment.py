import uuid
from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone

from conversations.models.conversation import Conversation
from conversations.models.scope import Scope
from jobs import files


class Attachment(models.Model):
    """An uploaded image. It belongs to the first conversation that uses it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="attachments")
    conversation = models.ForeignKey(Conversation, models.CASCADE, null=True, related_name="attachments")
    name = models.CharField(max_length=200)
    content_type = models.CharField(max_length=20)
    size = models.PositiveIntegerField()
    file = models.FileField(upload_to="images")
    created_at = models.DateTimeField(default=timezone.now)


@receiver(post_delete, sender=Attachment)
def _discard_file(instance: Attachment, **kwargs: Any) -> None:
    files.discard(instance.file.name)
