"""The part of a conversation that a prompt is made from: cached, and woken from SQL on a miss.

A window holds a settled run of the current branch, which appends never alter. Any other change advances the
conversation's revision, and a window of another revision is never used.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from django.core.cache import cache
from django.db.models import Case, Q, QuerySet, TextField, Value, When

from conversations.context import importance
from conversations.context.budget import Budget, model_of
from conversations.models import (
    OMISSION,
    RUNNING,
    Conversation,
    ConversationContext,
    Message,
    Role,
    Span,
    Strategy,
    for_models,
)
from providers.tokens import MESSAGE_OVERHEAD
from runtime.prepared import Prepared

CACHE_SECONDS = 3600
# A window holds this many messages however long they are, and more as far as its reach goes.
FEWEST_MESSAGES = 160
COVERED_MESSAGES = 24
MATERIAL_PAGE = 20
# Enough for any text and any model.
CHARACTERS_PER_TOKEN = 6
MESSAGE_CHARACTERS = MESSAGE_OVERHEAD * CHARACTERS_PER_TOKEN


class Entry(NamedTuple):
    id: int
    seq_id: int
    role: str
    content: str
    importance_score: float = 0
    name: str = ""
    digest: str = ""
    status: str = "complete"
    backlog: bool = False
    tool_calls: list[dict[str, Any]] | None = None
    tool_call_id: str = ""
    attachments: list[dict[str, Any]] | None = None
    pinned: bool = False
    is_material: bool = False
    reasoning: str = ""  # Only beside tool calls, with which DeepSeek's thinking models need it back.

    @classmethod
    def of(cls, message: Message) -> "Entry":
        said = (getattr(message, name) for name in cls._fields[:-1])
        return cls.from_row([*said, message.reasoning if message.tool_calls else "", message.withheld])

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> "Entry":
        return cls._make(row[:-1]).without(row[-1]) if row[-1] else cls._make(row[:-1])

    def without(self, withheld: Sequence[Span]) -> "Entry":
        """What has no spans of its own goes too."""
        content = for_models(self.content, withheld)
        images = None if content == OMISSION else self.attachments
        calls = without_arguments(self.tool_calls)
        return self._replace(content=content, digest="", reasoning="", tool_calls=calls, attachments=images)


def without_arguments(calls: list[dict[str, Any]] | None) -> list[dict[str, Any]] | None:
    return calls and [
        {"id": call.get("id"), "type": "function", "function": {"name": name, "arguments": "{}"}}
        for call in calls
        for name in [(call.get("function") or call.get("custom") or {}).get("name", "")]
    ]


_COLUMNS: list[Any] = [
    *Entry._fields[:-1],
    Case(When(tool_calls__isnull=False, then="reasoning"), default=Value(""), output_field=TextField()),
    "withheld",
]


class Reach(NamedTuple):
    """How far back a window reads, in characters, so that it holds all that its budget could take."""

    history: int = 0
    material: int = 0

    @classmethod
    def of(cls, conversation: Conversation, budget: Budget | None = None) -> "Reach":
        budget = budget or Budget.of(model_of(conversation))
        # Twice the allowance, so that a summary that is a little late still finds every message.
        history = 2 * budget.history if conversation.chosen_strategy == Strategy.LAYERED else 0
        return cls(CHARACTERS_PER_TOKEN * history, CHARACTERS_PER_TOKEN * budget.room)


@dataclass(frozen=True)
class Window:
    revision: int = 0
    summary: str = ""
    summarized_until: int = 0
    checkpoint: int | None = None
    # Pins, key messages, material and stored instructions from before `entries`.
    notes: tuple[Entry, ...] = ()
    # The last few messages that the summary covers, then those that it does not.
    entries: tuple[Entry, ...] = ()
    # True if messages that the summary does not cover are missing before `entries`.
    has_gap: bool = False
    stepped_at: datetime | None = None
    reach: Reach = field(default_factory=Reach)
    from_cache: bool = field(default=False, compare=False)

    @property
    def through(self) -> int:
        return self.entries[-1].seq_id if self.entries else 0

    @property
    def uncovered(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.seq_id > self.summarized_until]

    @property
    def instructions(self) -> list[str]:
        return [entry.content for entry in (*self.notes, *self.entries) if entry.role == Role.SYSTEM]

    @property
    def is_overgrown(self) -> bool:
        """Appends have taken it far past what waking would read."""
        return len(self.entries) > 2 * FEWEST_MESSAGES and _size(self.entries) > 2 * self.reach.history

    def extended(self, entries: Iterable[Entry]) -> "Window":
        return replace(self, entries=(*self.entries, *entries))


def load(conversation: Conversation, through: int | None, reach: Reach) -> Window:
    """The window up to message `through`, or up to the first reply before it that has not ended."""
    if through is None:
        return Window(conversation.revision, reach=reach, from_cache=True)
    window: Window | None = cache.get(_key(conversation))
    if window is None or window.revision != conversation.revision or window.through > through:
        return wake(conversation, through, reach)
    if window.reach != reach and (window.has_gap or window.summarized_until):
        return wake(conversation, through, reach)
    if window.through < through:
        newer = _between(conversation, window.through, through, FEWEST_MESSAGES)
        if len(newer) == FEWEST_MESSAGES:
            return wake(conversation, through, reach)
        window = window.extended(less_held(conversation, _settled(newer[::-1])))
    window = replace(window, reach=reach, from_cache=True)
    return wake(conversation, through, reach) if window.is_overgrown else window


def wake(conversation: Conversation, through: int, reach: Reach, turns: int = 0) -> Window:
    """With `turns`, it holds that many if they could fit into a prompt, whether or not the summary covers them."""
    context, is_held = context_of(conversation), conversation.held_from is not None

    def is_enough(entries: list[Entry]) -> bool:
        if turns:
            return len(questions_in(entries)) >= turns or _size(entries) > reach.material
        return _size(entries) > reach.history

    after = 0 if turns else context.summarized_until
    entries, has_more = _read_back(lambda end: _between(conversation, after, end, FEWEST_MESSAGES), through, is_enough)
    has_gap = has_more and entries[-1].seq_id > context.summarized_until + 1
    if after and not has_gap:
        entries += _between(conversation, 0, min(through, after), COVERED_MESSAGES)
    notes = _notes(conversation, entries[-1].seq_id - 1, reach) if entries and (has_more or after) else []
    return Window(
        conversation.revision,
        "" if (conversation.held_from or 0) <= context.summarized_until and is_held else context.summary,
        context.summarized_until,
        context.checkpoint_id,
        less_held(conversation, sorted(_settled(notes), key=lambda entry: entry.seq_id)),
        less_held(conversation, _settled(entries[::-1])),
        has_gap,
        context.stepped_at,
        reach,
    )


def keep(conversation: Conversation, window: Window) -> None:
    """Call after the commit."""
    if window.is_overgrown:
        return discard(conversation)
    cache.set(_key(conversation), window, CACHE_SECONDS)
    # A deletion may have cleared the cache just before this write, which must not bring its text back.
    if revision_of.first(conversation.pk) != window.revision:
        discard(conversation)


def discard(conversation: Conversation) -> None:
    cache.delete(_key(conversation))


def context_of(conversation: Conversation) -> ConversationContext:
    """An empty one until there is a summary."""
    return _context.first(conversation.pk) or ConversationContext()


def turns_of(entries: Sequence[Entry]) -> list[list[Entry]]:
    """A turn is a user's message and all that follows it, so a tool call is never parted from its result."""
    turns: list[list[Entry]] = []
    for entry in entries:
        if entry.role == Role.SYSTEM:
            continue
        if not turns or (entry.role == Role.USER and not _shows_result(turns[-1], entry)):
            turns.append([])
        turns[-1].append(entry)
    return turns


def _shows_result(turn: list[Entry], entry: Entry) -> bool:
    """A tool's images are stored as a user's message with no words, which asks nothing new."""
    return not entry.content and len(turn) > 1 and turn[-1].role != Role.ASSISTANT


def questions_in(entries: Iterable[Entry]) -> list[str]:
    return [entry.content for entry in entries if entry.role == Role.USER]


def entries_of(messages: QuerySet[Message]) -> list[Entry]:
    return [Entry.from_row(row) for row in messages.values_list(*_COLUMNS)]


def _read_back(
    page: Callable[[int], list[Entry]],
    through: int,
    is_enough: Callable[[list[Entry]], bool],
    size: int = FEWEST_MESSAGES,
) -> tuple[list[Entry], bool]:
    """Pages of `size`, newest first, and whether there are older ones."""
    entries: list[Entry] = []
    while found := page(entries[-1].seq_id - 1 if entries else through):
        if entries and is_enough(entries):
            return entries, True
        entries += found
        if len(found) < size:
            break
    return entries, False


def _notes(conversation: Conversation, through: int, reach: Reach) -> list[Entry]:
    def material(role: str) -> list[Entry]:
        def page(end: int) -> list[Entry]:
            return [Entry.from_row(row) for row in _material.all(conversation.pk, end, role)]

        return _read_back(page, through, lambda entries: _size(entries) > reach.material, MATERIAL_PAGE)[0]

    # About as many short ones as their share could hold. A limit is compiled into its query, so it has few values.
    most = 1 << max(6, (reach.material // 2000).bit_length())
    rows = [*_pinned.all(conversation.pk, through), *_key_messages.all(conversation.pk, through, limit=most)]
    found = [*map(Entry.from_row, rows), *material(Role.USER.value), *material(Role.ASSISTANT.value)]
    return list({entry.id: entry for entry in found}.values())


def _size(entries: Sequence[Entry]) -> int:
    return sum(len(entry.content) for entry in entries) + MESSAGE_CHARACTERS * len(entries)


def _between(conversation: Conversation, after: int, through: int, limit: int) -> list[Entry]:
    """Newest first."""
    return [Entry.from_row(row) for row in _stretch.all(conversation.pk, after, through, limit=limit)]


def _settled(entries: list[Entry]) -> list[Entry]:
    return entries[: next((at for at, entry in enumerate(entries) if entry.status in RUNNING), len(entries))]


def less_held(conversation: Conversation, entries: Iterable[Entry]) -> tuple[Entry, ...]:
    if conversation.held_from is None:
        return tuple(entries)
    return tuple(
        each.without([(0, len(each.content))]) if conversation.holds(each.seq_id) else each for each in entries
    )


def _key(conversation: Conversation) -> str:
    # With the account and the time, a number that a restored database gives out again finds nothing.
    return f"window:{conversation.account_id}:{conversation.pk}:{conversation.created_at.timestamp()}"


def _branch(conversation_id: int) -> QuerySet[Message, Any]:
    return Message.objects.filter(conversation_id=conversation_id, on_branch=True).values_list(*_COLUMNS)


@Prepared
def _stretch(conversation_id: int, after: int, through: int, *, limit: int) -> QuerySet[Message, Any]:
    return _branch(conversation_id).filter(seq_id__gt=after, seq_id__lte=through).order_by("-seq_id")[:limit]


@Prepared
def _pinned(conversation_id: int, through: int) -> QuerySet[Message, Any]:
    """With the stored instructions, which score the same."""
    found = _branch(conversation_id).filter(seq_id__lte=through, importance_score__gte=importance.PINNED)
    return found.filter(Q(pinned=True) | Q(role=Role.SYSTEM))


@Prepared
def _key_messages(conversation_id: int, through: int, *, limit: int) -> QuerySet[Message, Any]:
    found = _branch(conversation_id).filter(seq_id__lte=through, importance_score__gte=importance.KEY, pinned=False)
    return found.order_by("-importance_score", "-seq_id")[:limit]


@Prepared
def _material(conversation_id: int, through: int, role: str) -> QuerySet[Message, Any]:
    # As a comparison, since SQLite takes no index for a bare flag.
    found = _branch(conversation_id).filter(is_material=Value(True), seq_id__lte=through, role=role)
    return found.order_by("-seq_id")[:MATERIAL_PAGE]


@Prepared
def _context(conversation_id: int) -> QuerySet[ConversationContext]:
    return ConversationContext.objects.filter(conversation_id=conversation_id)


@Prepared
def revision_of(conversation_id: int) -> QuerySet[Conversation, int]:
    return Conversation.objects.filter(pk=conversation_id).values_list("revision", flat=True)
