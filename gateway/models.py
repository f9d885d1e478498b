from django.db import models

from conversations.models import Message
from runtime.fields import ExactCharField


class Fingerprint(models.Model):
    """A keyed hash of a user's message, by which a history that is sent again finds its conversation."""

    message = models.OneToOneField(Message, models.CASCADE, primary_key=True, related_name="+")
    digest = models.CharField(max_length=32, db_index=True)


class StoredResponse(models.Model):
    """A reply's name in the Responses API, and what it was asked with."""

    public_id = ExactCharField(max_length=64, unique=True)
    reply = models.OneToOneField(Message, models.CASCADE, related_name="+")
    first_seq = models.PositiveIntegerField(help_text="The first message that its request stored.")
    standing = models.TextField(blank=True, help_text="System messages of its input, which follow-ups inherit.")
    # References, so that a deleted response takes its words with it.
    inherited = models.JSONField(default=list, help_text="Ids of the earlier responses whose `standing` holds here.")
    # Text, since the schema of a tool can be nested deeper than MariaDB's JSON allows.
    head = models.TextField(help_text="The part of the response object that does not change, as JSON.")
