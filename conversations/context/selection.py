"""Which turns of a window go into the prompt. Pure functions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import orjson

from conversations.context import importance
from conversations.context.budget import Budget
from conversations.context.text import defuse, shorten
from conversations.context.window import Entry, Window, turns_of
from conversations.models import Conversation, Role, Strategy
from providers.tokens import IMAGE_TOKENS, MESSAGE_OVERHEAD, Rates

FEWEST_TURNS = 8
MOST_TURNS = 20
# Important turns that stay in the window although the summary covers them.
KEPT_TURNS = 4
# The summary advances many turns at once, so that the prompt's start seldom changes.
SHORT_STEP = 6
DEFAULT_TURNS = 10
NEWEST_TURNS = 2
DROP_STEP = 4
DIGEST_FROM_CHARACTERS = 200

Turn = list[Entry]


@dataclass(frozen=True)
class Policy:
    strategy: str = Strategy.LAYERED
    turns: int = FEWEST_TURNS
    allowance: int = 0  # The tokens to which the history grows before it is summarised.
    rates: Rates = field(default_factory=Rates)

    @classmethod
    def of(cls, conversation: Conversation, budget: Budget) -> "Policy":
        if (strategy := conversation.chosen_strategy) == Strategy.LAYERED:
            return cls(allowance=budget.history, rates=budget.rates)
        assistant = conversation.usable_assistant
        turns = conversation.window_turns or (assistant and assistant.window_turns) or DEFAULT_TURNS
        return cls(strategy, turns, rates=budget.rates)

    @property
    def summarises(self) -> bool:
        return self.strategy != Strategy.TRUNCATE

    def summary_due_at(self, window: Window) -> int:
        """The number of uncovered turns at which the summary advances, leaving `turns` of them."""
        if self.strategy != Strategy.LAYERED:
            return self.turns + SHORT_STEP
        return MOST_TURNS - KEPT_TURNS if window.summarized_until else MOST_TURNS

    def summary_is_due(self, window: Window) -> bool:
        has_enough_turns = len(turns_of(window.uncovered)) >= self.summary_due_at(window)
        return self.summarises and (window.has_gap or (has_enough_turns and self.is_full(window)))

    def is_full(self, window: Window, times: float = 1) -> bool:
        """What was pasted has a share of its own."""
        history = [entry for entry in window.uncovered if not (entry.is_material and entry.role == Role.USER)]
        return tokens_of(history, self.rates) >= times * self.allowance


@dataclass
class Selection:
    turns: list[Turn]
    tokens: int = 0
    digested: set[int] = field(default_factory=set)
    # The tokens that the turns would take whole, as a share of the room.
    pressure: float = 0
    # The last message that the budget forced out before the summary covered it.
    forced_until: int = 0
    is_cut: bool = False  # A turn has lost its middle.


def tokens_of(entries: Sequence[Entry], rates: Rates) -> int:
    texts, others = [entry.content for entry in entries], MESSAGE_OVERHEAD * len(entries)
    for entry in entries:
        if entry.name:
            texts.append(f"{entry.name}: ")
        if entry.tool_calls:
            texts += [orjson.dumps(entry.tool_calls).decode(), entry.reasoning]
        if entry.attachments:
            others += IMAGE_TOKENS * len(entry.attachments)
    return rates.count(defuse("".join(texts))) + others


def wanted_turns(window: Window, past: list[Turn], policy: Policy) -> list[Turn]:
    """What the strategy keeps when there is room. It changes only when the summary does."""
    if not policy.summarises:
        return past[-policy.turns :]
    covered = [turn for turn in past if turn[-1].seq_id <= window.summarized_until]
    uncovered = past[len(covered) :]
    kept: list[Turn] = []
    if policy.strategy == Strategy.LAYERED:
        places = max(0, min(KEPT_TURNS, MOST_TURNS - len(uncovered)))
        important = [turn for turn in covered if _importance(turn) >= importance.IMPORTANT and turn[0].role == "user"]
        kept = sorted(important, key=lambda turn: (-_importance(turn), -turn[0].seq_id))[:places]
    # After a deletion, or a summary made early for lack of room, covered turns make up the number.
    if (missing := policy.turns - len(uncovered)) > 0:
        kept = [turn for turn in kept if turn not in covered[-missing:]] + covered[-missing:]
    return sorted(kept, key=lambda turn: turn[0].seq_id) + uncovered


def fit(window: Window, turns: list[Turn], policy: Policy, room: int) -> Selection:
    """Makes room with digests first, then by leaving turns out, the least important first."""
    rates = policy.rates
    tokens = tokens_of(list(chain.from_iterable(turns)), rates)
    selection = Selection(turns, tokens, pressure=tokens / max(1, room))
    if tokens <= room:
        return selection
    older = max(0, len(turns) - NEWEST_TURNS)
    if policy.strategy == Strategy.LAYERED:
        selection.digested = {entry.id for turn in turns[:older] for entry in turn if entry.digest}
        turns = [[e._replace(content=e.digest) if e.id in selection.digested else e for e in turn] for turn in turns]
    cut = {at for at, turn in enumerate(turns) if tokens_of(turn, rates) > room}
    turns = [_shortened(turn, room // 2, rates) if at in cut else turn for at, turn in enumerate(turns)]
    costs = [tokens_of(turn, rates) for turn in turns]
    order = sorted(range(older), key=lambda at: _hold(window, turns[at], policy)) + list(range(older, len(turns)))
    total, count = sum(costs), 0
    while count < len(order) and total > room:
        total -= costs[order[count]]
        count += 1
    # Leaving out a few at once keeps the prompt's start the same for the next turns.
    if len(turns) - (stepped := -(-count // DROP_STEP) * DROP_STEP) >= DROP_STEP:
        count = stepped
    left_out = set(order[:count])
    selection.is_cut = bool(cut - left_out)
    selection.turns = [turn for at, turn in enumerate(turns) if at not in left_out]
    selection.tokens = sum(costs) - sum(costs[at] for at in left_out)
    last_out = max((turns[at][-1].seq_id for at in left_out if at < older), default=0)
    selection.forced_until = last_out if last_out > window.summarized_until else 0
    return selection


def split(window: Window) -> tuple[list[Turn], Turn]:
    """The past turns, and the one that the model is to go on from."""
    *past, current = turns_of(window.entries) or [[]]
    return past, current


def _importance(turn: Turn) -> float:
    return max(entry.importance_score for entry in turn)


def _hold(window: Window, turn: Turn, policy: Policy) -> int:
    if policy.strategy != Strategy.LAYERED:
        return 0
    if turn[-1].seq_id <= window.summarized_until:
        return 0
    if _importance(turn) >= importance.IMPORTANT:
        return 3
    return 1 if turn[0].importance_score <= importance.FILLER else 2


def _shortened(turn: Turn, tokens: int, rates: Rates) -> Turn:
    """Keeps both ends of each message of a turn that could never fit whole."""
    share = tokens // (len(turn) + sum(bool(entry.reasoning) for entry in turn))
    return [
        entry._replace(
            content=shorten(entry.content, share, rates.count),
            reasoning=shorten(entry.reasoning, share, rates.count),
            attachments=None,
        )
        for entry in turn
    ]
