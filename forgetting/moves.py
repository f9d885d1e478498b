"""Which replies a move across a project's boundary bars from recall, until they have been tested.

They may be most of an account's, so the move only notes itself, and they are written after it, a part at a time.
"""

from collections import defaultdict
from collections.abc import Collection
from functools import partial

from conversations.actions import forgetting
from conversations.actions.citations import MESSAGE
from conversations.actions.locks import lock_scope
from conversations.models import GENERAL, Citation, Message, Move, Project, Role, Scope, side_of
from conversations.visibility import Visibility
from forgetting import project_boundaries
from memory.facts.actions.forgetting import FACT
from runtime.database import after_writing, batches, writing

Link = tuple[int, int, str, int]  # A reply, its conversation, and the kind and id of what it was given.


def note(
    scope: Scope, conversation_ids: Collection[int], fact_ids: Collection[int], origins: Collection[int] | None
) -> None:
    """Call it with the scope locked. A move whose replies are not all barred yet becomes part of this one."""
    move = Move.objects.filter(scope=scope, is_pending=True).first() or Move(scope=scope, origins=[])
    move.conversations, move.facts = [*{*move.conversations, *conversation_ids}], [*{*move.facts, *fact_ids}]
    move.origins = None if origins is None or move.origins is None else [*{*move.origins, *origins}]
    move.clock = lock_scope(scope.pk) or 0
    move.save()
    after_writing(f"move in {scope.pk}", partial(_bar_and_wait, scope))


def bar_replies(scope: Scope) -> None:
    """It can be repeated."""
    pending = Move.objects.filter(scope=scope, is_pending=True)
    if (move := pending.first()) is None:
        return
    barred = dict.fromkeys(_reached_by(scope, move), ()) | _parted_from_facts(scope, move)
    for batch in batches(sorted(barred)):
        with writing():
            if not (lock_scope(scope.pk) and pending.filter(clock=move.clock).exists()):  # Another has taken over.
                return
            left = Message.objects.filter(pk__in=batch).values_list("pk", flat=True)
            project_boundaries.bar(scope.pk, {pk: barred[pk] for pk in left})
    with writing():
        lock_scope(scope.pk)
        pending.filter(clock=move.clock).update(is_pending=False, conversations=[], facts=[])
        project_boundaries.examine_soon(scope.pk)


def _bar_and_wait(scope: Scope) -> None:
    bar_replies(scope)
    forgetting.wait(project_boundaries.untested(scope.pk), forgetting.PATIENCE_SECONDS)


def _reached_by(scope: Scope, move: Move) -> list[int]:
    """The replies that cite what is now on another side, and all that follow from those."""
    links = Citation.objects.values_list("reply", "reply__conversation", "kind", "target")
    rows = [row for batch in batches(move.facts) for row in links.filter(kind=FACT, target__in=batch)]
    for batch in batches(move.conversations):
        moved = Message.objects.filter(conversation__in=batch).values("pk")
        rows += [*links.filter(reply__in=moved), *links.filter(kind=MESSAGE, target__in=moved)]
    known = scope.crossings.filter(retold__isnull=False).values_list("reply", "reply__conversation", "retold")
    retold = [(reply, chat, kind, pk) for reply, chat, sources in known for kind, pk in sources or ()]
    seeds = {row[0] for row in _foreign_among(scope, rows)}
    seeds |= {row[0] for row in set(retold) - _foreign_among(scope, retold)}  # These may be free now.
    replies = Message.objects.filter(role__in=[Role.ASSISTANT, Role.TOOL]).values_list("pk", "conversation", "seq_id")
    reach = forgetting.reach_of(scope.pk, seeds)
    found = (row for batch in batches(reach) for row in replies.filter(conversation__in=batch))
    return [pk for pk, chat, seq_id in found if seq_id >= reach[chat]]


def _parted_from_facts(scope: Scope, move: Move) -> dict[int, list[int]]:
    """By reply. While all facts fit, every reply is given them all, and cites only those that bear on its question."""
    if (origins := move.origins) == []:
        return {}
    sides, moved_chats, moved_facts = _sides_in(scope), set(move.conversations), set(move.facts)
    facts = scope.facts.filter(everywhere=False).values_list("pk", "project", "valid_from")
    known = [(pk, sides[project], since) for pk, project, since in facts]
    left_behind = [each for each in known if origins is None or each[1] in origins]
    taken_away = [each for each in known if each[0] in moved_facts]
    parted: dict[int, list[int]] = {}
    for chat, project, active_until in scope.conversations.values_list("pk", "project", "updated_at"):
        side = sides[project]
        suspects = taken_away if origins is None or side in origins else []
        suspects = left_behind + taken_away if chat in moved_chats else suspects
        if lost := {each for each in suspects if each[1] != side and each[2] <= active_until}:
            since, ids = min(each[2] for each in lost), sorted(each[0] for each in lost)
            replies = Message.objects.filter(conversation=chat, role=Role.ASSISTANT, created_at__gte=since)
            parted |= dict.fromkeys(replies.values_list("pk", flat=True), ids)
    return parted


def _foreign_among(scope: Scope, links: list[Link]) -> set[Link]:
    projects = dict(scope.conversations.exclude(project=None).values_list("pk", "project")) if links else {}
    sides, by_side = _sides_in(scope), defaultdict(list)
    for link in links:
        by_side[sides[projects.get(link[1])]].append(link)
    foreign = {
        side: project_boundaries.foreign(Visibility(scope, side), (link[2:] for link in its))
        for side, its in by_side.items()
    }
    return {link for side, its in by_side.items() for link in its if link[2:] in foreign[side]}


def _sides_in(scope: Scope) -> dict[int | None, int]:
    """By project."""
    projects = Project.objects.filter(scope=scope).only("isolated")
    return defaultdict(lambda: GENERAL, {project.pk: side_of(project) for project in projects})
