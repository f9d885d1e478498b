"""The tables of the spreadsheets that a chat has or draws on, by the names that `sql()` knows them by."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import orjson
from django.db.models import F

from conversations.context.text import prompt_text
from conversations.models import Conversation
from knowledge.models import SEARCHABLE, Collection, Document
from knowledge.parsing.database import distinct, quoted

MOST_DESCRIBED = 20
MOST_SAMPLED_COLUMNS = 60


class ChatTable(NamedTuple):
    name: str
    document: Document
    place: int  # In the document's `tables`.

    @property
    def is_in_collection(self) -> bool:
        return not self.document.collection.conversation_id


def tables_of(documents: Sequence[Document]) -> list[ChatTable]:
    """`documents` are all of a chat's, oldest first, so that a later upload changes no name."""
    found = [(each, place) for each in documents if each.status in SEARCHABLE for place in range(len(each.tables))]
    names = distinct(_name(document, place) for document, place in found)
    return [ChatTable(name, *each) for name, each in zip(names, found, strict=True)]


def tables_with_collections(conversation: Conversation) -> list[ChatTable]:
    """The chat's own come first, so that they keep their names."""
    sheets = Document.objects.filter(collection__in=Collection.objects.of_chat(conversation)).exclude(database="")
    own_first = F("collection__conversation").asc(nulls_last=True)
    return tables_of(list(sheets.select_related("collection").order_by(own_first, "pk")))


def described(tables: Sequence[ChatTable]) -> str:
    lines = [prompt_text(__file__, "tables"), *map(_description, tables[:MOST_DESCRIBED])] if tables else []
    if others := tables[MOST_DESCRIBED:]:
        lines.append(f"And {len(others)} more: SELECT name FROM sqlite_temp_master")
    return "\n".join(lines)


def _name(document: Document, place: int) -> str:
    table = document.tables[place]
    has_others = any(each["path"] == table["path"] and each["sheet"] != table["sheet"] for each in document.tables)
    words = [PurePosixPath(table["path"] or document.name).stem, table["sheet"] if has_others else ""]
    name = "_".join(re.findall(r"\w+", " ".join(words).lower())) or "sheet"
    return f"_{name}" if name.startswith("sqlite_") else name


def _description(table: ChatTable) -> str:
    about = table.document.tables[table.place]
    columns = ", ".join(
        f"{quoted(name)} {kind}" + (f" /* NULL in {strays} cells that hold no number */" if strays else "")
        for name, kind, strays in about["columns"]
    )
    hidden = f", without the sheet's {about['hidden_rows']} hidden ones" if about["hidden_rows"] else ""
    sample = (orjson.dumps(row[:MOST_SAMPLED_COLUMNS]).decode() for row in about["sample"])
    return "\n".join([f"{quoted(table.name)} ({columns}): {about['rows']} rows{hidden}", *sample])
