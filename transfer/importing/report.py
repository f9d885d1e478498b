"""Keeping an import's report, so that it never claims more than was stored."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from django.utils import timezone

from conversations.actions.history.bulk_insert import Growth
from runtime.database import writing
from transfer import limits
from transfer.models import Import
from transfer.problems import Skipped

_SAVED = (
    *("status", "error", "progress", "position", "imported", "counted_through", "unchanged", "messages"),
    *("restored", "missing_files", "deleted", "skipped_count", "skipped", "warnings"),
)


class Stopped(Exception):
    """The import was deleted, or another run has taken it over."""


class Report:
    def __init__(self, record: Import) -> None:
        self.record = record

    @contextmanager
    def committing(self) -> Iterator[Import]:
        """A transaction that also saves the report. If it fails, the report is as it was."""
        record = self.record
        before = {name: copy.copy(getattr(record, name)) for name in _SAVED}
        try:
            with writing():
                yield record
                changes = {name: value for name in _SAVED if (value := getattr(record, name)) != before[name]}
                current = Import.objects.filter(pk=record.pk, run=record.run)
                if not current.update(**changes, stalls=0, updated_at=timezone.now()):
                    raise Stopped
        except BaseException:
            vars(record).update(before)
            raise

    def skip(self, skipped: Skipped) -> None:
        self.record.skipped_count += 1
        self.record.deleted += skipped.code == "deleted"
        if len(self.record.skipped) < limits.MAX_NAMED_IN_REPORT:
            self.record.skipped.append({name: value[:200] for name, value in asdict(skipped).items()})

    def warn(self, public_id: str, codes: Iterable[str]) -> None:
        room = limits.MAX_NAMED_IN_REPORT - len(self.record.warnings)
        self.record.warnings += [{"code": code, "conversation": public_id} for code in sorted(codes)][:room]

    def count(self, position: int, growth: Growth, continues: bool) -> None:
        """A conversation counts once, however many steps it takes."""
        record = self.record
        record.messages += growth.messages
        if position > record.counted_through and not continues:
            record.counted_through = position
            if growth.is_new or growth.messages:
                record.imported += 1
            else:
                record.unchanged += 1

    def count_restored(self, kind: str, number: int) -> None:
        if number:
            self.record.restored[kind] = self.record.restored.get(kind, 0) + number
