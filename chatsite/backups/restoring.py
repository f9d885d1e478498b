"""Putting a backup in place of what a site holds, all of it or none."""

import json
import zlib
from contextlib import ExitStack
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.cache import cache
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import DatabaseError, connection, transaction

from accounts.models import AuditEvent
from chatsite.backups import archive, tables
from chatsite.backups.archive import Manifest
from chatsite.backups.restarting import RESTORED
from chatsite.backups.saving import whole_or_nothing
from runtime.database import scrub_after_commit, writing


def examine(source: Path) -> Manifest:
    """Reads the whole file, and does not touch the site."""
    try:
        with ZipFile(source) as backup:
            manifest = _read_manifest(backup)
            _check_version(manifest)
            if damaged := backup.testzip():
                raise CommandError(f"The backup is damaged at {damaged}. Nothing was changed.")
            for name in manifest.rows:
                backup.getinfo(archive.entry_of(name))
            for name in manifest.files:
                backup.getinfo(archive.UPLOADS + name)
    # A changed bit can also read as encryption or an unknown compression, for which zipfile raises RuntimeError.
    except (BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError):
        raise CommandError(f"{source} is not a backup, or is damaged or cut short. Nothing was changed.") from None
    return manifest


def _read_manifest(backup: ZipFile) -> Manifest:
    if archive.MANIFEST in backup.namelist():
        fields = json.loads(backup.read(archive.MANIFEST))
        if isinstance(fields, dict) and fields.get("format") == archive.FORMAT:
            return Manifest(**fields)
    raise CommandError("This zip was not made by `longthread backup`. An account's export goes in through Import.")


def restore(backup: ZipFile, manifest: Manifest, with_new_secret: bool) -> None:
    secret = None if with_new_secret else _secret_to_adopt(backup, manifest)
    # Uploads have random names and never change, so until the rows are in these are only spare files.
    for name in manifest.files:
        _copy_upload(backup, name)
    replaced_files = tables.file_names()
    tables.reserve_ids(manifest.highest_ids)
    with ExitStack() as undo, connection.constraint_checks_disabled(), writing():
        _replace_rows(backup, manifest)
        AuditEvent.objects.create(action=RESTORED, target=f"backup of {manifest.created_at}")
        # Before the commit, which makes running servers start again and read it.
        if secret:
            _write_secret(secret)
            undo.callback(_write_secret, settings.SECRET_KEY.encode())
        transaction.on_commit(undo.pop_all)
        scrub_after_commit()
    if settings.REDIS_URL:
        cache.delete_pattern("*", itersize=10_000)  # type: ignore[attr-defined]
    for name in replaced_files - tables.file_names():
        default_storage.delete(name)


def _check_version(manifest: Manifest) -> None:
    if differing := set(manifest.migrations) ^ set(tables.known_migrations()):
        raise CommandError(
            f"The backup is of another version of Longthread (it differs in {min(differing)}). "
            "Restore it into an empty database with the version that made it, then upgrade."
        )


def _secret_to_adopt(backup: ZipFile, manifest: Manifest) -> bytes | None:
    if manifest.secret_fingerprint == archive.secret_fingerprint():
        return None
    is_inside = archive.SECRET in backup.namelist()
    if is_inside and archive.secret_is_generated():
        return backup.read(archive.SECRET)
    where = f"what `unzip -p {backup.filename} {archive.SECRET}` prints" if is_inside else "the one that site had"
    raise CommandError(
        f"The backup was made under another secret. Set LONGTHREAD_SECRET_KEY to {where}. "
        "Or pass --new-secret, which ends all logins and API keys and loses the stored provider keys."
    )


def _write_secret(secret: bytes) -> None:
    with whole_or_nothing(settings.DATA_DIR / archive.SECRET) as stream:
        stream.write(secret)


def _copy_upload(backup: ZipFile, name: str) -> None:
    size = backup.getinfo(archive.UPLOADS + name).file_size
    if default_storage.exists(name):
        if default_storage.size(name) == size:
            return
        default_storage.delete(name)
    with backup.open(archive.UPLOADS + name) as entry:
        default_storage.save(name, File(entry))


def _replace_rows(backup: ZipFile, manifest: Manifest) -> None:
    every = tables.all_tables()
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
