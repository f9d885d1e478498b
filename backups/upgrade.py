"""Turning an older version's backup into one of this version: load it as it was, migrate it, and save it again.

That happens in a process of its own, on a scratch site. So the migrations that upgrade a site also upgrade its backups,
and one that fails has touched nothing.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

import django
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from backups import archive, load, save, tables
from runtime.database import writing

SERVERS = ("DATABASE_URL", "REDIS_URL", "CELERY_BROKER_URL", "MILVUS_URI", "LONGTHREAD_STORAGE_URL")


@contextmanager
def upgraded(source: Path, secret: str) -> Iterator[Path]:
    # In the data folder, since the system's temporary one is often small, or in memory.
    with tempfile.TemporaryDirectory(dir=settings.DATA_DIR, prefix="restoring-") as folder:
        target = Path(folder) / "upgraded.zip"
        scratch = dict.fromkeys(SERVERS, "") | {"LONGTHREAD_DATA_DIR": folder, "LONGTHREAD_SECRET_KEY": secret}
        code = {"PYTHONPATH": os.pathsep.join(sys.path), "DJANGO_SETTINGS_MODULE": "chatsite.settings"}
        environment = {**os.environ, **scratch, **code}
        command: list[str | Path] = [sys.executable, "-m", __name__, source.resolve(), target]
        done = subprocess.run(command, env=environment, cwd=folder, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            raise CommandError(f"The backup could not be upgraded, and the site is as it was.\n{done.stderr.strip()}")
        yield target


def _upgrade(source: Path, target: Path) -> None:
    with ZipFile(source) as backup:
        manifest = archive.Manifest(**json.loads(backup.read(archive.MANIFEST)))
        executor = MigrationExecutor(connection)
        # Each app's last alone, since an earlier one would be taken as a wish to go back to it.
        reached = dict(key for key in sorted(executor.loader.graph.nodes) if ".".join(key) in manifest.migrations)
        then = executor.migrate(list(reached.items()))
        load.copy_uploads(backup, manifest)
        tables.reserve_ids(manifest.highest_ids)
        with connection.constraint_checks_disabled(), writing():
            load.replace_rows(backup, manifest, tables.all_tables(then.apps))
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    save.save(target)


if __name__ == "__main__":
    django.setup()
    try:
        _upgrade(*map(Path, sys.argv[1:]))
    except (CommandError, OSError) as error:
        sys.exit(str(error))
