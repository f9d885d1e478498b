"""Writes out a plan, with what the sources found, as the messages for a model. Pure functions."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from conversations.context import steps
from conversations.context.material import quoted
from conversations.context.plan import Plan, note
from conversations.context.selection import Turn, tokens_of
from conversations.context.sources import Found
from conversations.context.text import defuse, framed, one_line
from conversations.models import Role
from providers.messages import chat_message
from providers.request_body import alternate
from providers.types import Json

# Stands before a history that opens with the assistant, which some chat templates refuse.
OPENING = "…"
# What each section counts as. All but the first change from turn to turn, so they come last.
PARTS = {
    "known_facts": "facts",
    "recalled_memory": "recall",
    "excerpts": "material",
    "reference_documents": "passages",
    "memory_notice": "recall",
}


@dataclass
class Prompt:
    # An image is a part of type "attachment" until `images.inline` has read it.
    messages: list[Json]
    parts: Counter[str]  # The tokens that each takes.
    found: list[Found]
    passing: str  # What stands before the question in this prompt alone.


def build(plan: Plan, findings: Sequence[Sequence[Found]] = (), earlier: steps.EarlierSteps | None = None) -> Prompt:
    found, budget = _within(findings, plan), plan.budget
    parts = Counter(history=plan.selection.tokens, question=tokens_of(plan.current, budget.rates))
    parts["material"] = plan.material.tokens - sum(budget.cost(entry.content) for entry in plan.notes if entry.pinned)

    def sections(part: str, tag: str, lines: list[str]) -> list[str]:
        texts = [framed(tag, "\n".join(lines))] if any(lines) else []
        parts[part] += sum(map(budget.cost, texts))
        return texts

    facts, *context = (
        sections(part, tag, [each.text for each in found if each.section == tag and each.text])
        for tag, part in PARTS.items()
    )
    summary = sections("summary", "conversation_summary", [plan.summary])
    notes = sections("notes", "key_messages", list(map(note, plan.notes)))
    parts["instructions"] = budget.cost(plan.instructions)

    # They take only what nothing else wants, and leave most of that for this reply's own.
    room = min(steps.MOST_EARLIER_TOKENS, (budget.room - parts.total()) // 2)
    calls, parts["steps"] = steps.within(earlier or {}, room, budget)

    turns, files = [*plan.selection.turns, plan.current], defaultdict(list)
    asked = {turn[0].seq_id for turn in turns if turn and turn[0].role == Role.USER}
    carried = [(entry.seq_id, entry.id, quoted(entry)) for entry in plan.carried]
    for file, text in sorted(plan.material.files, key=lambda each: each[0].numbers.start):
        files[file.seq_id].append(text) if file.seq_id in asked else carried.append((file.seq_id, 0, text))
    history = [chat_message("user", text) for *_place, text in sorted(carried, key=lambda each: each[:2])]
    history += [message for turn in turns[:-1] for message in _messages(turn, files, calls)]
    passing = [text for texts in context for text in texts]
    history += _messages(plan.current, files, calls, passing)
    if history and history[0]["role"] != Role.USER:
        history.insert(0, chat_message("user", OPENING))
    system = "\n\n".join(filter(None, [plan.instructions, *facts, *summary, *notes]))
    messages = alternate([chat_message("system", system), *history])
    return Prompt(messages, +parts, found, "".join(f"{text}\n\n" for text in passing))


def _within(findings: Sequence[Sequence[Found]], plan: Plan) -> list[Found]:
    """Sources keep to their shares. Should one not, they take turns, so that it cannot crowd the others out."""
    offered = [each for round_ in zip_longest(*findings) for each in round_ if each]
    taken, opened, left = set(), set(), plan.spare
    for each in sorted(offered, key=lambda each: each.section not in ("known_facts", "memory_notice")):
        cost = plan.budget.count(each.text + "\n")
        if each.section not in opened:
            cost += plan.budget.cost(framed(each.section, ""))
        if cost <= left:
            taken.add(id(each))
            opened.add(each.section)
            left -= cost
    return [each for source in findings for each in source if id(each) in taken]


def _messages(
    turn: Turn, files: Mapping[int, list[str]], steps_of: Mapping[int, list[Json]], context: Sequence[str] = ()
) -> list[Json]:
    """Providers refuse a tool call with no result, and a result with no call."""
    answered = {entry.tool_call_id for entry in turn if entry.role == "tool"}
    called: set[str] = set()
    messages: list[Json] = []
    if context and not (turn and turn[0].role == Role.USER):
        messages.append(chat_message("user", "\n\n".join(context)))
    for entry in turn:
        if entry.role == "user":
            text = defuse(f"{one_line(entry.name)}: {entry.content}" if entry.name else entry.content)
            text = "\n\n".join(
                filter(None, [*files.get(entry.seq_id, ()), *(context if entry is turn[0] else ()), text])
            )
            images = [{"type": "attachment", "attachment": image} for image in entry.attachments or ()]
            messages.append(chat_message("user", text, images))
        elif entry.role != "tool" or entry.tool_call_id in called:
            calls = [call for call in entry.tool_calls or () if call.get("id") in answered]
            called.update(call["id"] for call in calls)
            messages += steps_of.get(entry.id, ())
            text = defuse(entry.content) or (OPENING if entry.id in steps_of else "")
            messages.append(chat_message(entry.role, text, (), calls, entry.tool_call_id, entry.reasoning))
    return [message for message in messages if message["content"] or len(message) > 2]
