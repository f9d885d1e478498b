"""One run of an import, from where the last one stopped to the end of the file."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, TypeVar

from django.db.models import F
from django.utils import timezone
from rest_framework.exceptions import ValidationError

from conversations import events
from conversations.actions import projects
from conversations.models import Scope, ScopeKind
from runtime.database import writing
from runtime.turn_priority import give_way
from transfer import layout
from transfer.chats import Chat
from transfer.formats.longthread import check_version
from transfer.formats.values import text
from transfer.importing import account_data, documents
from transfer.importing.account_data import Record
from transfer.importing.batch import Arrival, Batch
from transfer.importing.destination import Destination
from transfer.importing.projects import restore_from_claude
from transfer.importing.report import Report, Stopped
from transfer.models import ACTIVE, Import, Status
from transfer.problems import Skipped, Unreadable
from transfer.readers.entries import read_chats, read_records
from transfer.readers.upload import Upload

# A file that brings the server down must not do so for ever.
MOST_STALLS = 4
FACT_CHARACTERS_AT_ONCE = 16_000_000

T = TypeVar("T")


def run_import(import_id: int, file: IO[bytes] | None = None) -> None:
    """Reads `file`, or else the import's own."""
    chosen = Import.objects.filter(pk=import_id, status__in=ACTIVE)
    with writing():
        chosen.update(status=Status.RUNNING, run=F("run") + 1, stalls=F("stalls") + 1, updated_at=timezone.now())
        record = chosen.select_related("scope__account").first()
    if record is None:
        return
    report = Report(record)
    with suppress(Stopped):
        try:
            if record.stalls > MOST_STALLS:
                raise Unreadable("interrupted")
            with file or record.file.open("rb") as opened:
                _Run(report, upload := Upload(opened)).go()
        except Unreadable as problem:
            _finish(report, problem.code)
        else:
            _finish(report, "" if upload.manifest and not record.skipped_count else _cause_of_failure(record))


def _finish(report: Report, error: str) -> None:
    with report.committing() as record:
        record.status, record.error, record.progress = Status.FAILED if error else Status.DONE, error, 1
        if record.imported:
            events.announce_list_reset(record.scope)
    record.discard_file()


def _cause_of_failure(record: Import) -> str:
    if record.imported or record.unchanged or record.restored or record.deleted:
        return ""
    codes = {each["code"] for each in record.skipped} - {"gave_up"}
    if codes <= {"unrecognised"}:
        return "no_conversations"
    return codes.pop() if record.skipped_count == 1 else "nothing_imported"


class _Run:
    """Every entry has a position. After a restart the earlier ones are read again, but not reported again."""

    def __init__(self, report: Report, upload: Upload) -> None:
        self.report, self.upload = report, upload
        self.here, self.batch = Destination(report.record.scope, upload, report.record.brings_back), Batch(report)
        self.position, self.resume_after = 0, report.record.position

    def go(self) -> None:
        if self.upload.manifest:
            self._read_manifest()
            if self.here.home.kind == ScopeKind.OWN:
                self._restore(layout.COLLECTIONS, partial(account_data.restore_collection, self.here))
                self._restore(layout.ASSISTANTS, partial(account_data.restore_assistant, self.here))
                self._restore(layout.PROMPTS, partial(account_data.restore_prompt, self.here))
            self._restore(layout.PROJECTS, partial(account_data.restore_project, self.here))
        for name in self.upload.project_files:
            self._restore(name, partial(restore_from_claude, self.here.home, self._skip_file), layout.PROJECTS)
        self._store_conversations()
        if self.upload.manifest:
            self._restore(layout.DOCUMENTS, partial(documents.restore_document, self.here))
            self._restore(layout.PASSAGES, documents.CitedPassages(self.here).restore)
            self._restore_facts()
            self._restore(layout.CITATIONS, account_data.Citations(self.here).restore)
            if self.here.home.kind == ScopeKind.OWN:
                self._restore(layout.SHARES, partial(account_data.restore_share, self.here))
            self._draw_boundaries()

    def _draw_boundaries(self) -> None:
        """Replies that were given something from across a boundary are known only once their citations are in."""
        scopes = self.here.account.scopes.filter(has_projects=True)
        for scope in scopes if self.here.home.kind == ScopeKind.OWN else scopes.filter(pk=self.here.home.pk):
            projects.redraw(scope)

    def _store_conversations(self) -> None:
        for entry in read_chats(self.upload):
            if isinstance(entry, Skipped):
                self._add(entry)
                continue
            try:
                if self.position >= self.resume_after:
                    self._add(self.here.arrival(entry))
                else:
                    if entry.native:
                        self.here.place(entry)
                    self._add(None)
            except Unreadable as problem:
                self._add(Skipped(problem.code, entry.title, entry.key))
            else:
                self._attach_documents(entry)
        self.batch.store()

    def _attach_documents(self, chat: Chat) -> None:
        if not (files := self.here.documents_of(chat)):
            return
        self.batch.store()
        scope, public_id = self.here.place(chat)
        conversation = scope.conversations.filter(public_id=public_id).first()
        for file in files:
            try:
                self._count(layout.DOCUMENTS, bool(conversation and documents.attach(self.here, conversation, file)))
                self._add(None)
            except Unreadable as problem:
                self._add(Skipped(problem.code, file.name, chat.title))

    def _add(self, entry: Arrival | Skipped | None) -> None:
        self.position += 1
        if self.position > self.resume_after:
            self.batch.add(self.position, entry, self.upload.progress)
        give_way()

    def _read_manifest(self) -> None:
        manifest = next(read_records(self.upload, layout.MANIFEST), (Unreadable("malformed"), 0))[0]
        if isinstance(manifest, Unreadable):
            raise manifest
        check_version(manifest)
        if self.here.home.kind == ScopeKind.OWN:
            self._attempt(layout.MANIFEST, manifest, partial(account_data.restore_profile, self.here))

    def _restore(self, name: str, restore: Callable[[Record], bool | None], counted_as: str = "") -> None:
        for number, (raw, _length) in enumerate(read_records(self.upload, name), 1):
            if self._attempt(f"{name} #{number}", raw, restore):
                self._count(counted_as or name, 1)
        self.batch.store()

    def _restore_facts(self) -> None:
        """A scope's facts go in together, since they refer to each other."""
        records: list[Record] = []
        scope, held = None, 0
        for number, (raw, length) in enumerate(read_records(self.upload, layout.FACTS), 1):
            its_scope = self._attempt(f"{layout.FACTS} #{number}", raw, partial(account_data.scope_of_fact, self.here))
            if its_scope and isinstance(raw, dict):
                if its_scope != scope or held > FACT_CHARACTERS_AT_ONCE:
                    self._store_facts(scope, records)
                    scope, records, held = its_scope, [], 0
                records.append(raw)
                held += length + 200
        self._store_facts(scope, records)
        self.batch.store()

    def _store_facts(self, scope: Scope | None, records: list[Record]) -> None:
        if scope:
            added, unreadable = account_data.restore_facts(scope, records)
            self._count(layout.FACTS, added)
            for _each in range(unreadable):
                self._add(Skipped("malformed", place=layout.FACTS))

    def _attempt(self, place: str, raw: Record | Unreadable, restore: Callable[[Record], T]) -> T | None:
        try:
            if isinstance(raw, Unreadable):
                raise raw
            result = restore(raw)
        except (Unreadable, ValidationError) as problem:
            code = problem.code if isinstance(problem, Unreadable) else "malformed"
            self._add(Skipped(code, text(raw.get("name")) if isinstance(raw, dict) else "", place))
            return None
        self._add(None)
        return result

    def _skip_file(self, name: str) -> None:
        with self.report.committing():
            self.report.skip(Skipped("document_refused", name))

    def _count(self, name: str, number: int) -> None:
        with self.report.committing():
            self.report.count_restored(name.removesuffix(".jsonl"), number)
