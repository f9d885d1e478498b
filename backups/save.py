"""Making a backup while the site runs."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.core.files.storage import default_storage
from django.utils import timezone

from backups import archive, tables
from backups.archive import Manifest
from runtime import versions


def save(target: Path) -> Manifest:
    with whole_or_nothing(target) as stream, ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as backup:
        with tables.snapshot():
            manifest = Manifest(
                archive.FORMAT,
                timezone.now().isoformat(timespec="seconds"),
                sorted(versions.of_this_code()),
                archive.secret_fingerprint(),
                tables.highest_ids(),
            )
            for name, table in tables.all_tables().items():
                manifest.columns[name], manifest.rows[name] = tables.columns(table), 0
                with backup.open(archive.entry_of(name), "w", force_zip64=True) as entry:
                    for line in tables.dump(table):
                        entry.write(line)
                        manifest.rows[name] += 1
            names = tables.file_names()
        for name in sorted(names):
            (manifest.files if _copy_upload(backup, name) else manifest.missing_files).append(name)
        if archive.secret_is_generated():
            backup.writestr(archive.SECRET, settings.SECRET_KEY)
        backup.writestr(archive.MANIFEST, json.dumps(asdict(manifest), indent=1))
    return manifest


@contextmanager
def whole_or_nothing(target: Path) -> Iterator[IO[bytes]]:
    """The file appears only when it is complete and on the disk, and only its owner can read it."""
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(descriptor, "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(descriptor)
        Path(draft).replace(target)
    finally:
        Path(draft).unlink(missing_ok=True)


def _copy_upload(backup: ZipFile, name: str) -> bool:
    try:
        upload = default_storage.open(name)
    except FileNotFoundError:
        return False
    with upload, backup.open(archive.UPLOADS + name, "w", force_zip64=True) as entry:
        shutil.copyfileobj(upload, entry)
    return True
