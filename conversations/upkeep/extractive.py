"""A summary made without a model: the old one, and the most important new lines quoted after it."""

import re
from collections.abc import Sequence

from conversations.actions import summaries
from conversations.context import importance, window
from conversations.context.assembly import Setting
from conversations.context.selection import MOST_TURNS
from conversations.context.text import one_line
from conversations.context.window import Entry, Window
from conversations.models import Conversation, Role
from retrieval.tokens import UNSPACED_RUN

MOST_WORDS = 500
FEWEST_QUOTED_WORDS = 120
QUOTE_WORDS = 30
CHARACTERS_PER_WORD = 8
CANDIDATES = 80
MARK = "» "

_UNSPACED = UNSPACED_RUN.pattern.removesuffix("+")
_WORD = re.compile(rf"{_UNSPACED}|(?:(?!{_UNSPACED})\S)+")


def without_gap(setting: Setting, current: Window) -> Window:
    """A turn that comes before the job, as just after an import, closes the gap itself. It needs no model."""
    policy, uncovered = setting.policy, current.uncovered
    if not (policy.summarises and uncovered and (current.has_gap or uncovered[0].backlog)):
        return current
    turns = window.turns_of(uncovered)
    is_behind = len(turns) > max(MOST_TURNS, policy.summary_due_at(current)) and policy.is_full(current)
    if not (turns and (current.has_gap or is_behind)):
        return current
    extend(setting.conversation, current, turns[-min(len(turns), policy.turns + 1)][0].seq_id - 1)
    return window.wake(setting.conversation, current.through, current.reach)


def extend(conversation: Conversation, current: Window, until: int) -> bool:
    """Covers the messages up to `until`. It reads only the most important of them, however many there are."""
    new = conversation.messages.filter(on_branch=True, seq_id__gt=current.summarized_until, seq_id__lte=until)
    said = new.filter(role__in=[Role.USER, Role.ASSISTANT], importance_score__gt=importance.FILLER)
    chosen = window.entries_of(said.order_by("-importance_score", "-seq_id")[:CANDIDATES])
    return summaries.store_summary(conversation, summarise(current.summary, chosen), until)


def summarise(old: str, entries: Sequence[Entry]) -> str:
    prose = "\n".join(line for line in old.splitlines() if not line.startswith(MARK)).strip()
    quotes = {line: _score(line) for line in old.splitlines() if line.startswith(MARK)}
    for entry in sorted(entries, key=lambda entry: entry.seq_id):
        line = f"{MARK}{entry.role}: {first_words(one_line(entry.content[:2000]), QUOTE_WORDS)}"
        quotes[line] = entry.importance_score
    room, kept = max(FEWEST_QUOTED_WORDS, MOST_WORDS - count_words(prose)), set()
    for line in sorted(quotes, key=quotes.__getitem__)[::-1]:  # Among equals, the newest first.
        if (words := count_words(line)) <= room:
            kept.add(line)
            room -= words
    return "\n".join([prose, *(line for line in quotes if line in kept)]).strip()


def count_words(text: str) -> int:
    """A Chinese character counts as a word."""
    return len(_WORD.findall(text))


def first_words(text: str, words: int) -> str:
    ends = [word.end() for word in _WORD.finditer(text[: words * CHARACTERS_PER_WORD])][:words]
    return text if not ends or ends[-1] >= len(text.rstrip()) else text[: ends[-1]] + "…"


def _score(quote: str) -> float:
    role, _colon, text = quote.removeprefix(MARK).partition(": ")
    return importance.score(role, text, ())
