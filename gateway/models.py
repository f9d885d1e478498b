from django.db import models
from django.utils import timezone

from accounts.models import ApiKey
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


class Grant(models.Model):
    """A user's consent to one MCP app. Its key holds what the app may do, and deleting the key ends it.

    Nobody knows the key's secret: the app has short-lived tokens that name this row.
    """

    key = models.OneToOneField(ApiKey, models.CASCADE, related_name="+")
    # Random, so that a token from before a restore cannot name someone else's row.
    public_id = ExactCharField(max_length=32, unique=True)
    client_digest = models.CharField(max_length=64)
    redirect_uri = models.TextField()
    code_digest = models.CharField(max_length=64, unique=True)
    code_challenge = models.CharField(max_length=128)
    generation = models.PositiveIntegerField(default=0, help_text="Of its refresh token; 0 until the code is used.")
    refreshed_at = models.DateTimeField(default=timezone.now, db_index=True)
