from django.db import models

from conversations.models import Scope


class IndexState(models.Model):
    """How far a scope's vectors have got, and when it last lost a message. Write it with the scope locked."""

    scope = models.OneToOneField(Scope, models.CASCADE, primary_key=True, related_name="index_state")
    deleted_at_clock = models.PositiveBigIntegerField(default=0)
    space = models.CharField(max_length=16, blank=True, help_text="The embedder and store that the rest is about.")
    next_clock = models.PositiveBigIntegerField(default=0)
    next_message = models.PositiveBigIntegerField(default=0, help_text="Among those stamped with `next_clock`.")
    error = models.CharField(max_length=40, blank=True, help_text="The code of what stopped the last try.")
    retry_at = models.DateTimeField(null=True)


def partition_of(scope_id: int) -> str:
    return f"scope-{scope_id}"


def hold_scope(scope_id: int) -> bool:
    """Locks the scope without advancing its clock, which would be news to the sweep. False if it has gone."""
    return bool(Scope.objects.select_for_update().filter(pk=scope_id).values_list("pk"))


def save_state(scope_id: int, **changes: object) -> None:
    if not IndexState.objects.filter(scope_id=scope_id).update(**changes):
        IndexState.objects.create(scope_id=scope_id, **changes)
