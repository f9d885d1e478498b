from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from runtime.fields import ExactCharField


class ScopeKind(models.TextChoices):
    OWN = "own", _("the account's own")
    END_USER = "end_user", _("an end user's")
    UNNAMED = "unnamed", _("an integration's, with no end user")


class Scope(models.Model):
    """Whose memory it is. Every write to a scope's data first advances its clock, which locks the row."""

    account = models.ForeignKey(User, models.CASCADE, related_name="scopes", db_index=False, verbose_name=_("user"))
    kind = models.CharField(_("kind"), max_length=10, choices=ScopeKind)
    end_user = ExactCharField(_("end user"), max_length=128, blank=True)
    clock = models.PositiveBigIntegerField(default=0, editable=False)
    # Here, because a turn has read this row already.
    facts_version = models.CharField(
        max_length=16, blank=True, editable=False, help_text="New after every change to a fact; empty before the first."
    )
    has_projects = models.BooleanField(default=False, editable=False, help_text="It has, or once had, a project.")

    class Meta:
        verbose_name = _("end user")
        verbose_name_plural = _("end users")
        constraints = [models.UniqueConstraint(fields=["account", "kind", "end_user"], name="one_scope_per_end_user")]

    def __str__(self) -> str:
        return self.end_user or self.get_kind_display()

    @property
    def shares_memory(self) -> bool:
        """Conversations for which an integration named no end user may each be a different person's."""
        return self.kind != ScopeKind.UNNAMED
