"""Gives a turn its documents, or the passages of them that answer it, and shows those again behind a citation."""

from collections.abc import Collection as Ids
from collections.abc import Iterable

from django.db.models import Q

from accounts.models import User
from conversations.context.budget import Budget
from conversations.context.excerpts import asks_about_the_whole
from conversations.context.material import File
from conversations.context.sources import ChatFile, Found, Question, Reference
from conversations.context.text import one_line, prompt_text
from conversations.models import Conversation, Project, side_of
from knowledge import chat_tables, followups, long_files, outlines, unanswered, whole_files
from knowledge.models import IN_USE, UNREAD, Collection, Document, Passage
from knowledge.search import search
from providers.tokens import estimate_tokens

# Long, because an answer without its documents is worse than a late one. Only loading a large index takes a while.
DEADLINE_SECONDS = 20
# Few are shorter, with the line that says where they are from.
SHORT_PASSAGE_TOKENS = 80
MOST_PLACES = 300


class DocumentSource:
    name = "documents"
    kinds = ("document",)

    def chat_files(self, conversation: Conversation) -> list[ChatFile]:
        documents = whole_files.of_chat.all(conversation.pk)
        return [ChatFile(each.pk, each.name, each.progress if each.status in UNREAD else None) for each in documents]

    def files(self, user: User, conversation: Conversation, budget: Budget) -> list[File]:
        return whole_files.files_for(user, conversation, budget)

    def readable_collections(self, user: User, ids: Iterable[int]) -> set[int]:
        return set(Collection.objects.readable_by(user.pk).filter(pk__in=ids).values_list("pk", flat=True))

    def deadline(self, question: Question) -> float | None:
        searches = question.material.long_files or (question.text and question.conversation.chosen_collections)
        return DEADLINE_SECONDS if searches else None

    def gather(self, question: Question) -> list[Found]:
        found = _from_long_files(question) if question.material.long_files else []
        has_collections = question.text and question.conversation.chosen_collections
        return found + _from_collections(question) if has_collections else found

    def resolve(self, user: User, conversation: Conversation, references: list[Reference]) -> list[Reference]:
        # As one condition, or with a join, no index serves these, and every collection of the site is read.
        projects = Project.objects.filter(scope=conversation.scope_id)
        own = Collection.objects.filter(Q(conversation=conversation) | Q(project__in=projects))
        readable = Q(document__collection__in=Collection.objects.readable_by(user.pk)) | Q(document__collection__in=own)
        passages = Passage.citable.filter(readable, IN_USE).select_related("document__collection")
        found = passages.in_bulk([reference["id"] for reference in references])
        resolved: dict[int, Reference] = {
            passage.pk: each | passage_json(passage) | {"attached": _is_attached(passage, conversation)}
            for each in references
            if (passage := found.get(each["id"]))
        }
        numbers = {each.get("number") for each in resolved.values()}
        for first in [each for each in resolved.values() if "count" in each]:
            for passage in (
                Passage.objects.filter(document=first["document"]).select_related("document").order_by("position")
            ):
                if (number := first["number"] + passage.position) not in numbers:
                    resolved.setdefault(passage.pk, {"kind": "document", "number": number} | passage_json(passage))
        return list(resolved.values())


def _is_attached(passage: Passage, conversation: Conversation) -> bool:
    """To the chat or to its isolated project, so that whoever can recall the reply may read the passage too."""
    collection = passage.document.collection
    return bool(collection.conversation_id) or collection.project_id == side_of(conversation.project)


def passage_json(passage: Passage) -> Reference:
    return {
        "id": passage.pk,
        "collection": passage.document.collection_id,
        "document": passage.document_id,
        "title": passage.document.name,
        "heading": passage.heading,
        "page": passage.page,
        "location": passage.location,
        "text": passage.text,
    }


def _from_long_files(question: Question) -> list[Found]:
    budget, files = question.budget, {file.id: file for file in question.material.long_files}
    if not (documents := Document.objects.in_bulk(files)):
        return []
    lines = [outlines.outline(each, budget.excerpts // 6 // len(documents), budget) for each in documents.values()]
    note = Found("reference_documents", "\n".join([prompt_text(__file__, "partial"), *lines]))
    room = budget.excerpts - budget.cost(note.text)
    places = min(MOST_PLACES, room // SHORT_PASSAGE_TOKENS + 1)
    hits = _search(question, [next(iter(documents.values())).collection_id], places, files)
    wanted = long_files.candidates(question, [(each.document_id, each.position or 0) for each in hits], places)
    query = Q(pk=None)
    for document in files:
        query |= Q(document=document, position__in=[position for pk, position in wanted if pk == document])
    passages = {
        (each.document_id, each.position): each for each in Passage.objects.filter(query).select_related("document")
    }
    found = {}
    for place in filter(passages.__contains__, wanted):
        passage, file = passages[place], files[place[0]]
        cited = _cited(passage, file.numbers[place[1]])
        if (cost := budget.cost(cited.text)) <= room:
            # Each passage's count is rounded up, which must not add up to more than was read.
            found[place] = cited._replace(covers=(file.id, max(0, estimate_tokens(passage.text) - 1) / file.tokens))
            room -= cost
    return [note, *map(found.__getitem__, sorted(found))]


def _from_collections(question: Question) -> list[Found]:
    budget, conversation = question.budget, question.conversation
    ids = list(Collection.objects.drawn_on(question.user.pk, conversation).values_list("pk", flat=True))
    whole = {file.id: file for file in question.material.whole_files if file.in_collection}
    passages = _search(question, ids, 5 if whole else min(MOST_PLACES, budget.passages // SHORT_PASSAGE_TOKENS + 1))
    is_unread = Document.objects.filter(collection_id__in=ids, status__in=UNREAD).exists()
    notes, is_broad = [prompt_text(__file__, "still_reading")] * is_unread, asks_about_the_whole(question.text)
    if not (passages or is_unread or is_broad):
        unanswered.note(question, ids)
    notes += _tables(question, passages) if question.runs_code and not whole else []
    if whole:  # The model has them all, so the best are only named on the reply.
        numbers = [
            (file, file.numbers[each.position or 0]) for each in passages if (file := whole.get(each.document_id))
        ]
        named = [Found("reference_documents", "", file.reference(number)) for file, number in numbers]
        return [*(Found("reference_documents", note) for note in notes), *named]
    if not (passages or is_unread or is_broad):
        notes.append(prompt_text(__file__, "nothing_found"))
    if (is_broad or not passages) and (
        listed := outlines.listing(ids, budget.passages // (2 if is_broad else 8), budget, is_broad)
    ):
        notes.append(f"{prompt_text(__file__, 'listing')}\n{listed}")
    found = [Found("reference_documents", note) for note in notes]
    room = budget.passages - sum(map(budget.cost, notes))
    number = max((file.numbers.stop for file in question.files if not file.in_collection), default=1)
    for passage in passages:
        if (cost := budget.cost((cited := _cited(passage, number)).text)) <= room:
            found.append(cited)
            room, number = room - cost, number + 1
    return found


def _tables(question: Question, passages: list[Passage]) -> list[str]:
    """As many as fit, those of the best passages first."""
    ranks = {each.document_id: rank for rank, each in reversed(list(enumerate(passages)))}
    tables = [each for each in chat_tables.tables_with_collections(question.conversation) if each.is_in_collection]
    tables = sorted(tables, key=lambda each: ranks.get(each.document.pk, len(passages)))[: chat_tables.MOST_DESCRIBED]
    while tables and question.budget.cost(chat_tables.described(tables)) > question.budget.passages // 4:
        del tables[len(tables) // 2 :]
    return [chat_tables.described(tables)] if tables else []


def _search(question: Question, ids: list[int], limit: int, documents: Ids[int] | None = None) -> list[Passage]:
    if not (ids and question.text):
        return []
    if followups.may_rewrite(question) and (query := followups.rewritten(question)):
        return search(ids, query, "", limit, DEADLINE_SECONDS, documents)
    return search(ids, question.text, followups.topic_of(question, ids), limit, DEADLINE_SECONDS, documents)


def _cited(passage: Passage, number: int) -> Found:
    """Each line is quoted, so that a document cannot pose as another passage or as a note."""
    origin = one_line(", ".join(filter(None, [passage.document.name, passage.location, passage.heading])))
    lines = [*passage.columns.splitlines(), *passage.text.strip("\n").splitlines()]
    text = "\n> ".join([f"[{number}] {origin}", *lines])
    return Found("reference_documents", text, {"kind": "document", "id": passage.pk, "number": number})
