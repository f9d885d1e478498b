"""What a document holds, in a few lines, for a model that cannot be given all of it."""

from collections.abc import Collection as Ids

from conversations.context.budget import Budget
from conversations.context.text import one_line, shorten
from knowledge.models import SEARCHABLE, Document, Passage
from knowledge.parsing.splitter import SEPARATOR

# A name and a few headings.
TOKENS_PER_DOCUMENT = 40


def outline(document: Document, room: int, budget: Budget) -> str:
    """Its headings to the depth that fits."""
    size = f"{document.pages} pages" if document.pages else f"{document.passage_count} passages"
    rows = Passage.objects.filter(document=document).order_by("position").values_list("path", "heading")
    trails = [[*filter(None, [path]), *heading.split(SEPARATOR)] for path, heading in dict.fromkeys(rows)]
    for depth in range(max(map(len, trails), default=1), 0, -1):
        headings = dict.fromkeys(tuple(trail[:level]) for trail in trails for level in range(1, depth + 1))
        titles = "; ".join(one_line(trail[-1]) for trail in headings if trail[-1])
        if budget.count(line := f"> {one_line(document.name)} ({size}){titles and ': '}{titles}") <= room:
            break
    return shorten(line, room, budget.count)


def listing(collection_ids: Ids[int], room: int, budget: Budget, with_outlines: bool) -> str:
    documents = Document.objects.filter(collection_id__in=collection_ids, status__in=SEARCHABLE).order_by("name")
    listed = list(documents[: (most := max(1, room // TOKENS_PER_DOCUMENT)) + 1])
    lines = [f"> and {documents.count() - most} more"] if len(listed) > most else []
    each = room // (len(listed) + 1) - 2
    named = (
        outline(one, each, budget) if with_outlines else shorten(f"> {one_line(one.name)}", each, budget.count)
        for one in listed[:most]
    )
    return "\n".join([*named, *lines])
