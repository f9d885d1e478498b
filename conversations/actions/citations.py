"""Which replies were given which sources, and what becomes of those replies when a source goes.

A reply may repeat what it was given, so recalling it later would bring the source back.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from conversations.actions.locking import lock_scope
from conversations.models import RUNNING, Citation, Conversation, Message, Role
from retrieval.tokens import terms
from runtime.database import batches
from runtime.prepared import insert_rows

MESSAGE = "message"
ECHO_REACH = 200
ECHO_TERMS = 3


def cite(reply: Message, is_continued: bool = False) -> None:
    """A stored reply's `sources` must all pass through here."""
    cited = {(source["kind"], source["id"]) for source in reply.sources or ()}
    if is_continued:
        cited -= set(Citation.objects.filter(reply=reply).values_list("kind", "target"))
    if cited:
        insert_rows(Citation, [(reply.pk, kind, target) for kind, target in cited])


def withdraw(kind: str, ids: Collection[int], spared: Collection[int] = ()) -> None:
    """Takes sources out of the replies that cite them, and all but `spared` out of recall. Call it in a transaction."""
    gone, citing = set(ids), _citing(kind, ids)
    bar_from_recall(citing.difference(spared))
    for batch in batches(citing):
        replies = list(Message.objects.filter(pk__in=batch).only("sources"))
        for reply in replies:
            reply.sources = [each for each in reply.sources or () if each["kind"] != kind or each["id"] not in gone]
        Message.objects.bulk_update(replies, ["sources"], batch_size=200)
    for batch in batches(ids):
        Citation.objects.filter(kind=kind, target__in=batch).delete()


def bar_from_recall(message_ids: Iterable[int]) -> None:
    """Also bars the replies that were given these messages, and so on. Call it in a transaction."""
    while message_ids:
        by_scope = defaultdict(list)
        for batch in batches(message_ids):
            for pk, scope_id in Message.objects.filter(pk__in=batch, recallable=True).values_list("pk", "scope_id"):
                by_scope[scope_id].append(pk)
        for scope_id, barred in sorted(by_scope.items()):
            clock = lock_scope(scope_id)
            for batch in batches(barred):
                Message.objects.filter(pk__in=batch).update(recallable=False, clock=clock)
        message_ids = _citing(MESSAGE, [pk for barred in by_scope.values() for pk in barred])


def echoes_of(conversation: Conversation, message: Message, text: str) -> list[int]:
    """The later replies of its own conversation that may repeat `text`, which the message held."""
    said = set(terms(text, stop_words=False))
    enough = max(1, min(ECHO_TERMS, len(said) // 2))
    later = conversation.messages.filter(seq_id__gt=message.seq_id, role=Role.ASSISTANT).order_by("seq_id")
    return [
        pk
        for pk, parent, status, content in later.values_list("pk", "parent_seq", "status", "content")[:ECHO_REACH]
        if parent == message.seq_id or status in RUNNING or len(said.intersection(terms(content))) >= enough
    ]


def _citing(kind: str, ids: Iterable[int]) -> set[int]:
    citations = Citation.objects.filter(kind=kind).values_list("reply_id", flat=True)
    return {reply for batch in batches(ids) for reply in citations.filter(target__in=batch)}
