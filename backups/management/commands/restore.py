from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import Error

from accounts.models import User
from backups import restore
from backups.sign_ins import Outcome
from runtime import preflight


class Command(BaseCommand):
    help = "Puts a backup into the configured database and storage, which may be of another kind than it came from."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", type=Path, help="A file made by `longthread backup`.")
        parser.add_argument("--replace", action="store_true", help="Discard all that the site holds now.")
        parser.add_argument("--new-secret", action="store_true", help="Keep this site's secret, not the backup's.")
        parser.add_argument(
            "--keep-credentials",
            action="store_true",
            help="For a move: passwords, rights, logins, keys, invites and links are as the backup has them.",
        )

    def handle(self, *, source: Path, replace: bool, new_secret: bool, keep_credentials: bool, **options: Any) -> None:
        try:
            manifest = restore.examine(source)
            preflight.prepare(self)
            if User.objects.exists() and not replace:
                raise CommandError("This site has accounts. To discard them and all their data, pass --replace.")
            outcome = restore.restore(source, manifest, new_secret, keep_credentials)
        except (OSError, Error) as error:
            raise CommandError(f"Cannot restore {source}: {error}") from None
        self.stdout.write(f"Restored the site as it was at {manifest.created_at} ({manifest})")
        if keep_credentials:
            self.stdout.write("Passwords, second factors, rights, logins, keys and links are as they were then.")
        else:
            self.stdout.write(
                "Everyone is signed out, and API keys are off until their owners turn them on in Settings. "
                "Shared chats have new links."
            )
            self._report(outcome)
        if not User.objects.filter(is_superuser=True, is_active=True).exists():
            self.stdout.write("No administrator can sign in. Run `longthread createsuperuser` to make one.")
        if settings.MILVUS_URI:
            self.stdout.write("A backup does not hold what is in Milvus. Run `longthread reindex --all` to fill it.")

    def _report(self, outcome: Outcome | None) -> None:
        if outcome is None:
            self.stdout.write(
                "This site had none of the backup's accounts, so nothing newer is known about them. "
                "Old passwords, second factors and staff rights work again, and anyone who was deactivated or "
                "deleted after the backup can sign in. Make those changes again."
            )
            return
        if outcome.is_backup_newer:
            self.stdout.write(
                "The backup is newer than what this site was restored or copied from, so passwords, second factors, "
                "active flags and rights are as the backup has them. Make any later changes to them again."
            )
        else:
            self.stdout.write(
                "This site is newer than the backup. Accounts that keep their present password, second factor, "
                f"active flag and staff rights: {outcome.kept:,}"
            )
        if outcome.deleted:
            self.stdout.write(f"Deleted since the backup, and now back but deactivated: {', '.join(outcome.deleted)}")
        if outcome.discarded:
            self.stdout.write(f"Not in the backup, and now gone: {', '.join(outcome.discarded)}")
