"""The rolling summary: the old one plus only the messages that are leaving the window."""

import re
from collections.abc import Iterator
from datetime import timedelta

from django.utils import timezone

from conversations.actions import summaries
from conversations.context import window
from conversations.context.assembly import Setting
from conversations.context.selection import MOST_TURNS, Policy, Turn
from conversations.context.text import section, shorten
from conversations.context.window import Entry, Window
from conversations.models import ConversationContext, Role
from conversations.upkeep import extractive, utility_model
from providers.tokens import estimate_tokens
from providers.types import ModelSpec, ProviderError
from runtime.errors import Refusal

TRIES = 3
GIST_TOKENS = 600
LONGEST_WORDS = 2500
MOST_KEY_MESSAGES = 2

_KEY_LINE = re.compile(r"(?im)^[^\w\n]*+KEY[^\w\n:：]*+[:：](.*+)\Z")


class TryLater(Exception):
    """The model failed, and the window still has room to wait for it."""


def advance(setting: Setting, context: ConversationContext, current: Window, policy: Policy, forced_until: int) -> bool:
    """Takes one step if one is due, and returns whether to look again. Turns up to `forced_until` are due early."""
    conversation, turns = setting.conversation, window.turns_of(current.uncovered)
    if current.has_gap:
        if current.entries:  # Else the window opens with a reply that is still running.
            extractive.extend(conversation, current, current.entries[0].seq_id - 1)
            summaries.note_progress(conversation, rebuilding=True)
        return bool(current.entries)
    if policy.summary_is_due(current) or (context.rebuilding and policy.is_full(current)):
        due = turns[: -policy.turns]
    else:
        due = [turn for turn in turns if turn[-1].seq_id <= forced_until]
    if not due:
        if context.rebuilding:
            summaries.note_progress(conversation, rebuilding=False)
        return False
    model = utility_model.utility_model(conversation)
    if backlog := [turn for turn in due if any(entry.backlog for entry in turn)]:
        extractive.extend(conversation, current, backlog[-1][-1].seq_id)
    elif model.is_starter or not _by_model(setting, context, current, model, due):
        has_room = len(turns) < max(MOST_TURNS, policy.summary_due_at(current) + 1) or not policy.is_full(current, 1.2)
        if not model.is_starter and context.failures < TRIES and has_room:
            raise TryLater
        extractive.extend(conversation, current, due[-1][-1].seq_id)
    return True


def _by_model(
    setting: Setting, context: ConversationContext, current: Window, model: ModelSpec, due: list[Turn]
) -> bool:
    """A small model reads a large step in parts. The summary is stored once, so the prompt's start changes once."""
    if context.retry_at and context.retry_at > timezone.now():
        return False
    conversation, words = setting.conversation, _most_words(setting, model)
    room = utility_model.room_for(model, max(2 * words, estimate_tokens(current.summary)))
    summary, until, key_seqs, calls = current.summary, 0, list[int](), 0
    for entries in _parts(due, room):
        material = f"{section('conversation_summary', summary)}\n\n{utility_model.transcript(entries, room)}"
        try:
            answer = utility_model.ask(
                conversation, model, "summary", material, words=words * 7 // 10, characters=words * 9 // 10
            )
        except Refusal:  # Over quota, which no retry will mend today.
            context.failures = TRIES
            break
        except ProviderError:
            answer = ""
        calls += 1
        longer, marked = _read(answer, entries, words)
        context.failures = 0 if longer else min(context.failures + 1, 2 * TRIES)
        context.retry_at = None if longer else timezone.now() + timedelta(seconds=3**context.failures)
        # The next part would be sent after a deletion that has already been promised.
        if not longer or not summaries.is_unchanged(conversation):
            break
        summary, until, key_seqs = longer, entries[-1].seq_id, key_seqs + marked
    if calls:
        progress = {"failures": context.failures, "retry_at": context.retry_at}
        summaries.note_progress(conversation, model_calls=context.model_calls + calls, **progress)
    if until:
        summaries.store_summary(conversation, summary, until, key_seqs)
    return bool(until) or not summaries.is_unchanged(conversation)


def _most_words(setting: Setting, model: ModelSpec) -> int:
    """The summary grows with the model that reads it, as far as the one that writes it can follow."""
    return max(extractive.MOST_WORDS, min(setting.budget.room // 64, model.max_output_tokens // 3, LONGEST_WORDS))


def _parts(due: list[Turn], room: int) -> Iterator[list[Entry]]:
    """Material stays in the prompt by itself, so the summary needs only the gist of it."""
    part: list[Entry] = []
    left = room
    for turn in due:
        turn = [
            each._replace(content=shorten(each.content, GIST_TOKENS)) if each.is_material else each for each in turn
        ]
        cost = sum(estimate_tokens(entry.content) + 10 for entry in turn)
        if part and cost > left:
            yield part
            part, left = [], room
        part, left = part + turn, left - cost
    yield part


def _read(answer: str, entries: list[Entry], words: int) -> tuple[str, list[int]]:
    named = set(re.findall(r"\d+", line[1])) if (line := _KEY_LINE.search(answer)) else set()
    key_seqs = [entry.seq_id for entry in entries if entry.role == Role.USER and str(entry.seq_id) in named]
    summary = re.sub(r"</?conversation_summary>", "", _KEY_LINE.sub("", answer)).strip()
    return extractive.first_words(summary, words), key_seqs[:MOST_KEY_MESSAGES]
