"""Shares a budget out among the parts of a prompt. Pure functions: the same window always gives the same plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from conversations.context import importance, selection
from conversations.context.budget import Budget
from conversations.context.material import File, Material, newest_first
from conversations.context.selection import Policy, Selection, Turn
from conversations.context.text import framed, shorten
from conversations.context.window import Entry, Window
from conversations.models import Role, Strategy
from providers.tokens import MESSAGE_OVERHEAD

# Set aside for a question however short it is, so that the history's start does not move with it.
QUESTION_TOKENS = 200
# The history is summarised before it takes more of its room than this, and so before it needs digests.
FULLEST = 0.65


class TooLong(Exception):
    def __init__(self, tokens: int, room: int) -> None:
        self.tokens, self.room = tokens, room


@dataclass
class Plan:
    """All of a prompt but what sources add, for which it leaves `spare` tokens."""

    instructions: str
    summary: str
    notes: list[Entry]  # Pins and key messages that have left the history.
    material: Material
    selection: Selection
    current: Turn
    # With the allowance and the shares that are really left.
    policy: Policy
    budget: Budget
    spare: int
    falls_short: bool = False  # Of the history that a client has sent.

    @cached_property
    def earlier(self) -> list[Entry]:
        return list(chain.from_iterable(self.selection.turns))

    @cached_property
    def carried(self) -> list[Entry]:
        """The long messages that have left the history, oldest first."""
        placed = {entry.id for entry in (*self.earlier, *self.notes)}
        return sorted((each for each in self.material.whole.values() if each.id not in placed), key=_in_order)


def make_plan(window: Window, policy: Policy, instructions: str, budget: Budget, files: Sequence[File] = ()) -> Plan:
    """Each part claims from what the ones before it have `left`. A share of 0 says that its source is not in use."""
    instructions = "\n\n".join(dict.fromkeys(filter(None, [instructions, *window.instructions])))
    past, current = selection.split(window)
    left = budget.room - budget.count(instructions) - 3 * MESSAGE_OVERHEAD
    if (asked := selection.tokens_of(current, budget.rates)) > left:
        raise TooLong(asked, max(0, left))
    unasked = min(left - asked, max(0, QUESTION_TOKENS - asked))
    left -= asked + unasked
    left -= (facts := min(budget.facts, left // 2))

    now = current[0].seq_id if current else window.through + 1
    before = [entry for entry in (*window.notes, *window.entries) if entry.seq_id < now and entry.role != Role.SYSTEM]
    written = [entry for entry in before if entry.is_material and entry.role == Role.ASSISTANT and not entry.pinned]
    # Whatever else there is, the last exchange has this much.
    left -= (last_exchange := min(left, budget.room // 16))
    material = _material(before, written[-1:], files, left, budget.material - asked, budget)
    left += last_exchange - material.tokens - material.excerpt_tokens

    summary_frame = budget.cost(framed("conversation_summary", ""))
    summary = shorten(window.summary, left // 3 - summary_frame, budget.count) if policy.summarises else ""
    left -= summary_frame + budget.count(summary) if summary else 0
    key = [entry for entry in before if entry.id not in material.whole and not entry.pinned]
    notes, tokens = _key_notes(key if policy.strategy == Strategy.LAYERED else [], min(budget.notes, left // 3), budget)
    left -= tokens

    collections = [file for file in files if file.in_collection]
    if collections and (tokens := _take_all(material, collections, min(budget.passages, left // 2), budget)):
        left, budget = left - tokens, replace(budget, passages=0)
    # What little the material left for its excerpts is made up from the share that collections would have.
    more_excerpts = max(0, budget.room // 4 - material.excerpt_tokens) if material.long or material.long_files else 0
    more_excerpts = min(more_excerpts, budget.excerpts - material.excerpt_tokens)
    wanted = more_excerpts + budget.passages + budget.recall
    for_sources = min(wanted, max(left - policy.allowance, left // 3))

    turns = selection.wanted_turns(window, past, policy)
    if has_material := bool(material.whole or material.long):
        turns = [[material.in_history(entry, budget) for entry in turn] for turn in turns]
    chosen = selection.fit(window, turns, policy, left - for_sources)
    policy = replace(policy, allowance=min(policy.allowance, int(FULLEST * (left - for_sources))))
    if has_material:
        chosen.turns = [[material.restored(entry) for entry in turn] for turn in chosen.turns]
    in_history = {entry.id for turn in chosen.turns for entry in turn}

    # Older writing takes what a full history will leave, in steps, so that it does not change with each turn.
    step = max(1, budget.room // 8)
    spare = left - for_sources - max(policy.allowance, -(-chosen.tokens // step) * step)
    room, so_far = min(spare, budget.material - material.tokens - material.excerpt_tokens), material.tokens
    for entry in reversed(written[:-1]) if policy.summarises else ():
        if entry.id not in in_history:
            material.take_whole(entry, room - material.tokens + so_far, budget)
    left += unasked - chosen.tokens - (material.tokens - so_far)

    pins = [entry for entry in material.whole.values() if entry.pinned]
    shown = in_history - chosen.digested
    notes = sorted((entry for entry in (*pins, *notes) if entry.id not in shown), key=_in_order)
    part = min(1, left / max(1, wanted))
    shares = replace(
        budget,
        facts=facts,
        excerpts=material.excerpt_tokens + int(part * more_excerpts),
        passages=int(part * budget.passages),
        recall=int(part * budget.recall),
    )
    spare = left + facts + material.excerpt_tokens
    return Plan(instructions, summary, notes, material, chosen, current, policy, shares, spare)


def note(entry: Entry) -> str:
    return f"- {entry.role}: {entry.content}"


def _material(
    before: list[Entry], written: list[Entry], files: Sequence[File], left: int, share: int, budget: Budget
) -> Material:
    """Pins take what they need. The rest has its share."""
    material = Material()
    pins = [entry for entry in before if entry.pinned]
    if pins:
        material.tokens = min(left, budget.cost(framed("key_messages", "")))
    too_long = [pin for pin in reversed(pins) if not material.take_whole(pin, left - material.tokens, budget)]
    pasted = [entry for entry in before if entry.is_material and entry.role == Role.USER and not entry.pinned]
    pieces = newest_first([file for file in files if not file.in_collection], pasted + written)
    material.take([*too_long, *pieces], max(0, min(share, left - material.tokens)), budget)
    return material


def _take_all(material: Material, files: list[File], room: int, budget: Budget) -> int:
    """All or none. Returns what they cost."""
    if (tokens := sum(budget.cost(file.whole) for file in files)) > room:
        return 0
    for file in files:
        material.take_whole(file, room, budget)
    return tokens


def _key_notes(entries: list[Entry], room: int, budget: Budget) -> tuple[list[Entry], int]:
    """The key messages that there is room for, should they all leave the history, and what they would cost."""
    key = [entry for entry in entries if entry.importance_score >= importance.KEY]
    notes, tokens = {}, budget.cost(framed("key_messages", "")) if key else 0
    for entry in sorted(key, key=lambda entry: (-entry.importance_score, -entry.seq_id)):
        entry = entry._replace(content=shorten(entry.content, max(room // 4, min(room // 2, 200)), budget.count))
        if entry.content and entry.content not in notes and (cost := budget.cost(note(entry))) <= room - tokens:
            notes[entry.content] = entry
            tokens += cost
    return list(notes.values()), tokens if notes else 0


def _in_order(entry: Entry) -> int:
    return entry.seq_id
