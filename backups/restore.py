"""Putting a backup in place of what a site holds, all of it or none."""

import json
import zlib
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.cache import cache
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import connection, transaction

from accounts.credentials import end_credentials
from accounts.models import AuditEvent
from backups import archive, load, tables
from backups.archive import Manifest
from backups.restart import RESTORED
from backups.save import whole_or_nothing
from backups.sign_ins import BACKUP_OF, Outcome, SignIns
from backups.upgrade import upgraded
from conversations.actions.share_links import replace_every_link
from runtime import versions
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


def restore(source: Path, manifest: Manifest, with_new_secret: bool, keep_credentials: bool) -> Outcome | None:
    """Returns what became of the site's accounts, or None if all are as the backup has them."""
    secret = None if with_new_secret else _secret_to_adopt(source, manifest)
    is_older = set(manifest.migrations) != versions.of_this_code()
    current = upgraded(source, secret or settings.SECRET_KEY) if is_older else nullcontext(source)
    with current as file, ZipFile(file) as backup:
        manifest = replace(_read_manifest(backup), created_at=manifest.created_at)
        return _replace_site(backup, manifest, secret, keep_credentials)


def _replace_site(backup: ZipFile, manifest: Manifest, secret: str | None, keep_credentials: bool) -> Outcome | None:
    # Uploads have random names and never change, so until the rows are in these are only spare files.
    load.copy_uploads(backup, manifest)
    replaced_files = tables.file_names()
    tables.reserve_ids(manifest.highest_ids)
    with ExitStack() as undo, connection.constraint_checks_disabled(), writing():
        present = None if keep_credentials else SignIns()
        load.replace_rows(backup, manifest, tables.all_tables())
        outcome = present.put_back(manifest.created_at, secret) if present else None
        if not keep_credentials:  # Any of them may have been revoked since.
            end_credentials(None, "switch off")
            replace_every_link()
        AuditEvent.objects.create(action=RESTORED, target=BACKUP_OF + manifest.created_at)
        # Before the commit, which makes running servers start again and read it.
        if secret:
            _write_secret(secret)
            undo.callback(_write_secret, settings.SECRET_KEY)
        transaction.on_commit(undo.pop_all)
        scrub_after_commit()
    if settings.REDIS_URL:
        cache.delete_pattern("*", itersize=10_000)  # type: ignore[attr-defined]
    for name in replaced_files - tables.file_names():
        default_storage.delete(name)
    return outcome


def _check_version(manifest: Manifest) -> None:
    if unknown := set(manifest.migrations) - versions.of_this_code():
        raise CommandError(
            f"The backup was made by a newer version of Longthread (it has {min(unknown)}). Upgrade, then restore it."
        )


def _secret_to_adopt(source: Path, manifest: Manifest) -> str | None:
    if manifest.secret_fingerprint == archive.secret_fingerprint():
        return None
    with ZipFile(source) as backup:
        is_inside = archive.SECRET in backup.namelist()
        if is_inside and archive.secret_is_generated():
            return backup.read(archive.SECRET).decode()
    where = f"what `unzip -p {source} {archive.SECRET}` prints" if is_inside else "the one that site had"
    raise CommandError(
        f"The backup was made under another secret. Set LONGTHREAD_SECRET_KEY to {where}. "
        "Or pass --new-secret, which ends all logins and API keys and loses stored provider keys and authenticators."
    )


def _write_secret(secret: str) -> None:
    with whole_or_nothing(settings.DATA_DIR / archive.SECRET) as stream:
        stream.write(secret.encode())
