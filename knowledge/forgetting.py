"""What becomes of the replies that drew on a document. Call these in a transaction, before its passages go."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Q

from conversations.actions import forgetting, tombstones
from conversations.actions.locks import lock_scope
from conversations.models import ActiveReply, Citation, Scope, ScopeKind
from knowledge.models import Document, Passage
from runtime.database import batches

DOCUMENT = "document"


def forget(document: Document, erases: bool = False) -> None:
    """A file that was given whole is cited by its first passage."""
    if (home := _home_of(document)) and lock_scope(home):
        tombstones.bury(home, [tombstones.of_file(home, document.digest)])
    passages = Passage.citable.filter(document=document).order_by("position")
    first = passages.filter(position=0).values_list("pk", flat=True).first()
    for scope_id, cited, _replies in _by_scope(document):
        parts = [passages] if first in cited or not cited else [passages.filter(pk__in=ids) for ids in batches(cited)]
        texts = [document.name, *(text for part in parts for text in part.values_list("text", flat=True))]
        loss = forgetting.Loss([("private", "\n".join(texts))], kind=DOCUMENT, ids=list(cited), erases=erases)
        forgetting.begin(scope_id, loss)


def outdate(document: Document) -> None:
    for scope_id, _cited, replies in _by_scope(document):
        forgetting.keep_in_their_chats(scope_id, replies)


def _home_of(document: Document) -> int | None:
    """The scope whose import would bring it back."""
    owned = Q(account__collections=document.collection_id, kind=ScopeKind.OWN)
    in_chat = Scope.objects.filter(conversations__files=document.collection_id).values_list("pk", flat=True)
    return in_chat.first() or Scope.objects.filter(owned).values_list("pk", flat=True).first()


def _by_scope(document: Document) -> Iterator[tuple[int, set[int], set[int]]]:
    """Each scope, once it is locked, with the passages that are cited there and the replies that cite them."""
    passages = Passage.citable.filter(document=document).values("pk")
    found: defaultdict[int, tuple[set[int], set[int]]] = defaultdict(lambda: (set(), set()))
    citations = Citation.objects.filter(kind=DOCUMENT, target__in=passages)
    for scope_id, target, reply in citations.values_list("reply__scope", "target", "reply"):
        found[scope_id][0].add(target)
        found[scope_id][1].add(reply)
    running = ActiveReply.objects.filter(conversation__files=document.collection_id)
    for scope_id in sorted({*found, *running.values_list("conversation__scope", flat=True)}):
        if lock_scope(scope_id):
            yield scope_id, *found[scope_id]
