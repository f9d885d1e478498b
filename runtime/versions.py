"""A version of the stored data is the set of migrations that it has been through."""

from django.core.management import CommandError
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder


def of_this_code() -> set[str]:
    return set(map(".".join, MigrationLoader(None).disk_migrations))


def of_the_database() -> set[str]:
    return set(map(".".join, MigrationRecorder(connection).applied_migrations()))


def refuse_newer_database() -> None:
    """This code would leave the newer columns stale, and would miss the newer tables when it deletes."""
    if unknown := of_the_database() - of_this_code():
        raise CommandError(
            f"The database {connection.settings_dict['NAME']} has been upgraded by a newer version of Longthread "
            f"(it has {min(unknown)}), and this version would damage it. Install the newer version again. "
            "To go back, restore a backup from before the upgrade into an empty database or data folder."
        )
