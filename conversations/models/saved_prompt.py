from django.db import models
from django.utils import timezone

from accounts.models import User
from accounts.models.grants import Grant, Shareable


class SavedPrompt(Shareable):
    """Text for the message box. Each `{{field}}` in it is asked for first."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="saved_prompts")
    name = models.CharField(max_length=100)
    text = models.TextField(max_length=32_000)
    created_at = models.DateTimeField(default=timezone.now, editable=False)


class SavedPromptGrant(Grant):
    target = models.ForeignKey(SavedPrompt, models.CASCADE, related_name="grants")
