import uuid
from typing import Any, ClassVar

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.models.grants import Grant, Shareable, SharedQuerySet
from conversations.models import Conversation, Project
from knowledge import failures
from runtime.fields import unset

# Those that users list, choose and share.
NAMED = unset("conversation") & unset("project")


class CollectionQuerySet(SharedQuerySet["Collection"]):
    def readable_by(self, user_id: int) -> "CollectionQuerySet":
        return self.usable_by(user_id).filter(NAMED)

    def drawn_on(self, user_id: int, holder: Conversation | Project) -> "CollectionQuerySet":
        """Those chosen that the account can read now, and the project's files, but not a chat's own."""
        project = holder.pk if isinstance(holder, Project) else holder.project_id
        readable = self.readable_by(user_id).filter(pk__in=holder.chosen_collections)
        return readable | self.filter(project=project) if project else readable

    def of_chat(self, conversation: Conversation) -> "CollectionQuerySet":
        return self.drawn_on(conversation.account_id, conversation) | self.filter(conversation=conversation)


class Collection(Shareable):
    """With a conversation or a project, it holds the files dropped into that, and is listed nowhere else."""

    name = models.CharField(_("name"), max_length=100)
    description = models.TextField(_("description"), max_length=500, blank=True)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="collections", verbose_name=_("owner")
    )
    conversation = models.OneToOneField(
        "conversations.Conversation", models.CASCADE, null=True, editable=False, related_name="files"
    )
    project = models.OneToOneField(Project, models.CASCADE, null=True, editable=False, related_name="files")
    # Rises whenever the searchable passages change, which tells every process to update its index.
    version = models.PositiveIntegerField(default=0, editable=False)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)

    objects: ClassVar[Any] = CollectionQuerySet.as_manager()

    class Meta:
        verbose_name = _("collection")
        verbose_name_plural = _("collections")

    def __str__(self) -> str:
        return self.name or gettext("Files of a chat")

    def save(self, *args: Any, **options: Any) -> None:
        if not self._state.adding:  # A form's copy of `version` may be behind.
            options.setdefault("update_fields", ["name", "description", "owner"])
        super().save(*args, **options)


class CollectionGrant(Grant):
    target = models.ForeignKey(Collection, models.CASCADE, related_name="grants")


def partition_of(collection_id: int) -> str:
    return f"collection-{collection_id}"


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
    # Of the files that it has replaced, so that an older export does not bring one back.
    earlier_digests = models.JSONField(default=list)
    # Rises with each replacement, so that a job on the old file writes nothing.
    revision = models.PositiveIntegerField(default=1)
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.QUEUED)
    failure = models.CharField(max_length=20, blank=True)
    pages = models.PositiveIntegerField(_("pages"), null=True)
    # What the text lacks, by a key of `failures.OMISSIONS`.
    omitted = models.JSONField(default=dict)
    # Of a spreadsheet: its tables as an SQLite file, and what each of them holds.
    database = models.FileField(upload_to=random_path, blank=True, editable=False)
    tables = models.JSONField(default=list, editable=False)
    # The uploader's, which is the one hint at how text is encoded.
    language = models.CharField(max_length=10, blank=True)
    encoding = models.CharField(max_length=20, blank=True)
    is_encoding_chosen = models.BooleanField(default=False)
    share_read = models.FloatField(default=0)
    # How many pages its next reading may recognise, which also says which job does that reading.
    ocr_pages = models.PositiveSmallIntegerField(default=0)
    # An earlier version read it, and did not keep its whole text.
    is_outdated = models.BooleanField(default=False)
    tokens = models.PositiveIntegerField(default=0)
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
        """The share that has been read and, from then on, the share that has been embedded."""
        if self.status in UNREAD:
            return self.share_read
        return self.embedded / self.passage_count if self.passage_count else 0.0

    @property
    def error(self) -> str:
        return failures.explain(self.failure)

    @property
    def warning(self) -> str:
        return failures.warn_of(self.omitted)


# Not the passages of a document that is being deleted or replaced, which go a part at a time.
IN_USE = models.Q(document__status__in=SEARCHABLE) | (
    models.Q(position=None) & ~models.Q(document__failure=failures.BEING_DELETED)
)


class InText(models.Manager["Passage"]):
    def get_queryset(self) -> models.QuerySet["Passage"]:
        return super().get_queryset().filter(position__isnull=False)


class Passage(models.Model):
    """A range of its document's text: in the order of `position`, the passages are that text, whole.

    Its text never changes, and its id is never used again: a citation shows the text that was cited, or nothing.
    One without a position is from an earlier reading of the same file, and is kept because a reply cites it.
    """

    document = models.ForeignKey(Document, models.CASCADE, related_name="passages", db_index=False)
    position = models.PositiveIntegerField(null=True)
    text = models.TextField()
    heading = models.CharField(max_length=300)
    # The header of the table in which it begins, unless that is in its own text.
    columns = models.TextField(blank=True)
    # The file inside a zip or an e-mail.
    path = models.CharField(max_length=300, blank=True)
    page = models.PositiveIntegerField(null=True)
    # What `first` and `last` count: "line", "row", "slide" or "cell".
    unit = models.CharField(max_length=5, blank=True)
    first = models.PositiveIntegerField(null=True)
    last = models.PositiveIntegerField(null=True)

    objects = InText()
    # For following a citation.
    citable = models.Manager()  # noqa: DJ012

    class Meta:
        constraints = [models.UniqueConstraint(fields=["document", "position"], name="one_passage_per_position")]

    @property
    def location(self) -> str:
        unit, first, last = ("page", self.page, self.page) if self.page else (self.unit, self.first, self.last)
        place = _PLACES[unit, first != last] % {"first": first, "last": last} if unit else ""
        return ", ".join(filter(None, [self.path, place]))


# By unit, and whether there are several.
_PLACES = {
    ("page", False): _("Page %(first)s"),
    ("slide", False): _("Slide %(first)s"),
    ("line", False): _("Line %(first)s"),
    ("line", True): _("Lines %(first)s–%(last)s"),
    ("row", False): _("Row %(first)s"),
    ("row", True): _("Rows %(first)s–%(last)s"),
    ("cell", False): _("Cell %(first)s"),
    ("cell", True): _("Cells %(first)s–%(last)s"),
}


class UnansweredQuestion(models.Model):
    """Holds no text of its own, so it goes with its message."""

    message = models.OneToOneField("conversations.Message", models.CASCADE, related_name="+")
    collections = models.ManyToManyField(Collection, related_name="+", verbose_name=_("collections"))
    created_at = models.DateTimeField(_("asked"), auto_now_add=True)

    class Meta:
        verbose_name = _("unanswered question")
        verbose_name_plural = _("unanswered questions")
