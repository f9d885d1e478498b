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

from conversations.actions import forgetting
from conversations.actions.citations import MESSAGE
from conversations.actions.forgetting import Loss, Weight
from conversations.actions.locks import lock_scope
from conversations.context.steps import MOST_STEPS
from conversations.models import GENERAL, RUNNING, Citation, Conversation, Crossing, Message, Role, Scope, Step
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
from runtime.database import after_writing, batches, writing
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


def bar_after_move(
    scope: Scope, conversation_ids: Collection[int], fact_ids: Collection[int], origins: Collection[int] | None
) -> None:
    """Call it with the scope locked."""
    links = Citation.objects.values_list("reply", "reply__conversation", "kind", "target")
    rows = [row for batch in batches(fact_ids) for row in links.filter(kind=FACT, target__in=batch)]
    for batch in batches(conversation_ids):
        moved = Message.objects.filter(conversation__in=batch).values("pk")
        rows += [*links.filter(reply__in=moved), *links.filter(kind=MESSAGE, target__in=moved)]
    known = scope.crossings.filter(retold__isnull=False).values_list("reply", "reply__conversation", "retold")
    retold = [(reply, chat, kind, pk) for reply, chat, sources in known for kind, pk in sources or ()]
    seeds = {row[0] for row in _foreign_among(scope, rows)}
    seeds |= {row[0] for row in set(retold) - _foreign_among(scope, retold)}  # These may be free now.
    replies = Message.objects.filter(role__in=[Role.ASSISTANT, Role.TOOL]).values_list("pk", "conversation", "seq_id")
    reach = forgetting.reach_of(scope.pk, seeds)
    found = (row for batch in batches(reach) for row in replies.filter(conversation__in=batch))
    barred: dict[int, Collection[int]] = {pk: () for pk, chat, seq_id in found if seq_id >= reach[chat]}
    if barred := barred | _parted_from_facts(scope, set(conversation_ids), set(fact_ids), origins):
        _bar(scope.pk, barred)
        after_writing(TESTING_JOB, partial(forgetting.wait, _untested(scope.pk), forgetting.PATIENCE_SECONDS))


def bar_if_exposed(conversation: Conversation, replies: Collection[Message]) -> None:
    """For new replies. Their chat may hold a retelling, or it may have been moved while they were being written."""
    cited = {(each["kind"], each["id"]) for reply in replies for each in reply.sources or ()}
    given = Q(reply__conversation=conversation) | Q(reply__in=[pk for kind, pk in cited if kind == MESSAGE])
    if conversation.scope.crossings.filter(given).exists() or _foreign(Visibility.of(conversation), cited):
        _bar(conversation.scope_id, {reply.pk: () for reply in replies})


def examine_some(scope: Scope) -> bool:
    """Oldest first, since a reply can only pass on what an earlier one retold. Returns whether any is left."""
    waiting, deadline = _untested(scope.pk).exclude(reply__status__in=RUNNING), 0.0
    test_for = lru_cache(8)(partial(_test_for, scope.pk))
    rows = waiting.select_related("reply__conversation__project", "reply__conversation__scope").order_by("pk")
    found: dict[Crossing, list[Cited]] = {}
    tests: set[Retellings | None] = set()
    for crossing in rows[:ROWS_AT_ONCE]:
        reply, visibility = crossing.reply, Visibility.of(crossing.reply.conversation)
        cited, passed_on = _given_to(reply, found)
        sources = _foreign(visibility, {*cited, *passed_on, *((FACT, pk) for pk in crossing.suspects)})
        uncited = {each for each in sources - cited if each[0] == FACT}
        uncited = uncited if len(uncited) > FEW_SUSPECTS else set()
        tests |= {test := test_for(tuple(sorted(sources - uncited))), loose := test_for(tuple(sorted(uncited)))}
        is_retold = (
            any(kind == DOCUMENT for kind, _pk in sources)  # As for a collection, no test is needed.
            or (test and test.retold_in(reply, True))
            or (loose and (loose.retold_in(reply, False) or loose.stated_in(reply, True)))
        )
        found[crossing] = sorted(sources) if is_retold else []
        deadline = deadline or time.monotonic() + SLICE_SECONDS  # From the first, which has made the tests ready.
        if time.monotonic() > deadline:
            break
    # Before they are freed, so that moving a witness away finds the replies that it excused.
    cite_witnesses(scope.pk, {pair for test in tests if test for pair in test.excused})
    with writing():
        for crossing, retold in found.items() if lock_scope(scope.pk) else ():
            unchanged = Crossing.objects.filter(pk=crossing.pk, barred_at=crossing.barred_at)
            unchanged.update(retold=retold) if retold else unchanged.delete()
    return waiting.exists()


def _untested(scope_id: int) -> QuerySet[Crossing]:
    return Crossing.objects.filter(scope_id=scope_id, retold__isnull=True)


def _parted_from_facts(
    scope: Scope, moved_chats: set[int], moved_facts: set[int], origins: Collection[int] | None
) -> dict[int, list[int]]:
    """By reply. While all facts fit, every reply is given them all, and cites only those that bear on its question."""
    if origins is not None and not origins:
        return {}
    sides = dict(scope.conversations.filter(project__isolated=True).values_list("pk", "project"))
    facts = scope.facts.filter(everywhere=False).values_list("pk", "project", "project__isolated", "valid_from")
    known = [(pk, project if is_isolated else GENERAL, since) for pk, project, is_isolated, since in facts]
    left_behind = [each for each in known if origins is None or each[1] in origins]
    taken_away = [each for each in known if each[0] in moved_facts]
    parted: dict[int, list[int]] = {}
    for chat, active_until in scope.conversations.values_list("pk", "updated_at"):
        side = sides.get(chat, GENERAL)
        lost = {
            *(left_behind if chat in moved_chats else ()),
            *(taken_away if origins is None or side in origins else ()),
        }
        if lost := {each for each in lost if each[1] != side and each[2] <= active_until}:
            since, ids = min(each[2] for each in lost), sorted(each[0] for each in lost)
            replies = Message.objects.filter(conversation=chat, role=Role.ASSISTANT, created_at__gte=since)
            parted |= dict.fromkeys(replies.values_list("pk", flat=True), ids)
    return parted


def _bar(scope_id: int, suspects: Mapping[int, Collection[int]]) -> None:
    """By reply. One that is barred already keeps what it was suspected of."""
    clock = lock_scope(scope_id) or 0
    for batch in batches(suspects):
        rows = Crossing.objects.filter(pk__in=batch)
        before = dict(rows.values_list("pk", "suspects"))
        rows.delete()
        lists = {pk: orjson.dumps(sorted({*suspects[pk], *before.get(pk, ())})).decode() for pk in batch}
        insert_rows(Crossing, [(pk, scope_id, clock, listed, None) for pk, listed in lists.items()])
    registry.declared[TESTING_JOB].enqueue(scope_id)


def _given_to(reply: Message, just_tested: dict[Crossing, list[Cited]]) -> tuple[set[Cited], set[Cited]]:
    """Its sources, and apart from them what was retold by the replies among them or before it in its chat."""
    # The results of earlier replies' tools stay in the prompt.
    steps = Step.objects.filter(conversation=reply.conversation_id, reply__seq_id__lt=reply.seq_id).order_by("-pk")
    holders = {reply.pk, *steps.values_list("reply", flat=True)[:MOST_STEPS]}
    given = set(Citation.objects.filter(reply__in=holders).values_list("kind", "target"))
    recalled = [pk for kind, pk in given if kind == MESSAGE]
    before = Q(reply__conversation=reply.conversation_id, reply__seq_id__lt=reply.seq_id) | Q(reply__in=recalled)
    stored = Crossing.objects.filter(before, scope=reply.scope_id, retold__isnull=False).values_list(
        "retold", flat=True
    )
    passed_on = {(kind, pk) for sources in stored for kind, pk in sources or ()}
    for crossing, sources in just_tested.items():
        if crossing.pk in recalled or crossing.reply.conversation_id == reply.conversation_id:
            passed_on.update(sources)
    return given, passed_on


def _foreign(visibility: Visibility, cited: Iterable[Cited]) -> set[Cited]:
    """Those that exist, and are out of its sight."""
    ids = defaultdict(list)
    for kind, pk in set(cited):
        ids[kind].append(pk)
    unseen: dict[str, QuerySet[Any]] = {
        MESSAGE: Message.objects.exclude(visibility.where("conversation__project")),
        FACT: Fact.objects.exclude(seen_by(visibility)),
        DOCUMENT: Passage.citable.filter(document__collection__project__isnull=False).exclude(
            document__collection__project=visibility.side
        ),
    }
    return {
        (kind, pk)
        for kind, rows in unseen.items()
        for batch in batches(ids[kind])
        for pk in rows.filter(pk__in=batch).values_list("pk", flat=True)
    }


def _foreign_among(scope: Scope, rows: list[tuple[int, int, str, int]]) -> set[tuple[int, int, str, int]]:
    """Each is a reply, its conversation, and what it cites."""
    sides = dict(scope.conversations.filter(project__isolated=True).values_list("pk", "project")) if rows else {}
    by_side = defaultdict(list)
    for row in rows:
        by_side[sides.get(row[1], GENERAL)].append(row)
    foreign = {side: _foreign(Visibility(scope, side), (row[2:] for row in its)) for side, its in by_side.items()}
    return {row for side, its in by_side.items() for row in its if row[2:] in foreign[side]}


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
