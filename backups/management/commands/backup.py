from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import Error
from django.utils import timezone

from backups import save
from runtime import preflight, versions


class Command(BaseCommand):
    help = "Saves the database, the uploads and a generated secret in one file. The site can keep running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("target", nargs="?", type=Path, default=Path(), help="A folder, or a new .zip file.")

    def handle(self, *args: Any, target: Path, **options: Any) -> None:
        if target.is_dir():
            target /= f"longthread-{timezone.now():%Y%m%d-%H%M%S}.zip"
        elif target.suffix.lower() != ".zip":
            raise CommandError(f"There is no folder {target}. Create it, or name a file that ends in .zip.")
        if target.exists():
            raise CommandError(f"{target} exists already. Name another file, or a folder.")
        preflight.reach_database()
        preflight.reach_bucket()
        if versions.of_the_database() != versions.of_this_code():
            raise CommandError(
                "This database is empty, or of another version. Check DATABASE_URL and LONGTHREAD_DATA_DIR, "
                "and back up with the version that serves it."
            )
        try:
            manifest = save.save(target)
        except (OSError, Error) as error:
            raise CommandError(f"No backup was made at {target}: {error}") from None
        for name in manifest.missing_files:
            self.stderr.write(f"The upload {name} is not in the storage. It may have been deleted just now.")
        self.stdout.write(f"Saved {target} ({manifest})")
