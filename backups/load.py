"""Copying a backup's uploads and rows into the configured stores."""

from zipfile import ZipFile

from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import DatabaseError, connection

from backups import archive, tables
from backups.archive import Manifest


def copy_uploads(backup: ZipFile, manifest: Manifest) -> None:
    for name in manifest.files:
        if default_storage.exists(name):
            if default_storage.size(name) == backup.getinfo(archive.UPLOADS + name).file_size:
                continue
            default_storage.delete(name)
        with backup.open(archive.UPLOADS + name) as entry:
            default_storage.save(name, File(entry))


def replace_rows(backup: ZipFile, manifest: Manifest, every: dict[str, tables.Table]) -> None:
    with connection.cursor() as cursor:
        for name in every:
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(name)}")
    for name, table in every.items():
        try:
            with backup.open(archive.entry_of(name)) as lines:
                count = tables.load(table, manifest.columns[name], lines)
        except DatabaseError as error:
            raise CommandError(f"The database refused a row of {name}: {error}. Nothing was changed.") from None
        if count != manifest.rows[name]:
            raise CommandError(
                f"The backup has {count} of the {manifest.rows[name]} rows of {name}. Nothing was changed."
            )
    # This also catches what a running server has written into a table between its emptying and now.
    connection.check_constraints(list(every))
