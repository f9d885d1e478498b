"""Builds a prompt within a token budget. Pure functions: the same window always gives the same bytes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain, zip_longest

from conversations.context import importance, selection
from conversations.context.selection import Policy, Selection, Turn
from conversations.context.sources import Found
from conversations.context.text import defuse, one_line, prompt_text, section, shorten
from conversations.context.window import Entry, Window
from conversations.models import Role, Strategy
from providers.messages import chat_message
from providers.shaping import alternate
from providers.tokens import MESSAGE_OVERHEAD, estimate_prompt_tokens, estimate_tokens
from providers.types import Json

MOST_SOURCE_TOKENS = 4000
MOST_NOTE_TOKENS = 1500
NOTE_TOKENS = 200
PINNED_NOTE_TOKENS = 1000
# Stands before a history that opens with the assistant, which some chat templates refuse.
OPENING = "…"


class TooLong(Exception):
    def __init__(self, tokens: int, room: int) -> None:
        self.tokens, self.room = tokens, room


@dataclass
class Plan:
    """All of a prompt but what sources add, for which it leaves `source_tokens`."""

    instructions: str
    summary: str
    notes: list[Entry]
    selection: Selection
    current: Turn
    source_tokens: int

    @cached_property
    def earlier(self) -> list[Entry]:
        return list(chain.from_iterable(self.selection.turns))


@dataclass
class Prompt:
    plan: Plan
    # An image is a part of type "attachment" until `images.inline` has read it.
    messages: list[Json]
    tokens: int
    found: list[Found] = field(default_factory=list)


def make_plan(window: Window, policy: Policy, instructions: str, budget: int) -> Plan:
    instructions = "\n\n".join(dict.fromkeys(filter(None, [instructions, *window.instructions])))
    past, current = selection.split(window)
    room = budget - estimate_tokens(instructions) - 3 * MESSAGE_OVERHEAD
    if (asked := selection.tokens_of(current)) > room:
        raise TooLong(asked, max(0, room))
    # The same share is set aside for this turn whatever its size, so that the window does not move with it.
    this_turn = max(asked, min(room, asked + 200), min(MOST_SOURCE_TOKENS, room // 3))
    room -= this_turn
    summary = shorten(window.summary, room // 3 - _frame("conversation_summary")) if policy.summarises else ""
    room -= _frame("conversation_summary") + estimate_tokens(summary) if summary else 0
    wanted = selection.wanted_turns(window, past, policy)
    notes = _notes(window, current, policy, min(MOST_NOTE_TOKENS, room // 3) - _frame("key_messages"))
    room -= _frame("key_messages") + sum(estimate_tokens(_note(entry)) + 1 for entry in notes) if notes else 0
    chosen = selection.fit(window, wanted, policy, room)
    shown = {entry.id for turn in chosen.turns for entry in turn} - chosen.digested
    source_tokens = min(MOST_SOURCE_TOKENS, this_turn - asked + room - chosen.tokens)
    return Plan(instructions, summary, [e for e in notes if e.id not in shown], chosen, current, source_tokens)


def build(plan: Plan, findings: Sequence[Sequence[Found]] = ()) -> Prompt:
    found = _within(findings, plan.source_tokens)

    def sections(*tags: str) -> list[str]:
        texts = {tag: [each.text for each in found if each.section == tag] for tag in tags}
        return [_framed(tag, "\n".join(lines)) for tag, lines in texts.items() if lines]

    system = [plan.instructions, *sections("known_facts")]
    if plan.summary:
        system.append(_framed("conversation_summary", plan.summary))
    if plan.notes:
        system.append(_framed("key_messages", "\n".join(map(_note, plan.notes))))
    history = [message for turn in plan.selection.turns for message in _messages(turn)]
    history += _messages(plan.current, sections("recalled_memory", "reference_documents"))
    if history and history[0]["role"] != Role.USER:
        history.insert(0, {"role": "user", "content": OPENING})
    messages = alternate([{"role": "system", "content": "\n\n".join(filter(None, system))}, *history])
    return Prompt(plan, messages, estimate_prompt_tokens(messages), found)


def _framed(tag: str, text: str) -> str:
    return f"{prompt_text(__file__, tag)}\n{section(tag, text)}"


@cache
def _frame(tag: str) -> int:
    return estimate_tokens(_framed(tag, "")) + 3


def _within(findings: Sequence[Sequence[Found]], tokens: int) -> list[Found]:
    """Takes from the sources in turn, known facts first, so that none crowds the others out."""
    offered = [each for round_ in zip_longest(*findings) for each in round_ if each]
    taken: list[Found] = []
    for each in sorted(offered, key=lambda each: each.section != "known_facts"):
        opens_section = all(other.section != each.section for other in taken)
        cost = estimate_tokens(each.text) + 1 + (_frame(each.section) if opens_section else 0)
        if cost <= tokens:
            taken.append(each)
            tokens -= cost
    chosen = set(map(id, taken))
    return [each for source in findings for each in source if id(each) in chosen]


def _notes(window: Window, current: Turn, policy: Policy, tokens: int) -> list[Entry]:
    """The key messages that there is room for, should they all leave the window."""
    if policy.strategy != Strategy.LAYERED:
        return []
    candidates = [
        entry
        for entry in (*window.notes, *window.entries)
        if entry.importance_score >= importance.KEY and entry.role != Role.SYSTEM and entry not in current
    ]
    notes, texts = [], set()
    for entry in sorted(candidates, key=lambda entry: (-entry.importance_score, -entry.seq_id)):
        most = PINNED_NOTE_TOKENS if entry.importance_score >= importance.PINNED else NOTE_TOKENS
        entry = entry._replace(content=shorten(one_line(entry.content), min(most, tokens - 20)))
        if entry.content and entry.content not in texts and (cost := estimate_tokens(_note(entry)) + 1) <= tokens:
            notes.append(entry)
            texts.add(entry.content)
            tokens -= cost
    return sorted(notes, key=lambda entry: entry.seq_id)


def _note(entry: Entry) -> str:
    return f"- {entry.role}: {entry.content}"


def _messages(turn: Turn, context: Sequence[str] = ()) -> list[Json]:
    """Providers refuse a tool call with no result, and a result with no call."""
    answered = {entry.tool_call_id for entry in turn if entry.role == Role.TOOL}
    called: set[str] = set()
    messages: list[Json] = []
    if context and not (turn and turn[0].role == Role.USER):
        messages.append({"role": "user", "content": "\n\n".join(context)})
    for entry in turn:
        speaker = f"{one_line(entry.name)}: " if entry.name and entry.role == Role.USER else ""
        text = defuse(speaker + entry.content)
        if entry.role == Role.USER:
            text = "\n\n".join([*context, text])
        images = [{"type": "attachment", "attachment": image} for image in entry.attachments or ()]
        calls = [call for call in entry.tool_calls or () if call.get("id") in answered]
        called.update(call["id"] for call in calls)
        if entry.tool_call_id in called if entry.role == Role.TOOL else text or images or calls:
            images = images if entry.role == Role.USER else []
            messages.append(chat_message(entry.role, text, images, calls, entry.tool_call_id, entry.reasoning))
    return messages
