"""Replies that retell something from the other side of a project's boundary. They stay in their chats, unrecalled.

As in forgetting, every reply that may do so is barred at once, and a job then frees those that do not.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

import orjson
from django.db.models import Q, QuerySet

from conversations.actions.citations import MESSAGE
from conversations.actions.forgetting import Loss, Weight
from conversations.actions.locks import lock_scope
from conversations.context.steps import MOST_STEPS
from conversations.models import RUNNING, Citation, Conversation, Crossing, Message, Move, Role, Scope, Step
from conversations.visibility import Visibility
from forgetting.claims import sentences_of
from forgetting.narrowing import cite_witnesses
from forgetting.retelling import Retellings
from jobs import registry
from knowledge.forgetting import DOCUMENT
from knowledge.models import Passage
from memory.facts.actions.forgetting import FACT
from memory.facts.models import Fact
from memory.facts.queries import seen_by
from runtime.database import batches, writing
from runtime.prepared import insert_rows

TESTING_JOB = "forgetting.tasks.examine_crossings"
# The job shares its lane with forgetting, which must not wait long.
SLICE_SECONDS = 1.0
ROWS_AT_ONCE = 200
MOST_ORIGINS = 30
# A sentence is near one of more uncited facts than this by chance, so then only a translation counts as meaning it.
FEW_SUSPECTS = 10
SOURCE_CHARACTERS = 8000

Cited = tuple[str, int]  # A citation's kind and target.
Reteller = tuple[int, int, int, Any]  # A reply's id, conversation and number, and what it retold.


def bar_if_exposed(conversation: Conversation, replies: Collection[Message]) -> None:
    """For new replies. Their chat may hold a retelling, or it may have been moved while they were being written."""
    scope, cited = conversation.scope, {(each["kind"], each["id"]) for reply in replies for each in reply.sources or ()}
    given = Q(reply__conversation=conversation) | Q(reply__in=[pk for kind, pk in cited if kind == MESSAGE])
    visibility = Visibility.of(conversation)
    if visibility.is_being_redrawn() or scope.crossings.filter(given).exists() or foreign(visibility, cited):
        bar(scope.pk, {reply.pk: () for reply in replies})
        examine_soon(scope.pk)


def bar(scope_id: int, suspects: Mapping[int, Collection[int]]) -> None:
    """By reply. One that is barred already keeps what it was suspected of."""
    clock = lock_scope(scope_id) or 0
    for batch in batches(suspects):
        rows = Crossing.objects.filter(pk__in=batch)
        before = dict(rows.values_list("pk", "suspects"))
        rows.delete()
        lists = {pk: orjson.dumps(sorted({*suspects[pk], *before.get(pk, ())})).decode() for pk in batch}
        insert_rows(Crossing, [(pk, scope_id, clock, listed, None) for pk, listed in lists.items()])


def untested(scope_id: int) -> QuerySet[Crossing]:
    return Crossing.objects.filter(scope_id=scope_id, retold__isnull=True)


def examine_soon(scope_id: int) -> None:
    registry.declared[TESTING_JOB].enqueue(scope_id)


def examine_some(scope: Scope) -> bool:
    """Oldest first, since a reply can only pass on what an earlier one retold. Returns whether any is left."""
    moves = Move.objects.filter(scope=scope).values_list("clock", "is_pending", named=True)
    if (last_move := moves.first()) and last_move.is_pending:
        return True
    waiting = untested(scope.pk).exclude(reply__status__in=RUNNING)
    test_for = lru_cache(8)(partial(_test_for, scope.pk))
    rows = waiting.select_related("reply__conversation__project", "reply__conversation__scope").order_by("pk")
    tested = scope.crossings.filter(retold__isnull=False)
    retellers = list(tested.values_list("reply", "reply__conversation", "reply__seq_id", "retold"))
    found: dict[Crossing, list[Cited]] = {}
    tests, deadline = set[Retellings | None](), 0.0
    for crossing in rows[:ROWS_AT_ONCE]:
        reply, visibility = crossing.reply, Visibility.of(crossing.reply.conversation)
        cited, passed_on = _given_to(reply, retellers)
        sources = foreign(visibility, {*cited, *passed_on, *((FACT, pk) for pk in crossing.suspects)})
        uncited = {each for each in sources - cited if each[0] == FACT}
        uncited = uncited if len(uncited) > FEW_SUSPECTS else set()
        tests |= {test := test_for(tuple(sorted(sources - uncited))), loose := test_for(tuple(sorted(uncited)))}
        is_retold = (
            any(kind == DOCUMENT for kind, _pk in sources)  # As for a collection, no test is needed.
            or (test and test.retold_in(reply, True))
            or (loose and (loose.retold_in(reply, False) or loose.stated_in(reply, True)))
        )
        found[crossing] = sorted(sources) if is_retold else []
        if is_retold:
            retellers.append((reply.pk, reply.conversation_id, reply.seq_id, sources))
        deadline = deadline or time.monotonic() + SLICE_SECONDS  # From the first, which has made the tests ready.
        if time.monotonic() > deadline:
            break
    # Before they are freed, so that moving a witness away finds the replies that it excused.
    cite_witnesses(scope.pk, {pair for test in tests if test for pair in test.excused})
    with writing():
        # A move meanwhile may have barred a reply that passes a retelling on to these.
        if lock_scope(scope.pk) and moves.first() == last_move:
            _store(found)
    return waiting.exists()


def _store(found: Mapping[Crossing, list[Cited]]) -> None:
    """Not for those that have been barred again meanwhile."""
    barred_at = dict(Crossing.objects.filter(pk__in=[each.pk for each in found]).values_list("pk", "barred_at"))
    current = {each.pk: retold for each, retold in found.items() if barred_at.get(each.pk) == each.barred_at}
    Crossing.objects.filter(pk__in=[pk for pk, retold in current.items() if not retold]).delete()
    for pk, retold in current.items():
        if retold:
            Crossing.objects.filter(pk=pk).update(retold=retold)


def _given_to(reply: Message, retellers: list[Reteller]) -> tuple[set[Cited], set[Cited]]:
    """Its sources, and apart from them what was retold by the replies among them or before it in its chat."""
    holders = {reply.pk}
    if reply.conversation.has_steps:  # The results of earlier replies' tools stay in the prompt.
        steps = Step.objects.filter(conversation=reply.conversation_id, reply__seq_id__lt=reply.seq_id)
        holders.update(steps.order_by("-pk").values_list("reply", flat=True)[:MOST_STEPS])
    given = set(Citation.objects.filter(reply__in=holders).values_list("kind", "target"))
    return given, {
        (kind, target)
        for pk, chat, seq_id, sources in retellers
        if (MESSAGE, pk) in given or (chat == reply.conversation_id and seq_id < reply.seq_id)
        for kind, target in sources or ()
    }


def foreign(visibility: Visibility, cited: Iterable[Cited]) -> set[Cited]:
    """Those that exist, and are out of its sight."""
    ids = defaultdict(list)
    for kind, pk in set(cited):
        ids[kind].append(pk)
    return {
        (kind, pk)
        for kind in ids.keys() & {MESSAGE, FACT, DOCUMENT}
        for batch in batches(ids[kind])
        for pk in _unseen(visibility, kind).filter(pk__in=batch).values_list("pk", flat=True)
    }


def _unseen(visibility: Visibility, kind: str) -> QuerySet[Any]:
    if kind == MESSAGE:
        return Message.objects.exclude(visibility.where("conversation__project"))
    if kind == FACT:
        return Fact.objects.exclude(seen_by(visibility))
    in_projects = Passage.citable.filter(document__collection__project__isnull=False)
    return in_projects.exclude(document__collection__project=visibility.side)


def _test_for(scope_id: int, sources: tuple[Cited, ...]) -> Retellings | None:
    messages, facts = _read(sources)
    replies = [each for each in messages if each.role != Role.USER]
    # A reply's own words count for little, so what it may have been retelling is looked for too.
    origins = {origin for reply in replies[-MOST_ORIGINS:] for origin in _origins_of(reply)}.difference(sources)
    latest = sorted(each for each in origins if each[0] == MESSAGE)[-MOST_ORIGINS:]
    more_messages, more_facts = _read([*latest, *(each for each in origins if each[0] == FACT)])
    texts: list[tuple[Weight, str]] = [("private", fact.text) for fact in (*facts, *more_facts)]
    texts += [("chat", title) for title in {each.conversation.title for each in messages}]
    for message in (*messages, *more_messages):
        text = message.for_models[:SOURCE_CHARACTERS]
        if message.role == Role.USER or message.conversation.has_documents:
            texts.append(("chat", text))
        else:
            texts += [("chat" if each.addresses_the_user else "reply", each.text) for each in sentences_of(text)]
    return Retellings(scope_id, Loss(texts)) if messages or facts else None


def _origins_of(reply: Message) -> list[Cited]:
    asked = Message.objects.filter(conversation=reply.conversation_id, seq_id__lt=reply.seq_id, role=Role.USER)
    latest = asked.order_by("-seq_id").values_list("pk", flat=True)[:MOST_ORIGINS]
    return [*((MESSAGE, pk) for pk in latest), *Citation.objects.filter(reply=reply).values_list("kind", "target")]


def _read(cited: Collection[Cited]) -> tuple[list[Message], list[Fact]]:
    messages = Message.objects.select_related("conversation").in_bulk([pk for kind, pk in cited if kind == MESSAGE])
    return list(messages.values()), list(Fact.objects.in_bulk([pk for kind, pk in cited if kind == FACT]).values())
