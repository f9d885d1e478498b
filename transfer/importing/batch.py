"""Gathers conversations into short transactions, each of which also saves the report."""

import logging
from dataclasses import dataclass

from django.db import DataError, IntegrityError, OperationalError

from conversations.actions.history import bulk_insert, tree_merge
from conversations.models import Scope
from runtime.errors import Refusal
from runtime.turn_priority import give_way
from transfer.importing.report import Report
from transfer.problems import Skipped

logger = logging.getLogger(__name__)

MOST_ENTRIES = 200
# MySQL's errors for a statement over its packet size, and for a failed CHECK.
_REFUSED_FOR_CONTENT = (1153, 4025)


@dataclass(slots=True)
class Arrival:
    scope: Scope
    merge: tree_merge.Merge
    warnings: set[str]
    continues: bool = False
    missing_files: int = 0


# None stands for an entry that has been dealt with, and only moves the position on.
Numbered = tuple[int, Arrival | Skipped | None]


class Batch:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._start()

    def _start(self) -> None:
        self._entries: list[Numbered] = []
        self._scope: Scope | None = None
        self._ids: set[str] = set()
        self._step_size: tuple[int, int] = tree_merge.step_size()
        self._room_for_messages: int = self._step_size[0]
        self._room_for_characters: int = self._step_size[1]

    def add(self, position: int, entry: Arrival | Skipped | None, progress: float) -> None:
        if isinstance(entry, Arrival):
            messages = entry.merge.tree.messages
            characters = sum(len(each.content) + len(each.reasoning) for each in messages)
            if (
                len(messages) > self._room_for_messages
                or characters > self._room_for_characters
                or entry.merge.tree.public_id in self._ids
                or self._scope not in (None, entry.scope)
            ):
                self.store()
            self._scope = entry.scope
            self._ids.add(entry.merge.tree.public_id)
            self._room_for_messages -= len(messages)
            self._room_for_characters -= characters
        self._entries.append((position, entry))
        self._progress = progress
        if len(self._entries) >= MOST_ENTRIES or min(self._room_for_messages, self._room_for_characters) <= 0:
            self.store()

    def store(self) -> None:
        if self._entries:
            self._store(self._entries)
        self._start()

    def _store(self, entries: list[Numbered]) -> None:
        """If the database refuses them, tries each alone, so that one bad conversation costs only itself."""
        try:
            while entries:
                entries = self._step(entries)
        except (DataError, IntegrityError, OperationalError, Refusal) as error:
            if isinstance(error, OperationalError) and error.args[0] not in _REFUSED_FOR_CONTENT:
                raise
            position, entry = entries[0]
            if len(entries) > 1:
                for each in entries:
                    self._store([each])
            elif isinstance(entry, Arrival):
                logger.warning("Import %s, entry %s: %s", self._report.record.pk, position, type(error).__name__)
                code = "id_taken" if isinstance(error, IntegrityError) else "not_stored"
                tree = entry.merge.tree
                self._step([(position, Skipped(code, tree.settings.get("title", ""), tree.public_id))])
            else:
                raise

    def _step(self, entries: list[Numbered]) -> list[Numbered]:
        """Returns what is left: only the last entry can be too long for one step."""
        arrivals = [(position, entry) for position, entry in entries if isinstance(entry, Arrival)]
        give_way()
        with self._report.committing() as record:
            merges = [arrival.merge for _position, arrival in arrivals]
            growths = bulk_insert.store_step(arrivals[0][1].scope, merges, self._step_size) if merges else []
            for (position, arrival), growth in zip(arrivals, growths, strict=True):
                self._report.count(position, growth, arrival.continues)
                if arrival.merge.is_done and growth.messages:
                    self._report.warn(arrival.merge.tree.public_id, arrival.warnings)
                    record.missing_files += arrival.missing_files
            for _position, entry in entries:
                if isinstance(entry, Skipped):
                    self._report.skip(entry)
            left: list[Numbered] = [each for each in arrivals if not each[1].merge.is_done]
            record.position = left[0][0] - 1 if left else entries[-1][0]
            record.progress = max(record.progress, self._progress)
        return left
