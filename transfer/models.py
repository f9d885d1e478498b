import uuid
from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone

from conversations.models import Scope
from jobs import files
from runtime.database import writing
from runtime.fields import ReadableJSON


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


ACTIVE = (Status.QUEUED, Status.RUNNING)


def random_path(_record: "Import", _name: str) -> str:
    return f"imports/{uuid.uuid4().hex}"


class Import(models.Model):
    """A file to import, and the report on it. The counts commit together with what they count."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="imports")
    name = models.CharField(max_length=255)
    file = models.FileField(upload_to=random_path, help_text="Empty once it has ended, and while a command reads it.")
    size = models.PositiveBigIntegerField()
    status = models.CharField(max_length=8, choices=Status, default=Status.QUEUED, db_index=True)
    error = models.CharField(max_length=30, blank=True)
    progress = models.FloatField(default=0)
    position = models.PositiveIntegerField(default=0, help_text="Entries dealt with; a restart goes on from here.")
    run = models.PositiveIntegerField(default=0, help_text="Rises with each start, which stops any earlier run.")
    stalls = models.PositiveSmallIntegerField(default=0, help_text="Starts since anything was last stored.")
    imported = models.PositiveIntegerField(default=0)
    counted_through = models.PositiveIntegerField(default=0, help_text="The last entry that is in `imported`.")
    unchanged = models.PositiveIntegerField(default=0)
    messages = models.PositiveBigIntegerField(default=0)
    restored = models.JSONField(default=dict)
    missing_files = models.PositiveIntegerField(default=0)
    deleted = models.PositiveIntegerField(default=0, help_text="Skipped, since the user had deleted them here.")
    brings_back = models.BooleanField(default=False, help_text="It does not skip those.")
    skipped_count = models.PositiveIntegerField(default=0)
    skipped = models.JSONField(default=list, encoder=ReadableJSON)
    warnings = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    def discard_file(self) -> None:
        if self.file:
            self.file.delete(save=False)
            with writing():
                Import.objects.filter(pk=self.pk).update(file="")


@receiver(post_delete, sender=Import)
def _discard_file(instance: Import, **kwargs: Any) -> None:
    files.discard(instance.file.name)
