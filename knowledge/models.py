import uuid
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from knowledge import failures


class CollectionQuerySet(models.QuerySet["Collection"]):
    def readable_by(self, user_id: int) -> "CollectionQuerySet":
        return self.filter(_readable(user_id))

    def of_chat(self, user_id: int, conversation_id: int | None, chosen: Iterable[int]) -> "CollectionQuerySet":
        """What a chat may draw on now: its own files, and those chosen that its account can read."""
        own_files = Q(conversation_id=conversation_id) if conversation_id else Q()
        return self.filter(own_files | (Q(pk__in=chosen) & _readable(user_id)))


def _readable(user_id: int) -> Q:
    """Being an administrator gives no access: documents must not turn up in chats that they were not shared with."""
    shared = Collection.groups.through.objects.filter(group__user=user_id).values("collection_id")
    return Q(conversation=None) & (Q(owner_id=user_id) | Q(pk__in=shared))


class Collection(models.Model):
    """With a conversation, it holds the files dropped into that chat, and is listed nowhere else."""

    name = models.CharField(_("name"), max_length=100)
    description = models.TextField(_("description"), max_length=500, blank=True)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="collections", verbose_name=_("owner")
    )
    groups = models.ManyToManyField(Group, blank=True, related_name="collections", verbose_name=_("shared with"))
    conversation = models.OneToOneField(
        "conversations.Conversation", models.CASCADE, null=True, editable=False, related_name="files"
    )
    # Rises whenever the searchable passages change, which tells every process to update its index.
    version = models.PositiveIntegerField(default=0, editable=False)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)

    objects = CollectionQuerySet.as_manager()

    class Meta:
        verbose_name = _("collection")
        verbose_name_plural = _("collections")

    def __str__(self) -> str:
        return self.name or gettext("Files of a chat")

    def save(self, *args: Any, **options: Any) -> None:
        if not self._state.adding:  # A form's copy of `version` may be behind.
            options.setdefault("update_fields", ["name", "description", "owner"])
        super().save(*args, **options)


def partition_of(collection_id: int) -> str:
    return f"collection-{collection_id}"


def groups_open_to(user: User) -> models.QuerySet[Group]:
    """The groups that a user may share with, and those that their collections are shared with already."""
    if user.is_superuser:
        return Group.objects.all()
    return Group.objects.filter(Q(pk__in=user.groups.all()) | Q(pk__in=user.collections.values("groups")))


def random_path(_document: "Document", _name: str) -> str:
    return f"documents/{uuid.uuid4().hex}"


class Status(models.TextChoices):
    QUEUED = "queued", _("Waiting")
    READING = "reading", _("Reading")
    INDEXING = "indexing", _("Indexing")
    READY = "ready", _("Ready")
    FAILED = "failed", _("Failed")


UNREAD = (Status.QUEUED, Status.READING)
SEARCHABLE = (Status.INDEXING, Status.READY)


class Document(models.Model):
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="documents", verbose_name=_("collection"))
    name = models.CharField(_("name"), max_length=255)
    file = models.FileField(_("file"), upload_to=random_path)
    size = models.PositiveIntegerField(_("size"))
    digest = models.CharField(max_length=64)
    # Rises with each replacement, so that a job on the old file writes nothing.
    revision = models.PositiveIntegerField(default=1)
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.QUEUED)
    failure = models.CharField(max_length=20, blank=True)
    pages = models.PositiveIntegerField(_("pages"), null=True)
    scanned_pages = models.JSONField(default=list)
    passage_count = models.PositiveIntegerField(_("passages"), default=0)
    # The first `embedded` passages have vectors in this space.
    embedded = models.PositiveIntegerField(default=0)
    space = models.CharField(max_length=16, blank=True)
    updated_at = models.DateTimeField(_("uploaded"), default=timezone.now)

    class Meta:
        verbose_name = _("document")
        verbose_name_plural = _("documents")

    def __str__(self) -> str:
        return self.name

    @property
    def progress(self) -> float:
        return self.embedded / self.passage_count if self.passage_count else 0.0

    @property
    def error(self) -> str:
        return failures.explain(self.failure)

    @property
    def warning(self) -> str:
        return failures.warn_of_scans(self.scanned_pages)


class Passage(models.Model):
    """Never changed, and its id is never used again: a citation shows the text that was cited, or nothing."""

    document = models.ForeignKey(Document, models.CASCADE, related_name="passages", db_index=False)
    position = models.PositiveIntegerField()
    heading = models.CharField(max_length=300)
    text = models.TextField()
    page = models.PositiveIntegerField(null=True)
    first_row = models.PositiveIntegerField(null=True)
    last_row = models.PositiveIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["document", "position"], name="one_passage_per_position")]

    @property
    def location(self) -> str:
        if self.page:
            return gettext("Page %(page)s") % {"page": self.page}
        if self.first_row == self.last_row:
            return gettext("Row %(row)s") % {"row": self.first_row} if self.first_row else ""
        rows = {"first": self.first_row or 1, "last": self.last_row}
        return gettext("Rows %(first)s–%(last)s") % rows


class UnansweredQuestion(models.Model):
    """Holds no text of its own, so it goes with its message."""

    message = models.OneToOneField("conversations.Message", models.CASCADE, related_name="+")
    collections = models.ManyToManyField(Collection, related_name="+", verbose_name=_("collections"))
    created_at = models.DateTimeField(_("asked"), auto_now_add=True)

    class Meta:
        verbose_name = _("unanswered question")
        verbose_name_plural = _("unanswered questions")
