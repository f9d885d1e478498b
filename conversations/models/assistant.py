from functools import cached_property

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from accounts.models.grants import Grant, Shareable
from runtime.prepared import Prepared

MOST_TURNS = 50


class Strategy(models.TextChoices):
    LAYERED = "layered", _("Layered: summary, important messages and recent turns")
    SUMMARY = "summary", _("Summary and recent turns")
    TRUNCATE = "truncate", _("Recent turns only")


class Effort(models.TextChoices):
    NONE = "none", _("No thinking")
    LOW = "low", _("Low")
    MEDIUM = "medium", _("Medium")
    HIGH = "high", _("High")


def effort_field() -> "models.CharField[str | None, str | None]":
    """Null leaves it to the assistant, and then to the model."""
    return models.CharField(_("reasoning effort"), max_length=10, choices=Effort, null=True, blank=True)


def window_turns_field() -> "models.PositiveSmallIntegerField[int | None, int | None]":
    return models.PositiveSmallIntegerField(
        _("recent turns to keep"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MOST_TURNS)],
        help_text=_("For the summary and truncate strategies."),
    )


class Assistant(Shareable):
    owner = models.ForeignKey(User, models.CASCADE, related_name="assistants", verbose_name=_("owner"))
    name = models.CharField(_("name"), max_length=100)
    instructions = models.TextField(_("instructions"), blank=True, max_length=32_000)
    model = models.CharField(_("model"), max_length=200, blank=True)
    parameters = models.JSONField(_("parameters"), default=dict, blank=True)
    reasoning_effort = effort_field()
    strategy = models.CharField(_("memory strategy"), max_length=10, choices=Strategy, default=Strategy.LAYERED)
    window_turns = window_turns_field()
    collections = models.JSONField(_("collections"), default=list, blank=True)
    tools = models.JSONField(
        _("tools"), null=True, blank=True, help_text=_('Its chats begin with these, such as ["memory", "web"].')
    )
    rewrite_queries = models.BooleanField(_("rewrite follow-up questions"), default=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)

    class Meta:
        verbose_name = _("assistant")
        verbose_name_plural = _("assistants")

    def __str__(self) -> str:
        return self.name

    def is_open_to(self, account_id: int) -> bool:
        """Asks the database once for each instance, which lasts for one request or reply."""
        if account_id not in self._open_to:
            self._open_to[account_id] = self.owner_id == account_id or bool(_usable.first(self.pk, account_id))
        return self._open_to[account_id]

    @cached_property
    def _open_to(self) -> dict[int, bool]:
        return {}


class AssistantGrant(Grant):
    target = models.ForeignKey(Assistant, models.CASCADE, related_name="grants")


@Prepared
def _usable(assistant_id: int, account_id: int) -> "models.QuerySet[Assistant, int]":
    return Assistant.objects.usable_by(account_id).filter(pk=assistant_id).values_list("pk", flat=True)
