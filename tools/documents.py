"""`search_documents` and `read_document`."""

import threading
from collections.abc import Iterable, Sequence

from django.db.models import Q, QuerySet
from rest_framework import serializers

from conversations.context.text import one_line
from conversations.toolbox import Caller, Json, Result, ToolError
from knowledge.models import IN_USE, SEARCHABLE, Collection, Document, Passage
from knowledge.search import search
from knowledge.source import DEADLINE_SECONDS
from tools.base import Arguments, BuiltIn

DOCUMENT = "document"
SEARCH_TOKENS = 4000
MOST_HITS = 15
NOTE_TOKENS = 60
MOST_LISTED = 30
# No passage is so short that a result could hold more.
MOST_PASSAGES = 600

_numbering = threading.Lock()


class SearchDocuments(BuiltIn):
    name = "search_documents"
    is_foreign = only_reads = True

    def run_on_thread(self, caller: Caller, arguments: Json) -> Result:
        documents = list(_documents(caller).order_by("pk").values_list("pk", "collection", "name"))
        if not documents:
            return Result("There are no documents here.")
        ids, collections, _names = zip(*documents, strict=True)
        hits = search(collections, arguments["query"], "", MOST_HITS, DEADLINE_SECONDS, ids)
        if quoted := _fitting(caller, hits, min(SEARCH_TOKENS, caller.room)):
            return Result(quoted=quoted)
        listed = [{"kind": DOCUMENT, "id": pk, "name_only": True} for pk in _first_passages(ids[:MOST_LISTED])]
        return Result(f"No passage matches. Above are {len(listed)} of the {len(ids)} documents.", listed)


class ReadArguments(Arguments):
    id = serializers.CharField(max_length=255, help_text="Its id or its file name")
    page = serializers.IntegerField(min_value=0, max_value=10**9, required=False)
    section = serializers.CharField(max_length=300, required=False, help_text="Words of a heading")
    start = serializers.IntegerField(min_value=0, max_value=10**9, default=0, help_text="To read on")


class ReadDocument(BuiltIn):
    name = "read_document"
    arguments = ReadArguments
    is_foreign = only_reads = True

    def run_on_thread(self, caller: Caller, arguments: Json) -> Result:
        named = arguments["id"]
        wanted = Q(name=named) | Q(pk=int(named) if named.isdecimal() and len(named) < 18 else 0)
        if (document := _documents(caller).filter(wanted).order_by("pk").last()) is None:
            raise ToolError("There is no such document here. search_documents gives their ids.")
        passages = Passage.objects.filter(document=document).select_related("document").order_by("position")
        if not (start := arguments["start"]):
            start = _start_of(passages, arguments.get("page"), arguments.get("section"))
        read = list(passages.filter(position__gte=start)[: min(MOST_PASSAGES, caller.room // 10)])
        if not read:
            raise ToolError(f"The document ends before that: it has {document.passage_count} passages.")
        quoted = _fitting(caller, read, caller.room - NOTE_TOKENS, is_run=True)
        end, size = start + len(quoted), document.passage_count
        pages = f" The document has {document.pages} pages." if document.pages else ""
        more = f"Read on with start={end}.{pages}" if end < size else "That is the end."
        return Result(f"(Passages {start + 1} to {end} of {size}. {more})", quoted)


def quote(caller: Caller, references: Sequence[Json]) -> list[str]:
    readable = Passage.citable.filter(IN_USE, document__collection__in=_collections(caller)).select_related("document")
    found = readable.in_bulk([each["id"] for each in references])
    lines, last = [], None
    for each in references:
        if passage := found.get(each["id"]):
            lines.append(_title(passage) if each.get("name_only") else _quoted(passage, each.get("number"), last))
            last = passage
    return lines


def _collections(caller: Caller) -> QuerySet[Collection]:
    if chat := caller.conversation:
        return Collection.objects.of_chat(chat)
    if caller.project:
        return Collection.objects.drawn_on(caller.user.pk, caller.project)
    return Collection.objects.readable_by(caller.user.pk)


def _documents(caller: Caller) -> QuerySet[Document]:
    """Of a chat's own files, those on its branch."""
    on_branch = Q(collection__conversation=None) | Q(pk__in=caller.numbering.first_of_file)
    return Document.objects.filter(on_branch, collection__in=_collections(caller), status__in=SEARCHABLE)


def _first_passages(documents: Iterable[int]) -> list[int]:
    return list(Passage.objects.filter(document__in=documents, position=0).values_list("pk", flat=True))


def _start_of(passages: QuerySet[Passage], page: int | None, section: str | None) -> int:
    if page:  # Or a slide, a row or a line.
        passages = passages.filter(Q(page__gte=page) | Q(page=None, last__gte=page))
    if section:
        passages = passages.filter(Q(heading__icontains=section) | Q(path__icontains=section))
    if (first := passages.first()) is None:
        raise ToolError("The document has no such page or section. Search it, or read it from its start.")
    return first.position or 0


def _fitting(caller: Caller, passages: Sequence[Passage], room: int, is_run: bool = False) -> list[Json]:
    """At least one."""
    references: list[Json] = []
    for passage, last in zip(passages, [None, *passages], strict=False):
        room -= caller.count(_quoted(passage, 10**5, last if is_run else None)) + 1
        if room < 0 and references:
            break
        references.append({"kind": DOCUMENT, "id": passage.pk, "number": number_of(caller, passage)})
    return references


def number_of(caller: Caller, passage: Passage) -> int:
    numbering = caller.numbering
    if first := numbering.first_of_file.get(passage.document_id):
        return first + (passage.position or 0)
    with _numbering:
        if passage.pk not in numbering.given:
            numbering.given[passage.pk] = numbering.last = numbering.last + 1
        return numbering.given[passage.pk]


def _title(passage: Passage) -> str:
    return f"{one_line(passage.document.name)} (id {passage.document_id})"


def _quoted(passage: Passage, number: int | None, last: Passage | None) -> str:
    """Each line is quoted, so that a document cannot pose as another passage. One that goes on needs no title."""
    goes_on = last and last.document_id == passage.document_id and (last.position or 0) + 1 == passage.position
    origin = [passage.location] if goes_on else [_title(passage), passage.location, passage.heading]
    head = f"{f'[{number}]' if number else '-'} {one_line(', '.join(filter(None, origin)))}"
    columns = [] if goes_on else passage.columns.splitlines()
    return "\n> ".join([head.rstrip(), *columns, *passage.text.strip("\n").splitlines()])
