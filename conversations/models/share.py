from django.db import models
from django.utils import timezone

from conversations.models.conversation import Conversation
from conversations.models.message import Message
from runtime.fields import ExactCharField


class Share(models.Model):
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="shares")
    token = ExactCharField(max_length=32, unique=True)
    members_only = models.BooleanField(default=False)
    expires_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)


class SharedMessage(models.Model):
    """A message's text when it was shared or last edited. It goes when the message does."""

    share = models.ForeignKey(Share, models.CASCADE, related_name="messages")
    message = models.ForeignKey(Message, models.CASCADE, related_name="+")
    content = models.TextField()
