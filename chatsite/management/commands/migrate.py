from typing import Any

from django.core.management.commands import migrate
from django.db import connection

from backups import tables
from runtime import versions


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        versions.refuse_newer_database()
        # SQLite alters a table by copying it, and the copy would give the ids of deleted rows out again.
        is_altered = connection.vendor == "sqlite" and versions.of_the_database()
        self.highest_ids = tables.highest_ids() if is_altered else {}
        super().handle(*args, **options)

    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        if action == "apply_success" and self.highest_ids:
            tables.reserve_ids(self.highest_ids)
        super().migration_progress_callback(action, migration, fake)
