import secrets

from django.db import models
from django.utils import timezone

from conversations.models.assistant import Assistant
from conversations.models.scope import Scope
from runtime.fields import ExactCharField

# The side of every chat and fact that is not in an isolated project.
GENERAL = 0


def new_key() -> str:
    return secrets.token_hex(12)


class Project(models.Model):
    """Conversations with common instructions and files and, if it is isolated, a memory of their own."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="projects", db_index=False)
    key = ExactCharField(max_length=128, default=new_key, help_text="Names it in exports and imports.")
    name = models.CharField(max_length=100)
    instructions = models.TextField(blank=True, max_length=32_000)
    isolated = models.BooleanField(default=True)
    model = models.CharField(max_length=200, blank=True)
    assistant = models.ForeignKey(Assistant, models.SET_NULL, null=True, blank=True, related_name="+")
    collections = models.JSONField(default=list, blank=True)
    own_collection = models.PositiveBigIntegerField(null=True, editable=False, help_text="Holds its files.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "key"], name="one_project_per_key")]

    def __str__(self) -> str:
        return f"#{self.pk}"

    @property
    def chosen_collections(self) -> list[int]:
        return [*self.collections, *filter(None, [self.own_collection])]


def side_of(project: Project | None) -> int:
    """Two things can draw on each other only if they are on the same side."""
    return project.pk if project and project.isolated else GENERAL
