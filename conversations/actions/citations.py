"""Which replies were given which sources. Call these with the replies' scope locked."""

from collections.abc import Collection, Iterable

from django.db.models import Exists, OuterRef

from conversations.models import Citation, Message
from runtime.database import batches
from runtime.prepared import insert_rows

MESSAGE = "message"


def cite(reply: Message, is_continued: bool = False) -> None:
    """A stored reply's `sources` must all pass through here."""
    cited = {(source["kind"], source["id"]) for source in reply.sources or ()}
    if is_continued:
        cited -= set(Citation.objects.filter(reply=reply).values_list("kind", "target"))
    if cited:
        insert_rows(Citation, [(reply.pk, kind, target) for kind, target in cited])


def citing(kind: str, ids: Iterable[int], scope_id: int | None = None) -> set[int]:
    """A shared document is cited in many scopes."""
    citations = Citation.objects.filter(kind=kind).values_list("reply_id", flat=True)
    if scope_id:
        citations = citations.filter(reply__scope=scope_id)
    return {reply for batch in batches(ids) for reply in citations.filter(target__in=batch)}


def withdraw(kind: str, ids: Collection[int], reply_ids: Iterable[int]) -> None:
    """Takes those sources out of these replies. A message that still exists keeps its citations, for when it goes."""
    gone = set(ids)
    for batch in batches(reply_ids):
        replies = list(Message.objects.filter(pk__in=batch).only("sources"))
        for reply in replies:
            reply.sources = [each for each in reply.sources or () if each["kind"] != kind or each["id"] not in gone]
        Message.objects.bulk_update(replies, ["sources"], batch_size=200)
        rows = Citation.objects.filter(reply__in=batch).values_list("pk", "kind", "target")
        if kind == MESSAGE:
            rows = rows.exclude(Exists(Message.objects.filter(pk=OuterRef("target"))))
        for stale in batches(pk for pk, its_kind, target in rows if its_kind == kind and target in gone):
            Citation.objects.filter(pk__in=stale).delete()
