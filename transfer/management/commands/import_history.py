from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from accounts.principal import Principal
from conversations.access import ensure_scope
from runtime.database import writing
from transfer.formats.values import text
from transfer.importing.run import run_import
from transfer.management.accounts import add_account_arguments, named_account
from transfer.models import Import
from transfer.payloads import report_json


class Command(BaseCommand):
    help = "Imports exports from ChatGPT, Claude, DeepSeek, Open WebUI, LibreChat or Longthread, or lists of messages."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_account_arguments(parser)
        parser.add_argument("files", nargs="+", type=Path, metavar="file", help="A zip, JSON or JSON Lines.")
        parser.add_argument("--bring-back", action="store_true", help="Also imports chats that were deleted here.")

    def handle(self, *args: Any, username: str, end_user: str, files: list[Path], **options: Any) -> None:
        user = named_account(username, end_user)
        if missing := [str(path) for path in files if not path.is_file()]:
            raise CommandError(f"Not a file: {', '.join(missing)}")
        scope, failed = ensure_scope(Principal(user), end_user), 0
        for path in files:
            try:
                file = path.open("rb")
            except OSError as error:
                raise CommandError(f"Cannot read {path}: {error.strerror}") from None
            with writing():
                record = Import.objects.create(
                    scope=scope, name=text(path.name), size=path.stat().st_size, brings_back=options["bring_back"]
                )
            run_import(record.pk, file)
            if not (ended := Import.objects.filter(pk=record.pk).first()):
                raise CommandError("The import was stopped from the page or the API.")
            self._show(report_json(ended))
            failed += bool(ended.error)
        if failed:
            raise CommandError(f"{failed} of {len(files)} files could not be imported.")

    def _show(self, report: dict[str, Any]) -> None:
        counts = {
            "conversations imported": report["imported"],
            "messages": report["messages"],
            **report["restored"],
            "already here": report["unchanged"],
            "skipped": report["skipped_count"],
        }
        summary = ", ".join(f"{name} {number:,}" for name, number in counts.items())
        self.stdout.write(f"{report['name']}: {report['error']['message'] if report['error'] else summary}")
        for each in report["skipped"]:
            # As a literal, so that a title cannot send control codes to the terminal.
            self.stdout.write(f"  skipped {each['title']!r} at {each['place']!r}: {each['reason']}")
        for each in report["warnings"]:
            self.stdout.write(f"  check {each['conversation']}: {each['reason']}")
