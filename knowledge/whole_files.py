"""Documents as a prompt holds them whole, with the number to cite before each passage."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db.models import QuerySet

from accounts.models import User
from conversations.context.budget import Budget
from conversations.context.material import File
from conversations.models import Conversation
from knowledge import chat_tables
from knowledge.models import SEARCHABLE, UNREAD, Collection, Document, Passage
from knowledge.parsing.splitter import PASSAGE_BYTES
from runtime.prepared import Prepared

# What a document costs beside its text.
FRAME_TOKENS = 50
# Else a line of a document could pass for the start of another passage.
_LIKE_A_NUMBER = re.compile(r"^(?=\[\d)", re.MULTILINE)


def files_for(user: User, conversation: Conversation, budget: Budget) -> list[File]:
    """Numbered in the order of upload, so that a citation means the same in every turn."""
    shared = _small_collections(user, conversation, budget.passages) if budget.passages else []
    files, number = [], 1
    own = of_chat.all(conversation.pk) if conversation.has_documents else []
    if any(each.tables for each in shared):
        tables = chat_tables.tables_with_collections(conversation)
    else:
        tables = chat_tables.tables_of(own)
    for document in (*shared, *own):
        is_read = document.status in SEARCHABLE
        numbers = range(number, number := number + document.passage_count * is_read)
        problem = "" if is_read else "It is still being read." if document.status in UNREAD else document.error
        read = partial(_numbered, document.pk, numbers.start)
        files.append(File(document.pk, document.name, tokens_of(document), numbers, read, problem, document in shared))
        files[-1].tables = chat_tables.described([each for each in tables if each.document == document])
    return files


def tokens_of(document: Document) -> int:
    """One that is waiting to be read again has not been counted."""
    return document.tokens or document.passage_count * PASSAGE_BYTES // 4


def _small_collections(user: User, conversation: Conversation, room: int) -> list[Document]:
    readable = Collection.objects.drawn_on(user.pk, conversation)
    documents = Document.objects.filter(collection__in=readable, status__in=SEARCHABLE).order_by("pk")
    found = list(documents[: room // FRAME_TOKENS + 1])
    return found if sum(tokens_of(each) + FRAME_TOKENS for each in found) <= room else []


def _numbered(document_id: int, first_number: int) -> tuple[str, Sequence[int]]:
    rows, pieces, last_place = _passages.all(document_id), [], ""
    for number, (_pk, text, page, unit, first) in enumerate(rows, first_number):
        place = f" page {page}" if page else f" {unit} {first}" if unit else ""
        text = _LIKE_A_NUMBER.sub(r"\\", text) if "[" in text else text
        pieces.append(f"[{number}]{place if place != last_place else ''}\n{text.removesuffix(chr(10))}")
        last_place = place
    return "\n".join(pieces), [row[0] for row in rows]


@Prepared
def of_chat(conversation_id: int) -> QuerySet[Document]:
    return Document.objects.filter(collection__conversation_id=conversation_id).order_by("pk")


@Prepared
def _passages(document_id: int) -> QuerySet[Passage, Any]:
    passages = Passage.objects.filter(document_id=document_id).order_by("position")
    return passages.values_list("pk", "text", "page", "unit", "first")
