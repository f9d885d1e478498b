"""Gives a turn the passages that answer it, and shows them again behind a citation."""

from django.db.models import Q

from accounts.models import User
from conversations.context.sources import Found, Question, Reference
from conversations.context.text import one_line, prompt_text
from conversations.models import Conversation
from knowledge import followups, overview, unanswered
from knowledge.failures import explain
from knowledge.models import UNREAD, Collection, Document, Passage, Status
from knowledge.search import search

# Long, because an answer without its documents is worse than a late one. Only loading a large index takes a while.
DEADLINE_SECONDS = 20
TOKENS_PER_PASSAGE = 330


class DocumentSource:
    name = "documents"
    kinds = ("document",)

    def deadline(self, question: Question) -> float | None:
        conversation = question.conversation
        return DEADLINE_SECONDS if question.text and (conversation.has_documents or _chosen(conversation)) else None

    def gather(self, question: Question) -> list[Found]:
        conversation = question.conversation
        readable = Collection.objects.of_chat(question.user.pk, conversation.pk, _chosen(conversation))
        chats = dict(readable.values_list("pk", "conversation_id"))
        passages, notes = _search(question, list(chats)), list[str]()
        if own_files := next((pk for pk, chat in chats.items() if chat), None):
            passages, notes = _with_files(question, own_files, passages)
        unread = Q(collection_id__in=chats, status__in=UNREAD) | Q(collection_id=own_files, status=Status.FAILED)
        missing = list(Document.objects.filter(unread).order_by("-pk").values_list("name", "failure"))
        failed = [_failure(name, failure) for name, failure in missing if failure]
        if len(missing) > len(failed):
            notes.append("still_reading")
        elif not passages and (chats.keys() - {own_files} or _chosen(conversation)):
            notes.append("nothing_found")
            unanswered.note(question, [pk for pk in chats if pk != own_files])
        return [
            *(Found("reference_documents", prompt_text(__file__, note)) for note in notes),
            *failed[: overview.MOST_FILES],
            *(_cited(passage, number) for number, passage in enumerate(passages, 1)),
        ]

    def resolve(self, user: User, conversation: Conversation, references: list[Reference]) -> list[Reference]:
        readable = Collection.objects.readable_by(user.pk) | Collection.objects.filter(conversation=conversation)
        passages = Passage.citable.filter(document__collection__in=readable).select_related("document")
        found = passages.in_bulk([reference["id"] for reference in references])
        return [{**each, **passage_json(found[each["id"]])} for each in references if each["id"] in found]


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


def _chosen(conversation: Conversation) -> list[int]:
    assistant = conversation.usable_assistant
    return [*conversation.collections, *(assistant.collections if assistant else ())]


def _search(question: Question, ids: list[int]) -> list[Passage]:
    if not ids:
        return []
    if followups.may_rewrite(question) and (query := followups.rewritten(question)):
        return search(ids, query, wait=DEADLINE_SECONDS)
    return search(ids, question.text, followups.topic_of(question, ids), wait=DEADLINE_SECONDS)


def _with_files(question: Question, collection_id: int, found: list[Passage]) -> tuple[list[Passage], list[str]]:
    """A chat's own files are shown whole if they fit, and sampled when a search would not do."""
    room = max(1, question.tokens // TOKENS_PER_PASSAGE)
    sampled, is_whole = overview.sample(collection_id, question.text, room)
    if is_whole:
        return list(dict.fromkeys([*found, *sampled])), []
    if found and not overview.asks_about_the_whole(question.text):
        return found, []
    best = found[: room // 3]
    sampled, _is_whole = overview.sample(collection_id, question.text, room - len(best))
    return list(dict.fromkeys([*best, *sampled])), ["partial"]


def _failure(name: str, failure: str) -> Found:
    """Without it, a model asked to "summarise this file" would make one up."""
    return Found(
        "reference_documents", f"{prompt_text(__file__, 'unreadable')}\n> {one_line(name)}: {explain(failure)}"
    )


def _cited(passage: Passage, number: int) -> Found:
    """Each line is quoted, so that a document cannot pose as another passage or as a note."""
    origin = one_line(", ".join(filter(None, [passage.document.name, passage.location, passage.heading])))
    text = "\n> ".join([f"[{number}] {origin}", *passage.text.splitlines()])
    return Found("reference_documents", text, {"kind": "document", "id": passage.pk, "number": number})
