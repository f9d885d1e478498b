"""Deleting uploads from storage, which may be down when their rows go."""

from django.core.files.storage import default_storage

from jobs.models import DiscardedFile
from jobs.registry import job, sweep
from runtime.database import writing


def discard(name: str | None) -> None:
    """Call it in the transaction that deletes the file's row."""
    if name:
        DiscardedFile.objects.create(name=name)
        delete_discarded.enqueue()


@job("sweep")
def delete_discarded() -> None:
    # In any order, so that one file which storage refuses cannot hold the others back for good.
    for discarded in DiscardedFile.objects.order_by("?"):
        default_storage.delete(discarded.name)
        with writing():
            discarded.delete()


@sweep(seconds=60)
def catch_up() -> None:
    delete_discarded()
