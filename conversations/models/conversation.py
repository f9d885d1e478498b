from datetime import timedelta
from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from conversations.models.assistant import Assistant, Strategy, effort_field, window_turns_field
from conversations.models.project import Project
from conversations.models.scope import Scope
from runtime.fields import ExactCharField, ReadableJSON

# Not . or .., which no address can hold.
ID_PATTERN = r"(?!\.\.?$)[A-Za-z0-9_.:-]{1,128}"
# Begins the id of a conversation that is hidden until its rows have gone. No client can name such an id.
DELETED = "deleted/"


class TitleState(models.TextChoices):
    NONE = "none"
    EXCERPT = "excerpt"  # The start of the first message, until a model has written one.
    MADE = "made"
    GIVEN = "given"


@models.JSONField.register_lookup
class HasItem(models.Lookup):
    """Whether a JSON list holds a string. Django's `contains` does not work on SQLite."""

    lookup_name = "has_item"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, params = self.process_lhs(compiler, connection)
        if connection.vendor == "sqlite":
            return f"EXISTS (SELECT 1 FROM json_each({column}) WHERE value = %s)", [*params, self.rhs]
        return f"JSON_CONTAINS({column}, JSON_QUOTE(%s))", [*params, self.rhs]


def unexpired(path: str = "") -> Q:
    """For rows that reach their chat by this path. Those of a deleted or expired one stay until a job erases them."""
    field = f"{path}__expires_at" if path else "expires_at"
    return Q(**{field: None}) | Q(**{f"{field}__gt": timezone.now()})


class ConversationQuerySet(models.QuerySet["Conversation"]):
    def unexpired(self) -> Self:
        return self.filter(unexpired())

    def being_deleted(self) -> Self:
        return self.filter(expires_at__lte=timezone.now(), public_id__startswith=DELETED)


class Conversation(models.Model):
    account = models.ForeignKey(
        User, models.CASCADE, related_name="conversations", db_index=False, verbose_name=_("user")
    )
    scope = models.ForeignKey(
        Scope, models.CASCADE, related_name="conversations", db_index=False, verbose_name=_("scope")
    )
    public_id = ExactCharField("id", max_length=128)
    title = models.CharField(_("title"), max_length=200, blank=True)
    title_state = models.CharField(max_length=8, choices=TitleState, default=TitleState.NONE, editable=False)
    title_seq = models.PositiveIntegerField(default=0, editable=False, help_text="The last message behind the title.")
    tags = models.JSONField(_("tags"), default=list, blank=True, encoder=ReadableJSON)
    metadata = models.JSONField(_("metadata"), default=dict, blank=True, encoder=ReadableJSON)
    pinned = models.BooleanField(_("pinned"), default=False)
    archived = models.BooleanField(_("archived"), default=False)
    remember = models.BooleanField(_("remember"), default=True)
    temporary = models.BooleanField(_("temporary"), default=False)
    model = models.CharField(_("model"), max_length=200, blank=True)
    assistant = models.ForeignKey(Assistant, models.SET_NULL, null=True, blank=True, verbose_name=_("assistant"))
    reasoning_effort = effort_field()
    project = models.ForeignKey(Project, models.RESTRICT, null=True, editable=False, related_name="conversations")
    is_confined = models.BooleanField(
        default=False, editable=False, help_text="Begun with a key that is bound to its project, so it sees only that."
    )
    strategy = models.CharField(_("memory strategy"), max_length=10, choices=Strategy, blank=True)
    window_turns = window_turns_field()
    collections = models.JSONField(_("collections"), default=list, blank=True)
    has_documents = models.BooleanField(default=False, editable=False, help_text="Files were dropped into it.")
    tools = models.JSONField(
        _("tools"), null=True, blank=True, help_text=_("If empty, the built-in ones in the page, and none for a key.")
    )
    approved_tools = models.JSONField(default=list, editable=False, help_text="They no longer wait for approval here.")
    has_steps = models.BooleanField(default=False, editable=False, help_text="A reply has called a tool.")
    ttl_seconds = models.PositiveIntegerField(_("seconds to keep"), null=True, blank=True)
    expires_at = models.DateTimeField(_("expires"), null=True, db_index=True, editable=False)
    last_seq = models.PositiveIntegerField(_("messages"), default=0, editable=False)
    leaf_seq = models.PositiveIntegerField(null=True, editable=False, help_text="The end of the current branch.")
    staged_at = models.DateTimeField(
        null=True, db_index=True, editable=False, help_text="Since then, a long list is written past `last_seq`."
    )
    branched = models.BooleanField(default=False, editable=False)
    revision = models.PositiveIntegerField(
        default=0, editable=False, help_text="Advances on every change to the prompt's past, but not on an append."
    )
    held_from = models.PositiveIntegerField(null=True, editable=False, help_text="See `Forgetting`.")
    held_through = models.PositiveIntegerField(default=0, editable=False)
    replies_recallable = models.BooleanField(
        default=True, editable=False, help_text="False once its model has been given what must not leave the chat."
    )
    upkeep_at = models.DateTimeField(null=True, db_index=True, editable=False, help_text="When a job became due.")
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    updated_at = models.DateTimeField(_("last active"), default=timezone.now, editable=False)

    # True only for the object that has just been created.
    is_new = False

    objects = ConversationQuerySet.as_manager()

    class Meta:
        verbose_name = _("conversation")
        verbose_name_plural = _("conversations")
        constraints = [models.UniqueConstraint(fields=["account", "public_id"], name="one_id_per_account")]
        indexes = [models.Index(fields=["scope", "updated_at"], name="conversations_by_activity")]
        permissions = [("read_transcript", _("Can read other people's conversations"))]

    def __str__(self) -> str:
        # The admin adds `shown_id` for those who may read it. A title or an id can be private.
        return getattr(self, "shown_id", f"#{self.pk}")

    def touch(self) -> None:
        """Notes activity, from which the time to live counts. The caller saves."""
        self.updated_at = timezone.now()
        if self.ttl_seconds:
            self.expires_at = self.updated_at + timedelta(seconds=self.ttl_seconds)

    def holds(self, seq_id: int) -> bool:
        """Whether that message is withheld whole for now."""
        return self.held_from is not None and self.held_from <= seq_id <= self.held_through

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def is_being_deleted(self) -> bool:
        return self.public_id.startswith(DELETED)

    @property
    def usable_assistant(self) -> Assistant | None:
        """None too once another's assistant is no longer shared."""
        return self.assistant if self.assistant and self.assistant.is_open_to(self.account_id) else None

    @property
    def chosen_strategy(self) -> str:
        return self.strategy or (self.usable_assistant.strategy if self.usable_assistant else Strategy.LAYERED)

    @property
    def chosen_parameters(self) -> dict[str, Any]:
        """Fields of the request for a reply."""
        assistant = self.usable_assistant
        effort = self.reasoning_effort or (assistant and assistant.reasoning_effort)
        return (assistant.parameters if assistant else {}) | ({"reasoning_effort": effort} if effort else {})

    @property
    def chosen_collections(self) -> list[int]:
        assistants = self.usable_assistant.collections if self.usable_assistant else ()
        return [*self.collections, *assistants, *(self.project.chosen_collections if self.project else ())]

    @property
    def model_name(self) -> str:
        return self.model or (self.usable_assistant.model if self.usable_assistant else "")
