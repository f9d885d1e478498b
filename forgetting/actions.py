"""Forgetting the items that a user has chosen."""

from collections import defaultdict
from collections.abc import Sequence

from django.utils import timezone
from django.utils.translation import gettext as _

from conversations.actions import forgetting, withheld_spans
from conversations.actions.citations import MESSAGE
from conversations.actions.locks import lock_scope
from conversations.models import RUNNING, Conversation, Forgetting, Message, Role, Scope, Span
from forgetting import topics
from forgetting.topics import Item
from knowledge.cleanup import delete_document, withdraw_document
from knowledge.forgetting import DOCUMENT
from memory.facts.actions import edits
from memory.facts.actions.forgetting import FACT
from runtime.database import batches, writing
from runtime.errors import Refusal, not_found

RECEIPT_SECONDS = 20


def forget(scope: Scope, items: Sequence[Item], erases: bool = False) -> Item:
    """All or nothing. Facts and files are deleted; of a message, its `spans` or else all of it is withheld."""
    began, chosen = timezone.now(), defaultdict[str, dict[int, list[Span] | None]](dict)
    for item in items:
        # A message can be named twice, for its close and its loose matches.
        before, spans = chosen[item["kind"]].get(item["id"], []), item.get("spans")
        chosen[item["kind"]][item["id"]] = [*before, *spans] if spans and before is not None else None
    with writing():
        if not lock_scope(scope.pk) or len(topics.described(scope, items)) < len(items):
            raise not_found()
        _withhold(scope, chosen[MESSAGE], erases)
        if chosen[FACT]:
            edits.forget(scope, *chosen[FACT], erases=erases)
        for document in (documents := topics.documents_of(scope).filter(pk__in=list(chosen[DOCUMENT]))):
            withdraw_document(document, erases)
    for document in documents:
        delete_document(document)
    is_done = forgetting.wait(Forgetting.objects.filter(scope=scope), RECEIPT_SECONDS)
    since = Message.objects.filter(withheld_at__gte=began).values_list("scope", "conversation")
    chats = [chat for scope_id, chat in since if scope_id == scope.pk]
    return {
        "deleted": len(chosen[FACT]) + len(chosen[DOCUMENT]),
        "withheld": len(chats),
        "erased": len(chats) * erases,
        "rebuilt": len(set(chats)),
        "done": is_done,
    }


def _withhold(scope: Scope, chosen: dict[int, list[Span] | None], erases: bool) -> None:
    loss = forgetting.Loss([], ids=list(chosen), erases=erases)
    by_chat = defaultdict[int, dict[Message, Sequence[Span]]](dict)
    for message in (each for batch in batches(chosen) for each in Message.objects.filter(pk__in=batch)):
        spans = chosen[message.pk] or [(0, len(message.content))]
        if message.status in RUNNING or any(not start <= end <= len(message.content) for start, end in spans):
            raise Refusal("changed", _("One of these messages has changed. Search again, then choose."), 409)
        weight: forgetting.Weight = "reply" if message.role == Role.ASSISTANT else "private"
        loss.texts += [(weight, message.content[start:end]) for start, end in spans]
        by_chat[message.conversation_id][message] = spans
    for conversation in Conversation.objects.filter(pk__in=list(by_chat)).select_related("scope"):
        first = min(message.seq_id for message in by_chat[conversation.pk])
        loss.onward.append((conversation.pk, first))
        loss.replies += forgetting.given_the_title(conversation, first)
        withheld_spans.withhold(conversation, by_chat[conversation.pk], erases)
    if chosen:
        forgetting.begin(scope.pk, loss)
