import hashlib
import re
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from conversations.models import Conversation, Message, Project, Scope
from retrieval.tokens import fold, terms
from runtime.fields import ReadableJSON

MOST_CHARACTERS = 1000
# Stands for the user in a relation.
USER = ""
# The topic of a fact that states more than one relation.
SEVERAL = "several"

# Only what cannot change the meaning, so that "C++" is not "C#" and "1.5" is not "15".
_INCIDENTAL = re.compile(r"\s+|[.,!;。、]+(?!\d)")


class Kind(models.TextChoices):
    PROFILE = "profile", _("profile")
    PREFERENCE = "preference", _("preference")
    INTEREST = "interest", _("interest")
    INSTRUCTION = "instruction", _("instruction")
    RELATION = "relation", _("relation")
    NOTE = "note", _("note")


class Origin(models.TextChoices):
    DISTILLED = "distilled", _("learned by a model")
    ASKED = "asked", _("asked to be remembered")
    WRITTEN = "written", _("written by the user")  # The only kind that lives without a source.


class State(models.TextChoices):
    CURRENT = "current", _("current")
    SUPERSEDED = "superseded", _("superseded")
    CORRECTED = "corrected", _("corrected")  # The wording that its successor had before an edit.
    DORMANT = "dormant", _("dormant")  # All its sources are on abandoned branches, or in chats with memory off.


class Fact(models.Model):
    """Entities and relations are kept on the fact that states them, so the graph loses them when the fact goes."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="facts", db_index=False, verbose_name=_("scope"))
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, null=True, blank=True, related_name="facts", verbose_name=_("only in")
    )
    project = models.ForeignKey(Project, models.RESTRICT, null=True, editable=False, related_name="facts")
    everywhere = models.BooleanField(_("use everywhere"), default=False, help_text=_("In isolated projects too."))
    text = models.TextField(_("text"), max_length=MOST_CHARACTERS)
    kind = models.CharField(_("kind"), max_length=12, choices=Kind, default=Kind.NOTE)
    origin = models.CharField(_("origin"), max_length=10, choices=Origin)
    status = models.CharField(_("status"), max_length=10, choices=State, default=State.CURRENT)
    pinned = models.BooleanField(_("pinned"), default=False)
    essential = models.BooleanField(
        _("essential"), default=False, help_text=_("It is in every prompt, as an instruction or an allergy must be.")
    )
    entities = models.JSONField(_("entities"), default=list, blank=True, encoder=ReadableJSON)  # See graph.py.
    relations = models.JSONField(_("relations"), default=list, blank=True, encoder=ReadableJSON)  # [from, name, to]
    valid_from = models.DateTimeField(_("valid from"), default=timezone.now)
    valid_until = models.DateTimeField(_("valid until"), null=True, blank=True)
    stated_at = models.DateTimeField(_("last stated"), default=timezone.now)
    superseded_by = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="earlier", verbose_name=_("superseded by")
    )
    revision = models.PositiveIntegerField(default=0, editable=False, help_text="Advances when the text changes.")
    wording = models.CharField(max_length=32, editable=False, help_text="The same for duplicates.")
    topic = models.CharField(max_length=32, editable=False, help_text="The same for facts that may contradict.")

    class Meta:
        verbose_name = _("fact")
        verbose_name_plural = _("facts")
        indexes = [
            models.Index(fields=["scope", "wording"], name="facts_by_wording"),
            models.Index(fields=["scope", "topic"], name="facts_by_topic"),
        ]

    def __str__(self) -> str:
        # Not the text, which the admin's history would keep after a deletion.
        return f"#{self.pk}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.wording, self.topic = wording_of(self.text), topic_of(self.relations)
        super().save(*args, **kwargs)


class Supporting(models.Manager["Source"]):
    def get_queryset(self) -> models.QuerySet["Source"]:
        return super().get_queryset().exclude(statement="")


class Source(models.Model):
    """A message that supports a fact or, with no `statement`, one that only gave a name in it."""

    fact = models.ForeignKey(Fact, models.CASCADE, related_name="sources", db_index=False)
    message = models.ForeignKey(Message, models.CASCADE, related_name="+", verbose_name=_("message"))
    quote = models.TextField(_("quote"))
    statement = models.TextField(help_text="The fact as this message alone gives it, should the others be deleted.")

    objects = models.Manager["Source"]()
    supporting = Supporting()

    class Meta:
        verbose_name = _("source")
        verbose_name_plural = _("sources")
        constraints = [models.UniqueConstraint(fields=["fact", "message"], name="one_source_per_message")]


class Ledger(models.Model):
    """What jobs need to know about a scope's facts. Write it with the scope locked."""

    scope = models.OneToOneField(Scope, models.CASCADE, primary_key=True, related_name="+")
    space = models.CharField(max_length=16, blank=True, help_text="The embedder that has seen every fact.")
    backlog_read = models.PositiveBigIntegerField(default=0, help_text="The last backlog message that was read.")
    backlog_until = models.PositiveBigIntegerField(default=0, help_text="The last one that the user asked to be read.")
    backlog_failures = models.PositiveSmallIntegerField(default=0)
    backlog_skipped = models.BooleanField(default=False, help_text="The last batch was given up.")
    backlog_retry_at = models.DateTimeField(null=True)
    backlog_error = models.CharField(max_length=300, blank=True)


class Progress(models.Model):
    """How far a model has read a conversation."""

    conversation = models.OneToOneField(Conversation, models.CASCADE, primary_key=True, related_name="fact_progress")
    read_until = models.PositiveIntegerField(default=0)
    rewritten = models.JSONField(default=list, help_text="The `seq_id`s of messages to read again.")
    early_calls = models.PositiveIntegerField(default=0, help_text="Calls that did not wait for a full batch.")
    failures = models.PositiveSmallIntegerField(default=0)
    retry_at = models.DateTimeField(null=True)


class Skipped(models.Model):
    """A message for which the model gave no usable answer. It counts as unread until the user asks again."""

    message = models.OneToOneField(Message, models.CASCADE, related_name="fact_skip")
    is_asked_for = models.BooleanField(default=False, db_index=True)


def partition_of(scope_id: int) -> str:
    return f"facts-{scope_id}"


def wording_of(text: str) -> str:
    return _digest(_INCIDENTAL.sub("", fold(text)))


def topic_of(relations: list[list[str]]) -> str:
    if len(relations) != 1:
        return SEVERAL if relations else ""
    subject, relation, _object = relations[0]
    return _digest("\n".join([fold(subject), *(terms(relation, stop_words=False) or [fold(relation)])]))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
