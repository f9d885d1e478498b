from django.db import models

from conversations.models.message import Message
from conversations.models.scope import Scope


class Forgetting(models.Model):
    """Something that is gone, until a job has found the sentences that retell it.

    Meanwhile each conversation in its reach withholds its messages from `held_from` to `held_through` whole.
    """

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="forgettings")
    sealed = models.TextField(help_text="A `Loss`, encrypted, so that no log or backup has its words.")
    reach = models.JSONField(help_text="By conversation, the first message that may retell it.")


class Tombstone(models.Model):
    """A keyed hash of something deleted, by which an import or a resent history is known to hold it."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="tombstones", db_index=False)
    digest = models.CharField(max_length=32)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "digest"], name="one_tombstone_per_digest")]


class Crossing(models.Model):
    """A reply that is not recalled, since it retells something that a move has put across a project's boundary."""

    reply = models.OneToOneField(Message, models.CASCADE, primary_key=True, related_name="+")
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="crossings")
    barred_at = models.PositiveBigIntegerField(help_text="The scope's clock.")
    suspects = models.JSONField(default=list, help_text="Facts that it may have been given without citing them.")
    retold = models.JSONField(null=True, help_text="The [kind, id] of what it was given from there; null until tested.")


class Move(models.Model):
    """A scope's latest move across a project's boundary. Until its crossings are written, no reply is recalled."""

    scope = models.OneToOneField(Scope, models.CASCADE, primary_key=True, related_name="+")
    clock = models.PositiveBigIntegerField()
    is_pending = models.BooleanField(default=True, db_index=True)
    conversations = models.JSONField(default=list)
    facts = models.JSONField(default=list)
    origins = models.JSONField(null=True, help_text="The sides that they have left; null if those are not known.")
