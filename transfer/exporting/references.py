"""What replies were given besides their own conversation's messages."""

from collections.abc import Iterator

from django.db.models import QuerySet

from conversations.actions.history.trees import key_of
from conversations.models import Citation, Conversation, Message, Step, SummaryCheckpoint
from knowledge.models import Document, Passage
from memory.facts.models import Fact
from transfer import layout
from transfer.exporting.records import Record, in_pages, pages_of, values_of


def summaries(conversations: QuerySet[Conversation]) -> Iterator[Record]:
    """Each as it was made. A reply's `seen` names one as its `checkpoint`."""
    names = ("id", "conversation", "summarized_until", "summary")
    for page in pages_of(SummaryCheckpoint.objects.filter(conversation__in=conversations)):
        for row in page.values_list("id", "conversation__public_id", "summarized_until", "summary"):
            yield dict(zip(names, row, strict=True))


def passages(conversations: QuerySet[Conversation], documents: QuerySet[Document]) -> Iterator[Record]:
    """Those that replies cite, a document's together."""
    cited = Citation.objects.filter(kind="document", reply__conversation__in=conversations).values("target")
    for passage in in_pages(Passage.citable.filter(pk__in=cited, document__in=documents), "document"):
        yield {"id": passage.pk, "document": passage.document_id, **values_of(passage, layout.PASSAGE)}


def citations(conversations: QuerySet[Conversation]) -> Iterator[Record]:
    """What each reply recalled, named in ways that hold on another site, so that forgetting works there too."""
    for page in pages_of(Message.objects.filter(conversation__in=conversations, sources__isnull=False)):
        replies = {pk: sources for pk, sources in page.values_list("pk", "sources") if sources}
        for pk, number, quoted in Step.objects.filter(reply__in=replies).values_list("reply", "number", "quoted"):
            replies[pk] += [each | {"step": number} for each in quoted if "name_only" not in each]
        cited = [source for sources in replies.values() for source in sources]
        rows = Message.objects.filter(pk__in={*replies, *(each["id"] for each in cited if each["kind"] == "message")})
        names = {
            ("message", row[0]): {"conversation": row[1], "message": key_of(*row[2:])}
            for row in rows.values_list("pk", "conversation__public_id", "client_id", "seq_id", "created_at")
        }
        revisions = {}
        facts = Fact.objects.filter(pk__in={each["id"] for each in cited if each["kind"] == "fact"})
        for pk, wording, revision in facts.values_list("pk", "wording", "revision"):
            names["fact", pk], revisions[pk] = {"wording": wording}, revision
        for pk, given in replies.items():
            sources = [
                {
                    "kind": each["kind"],
                    **name,
                    **{part: each[part] for part in ("passage", "span", "step") if part in each},
                }
                for each in given
                if (name := names.get((each["kind"], each["id"])))
                # A fact that has been reworded since is no longer what the reply was given.
                and (each["kind"] != "fact" or each.get("revision") == revisions[each["id"]])
            ]
            sources += [each for each in given if each["kind"] == "document"]
            if sources and ("message", pk) in names:
                yield names["message", pk] | {"sources": sources}
