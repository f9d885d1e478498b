"""The part of a conversation that a prompt is made from: cached, and woken from SQL on a miss.

A window holds a settled run of the current branch, which appends never alter. Any other change advances the
conversation's revision, and a window of another revision is never used.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from heapq import nlargest
from typing import Any, NamedTuple

from django.core.cache import cache
from django.db.models import Case, QuerySet, TextField, Value, When

from conversations.context import importance
from conversations.models import RUNNING, Conversation, ConversationContext, Message, Role
from runtime.prepared import Prepared

CACHE_SECONDS = 3600
MOST_MESSAGES = 160
COVERED_MESSAGES = 24
MOST_NOTES = 60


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
    reasoning: str = ""  # Only beside tool calls, with which DeepSeek's thinking models need it back.

    @classmethod
    def of(cls, message: Message) -> "Entry":
        said = (getattr(message, name) for name in cls._fields[:-1])
        return cls._make([*said, message.reasoning if message.tool_calls else ""])


_COLUMNS: list[Any] = [
    *Entry._fields[:-1],
    Case(When(tool_calls__isnull=False, then="reasoning"), default=Value(""), output_field=TextField()),
]


@dataclass(frozen=True)
class Window:
    revision: int = 0
    summary: str = ""
    summarized_until: int = 0
    checkpoint: int | None = None
    # Key messages and stored instructions from before `entries`.
    notes: tuple[Entry, ...] = ()
    # The last few messages that the summary covers, then those that it does not.
    entries: tuple[Entry, ...] = ()
    # True if messages that the summary does not cover are missing before `entries`.
    has_gap: bool = False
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

    def extended(self, entries: Iterable[Entry]) -> "Window":
        """What waking would give once the entries are stored."""
        longer = replace(self, entries=(*self.entries, *entries))
        if len(longer.uncovered) <= MOST_MESSAGES:
            return longer
        dropped, kept = longer.entries[:-MOST_MESSAGES], longer.entries[-MOST_MESSAGES:]
        key = [entry for entry in (*self.notes, *dropped) if entry.importance_score >= importance.KEY]
        notes = nlargest(MOST_NOTES, key, key=lambda entry: (entry.importance_score, entry.seq_id))
        return replace(self, notes=tuple(sorted(notes, key=lambda entry: entry.seq_id)), entries=kept, has_gap=True)


def load(conversation: Conversation, through: int | None) -> Window:
    """The window up to message `through`, or up to the first reply before it that has not ended."""
    if through is None:
        return Window(conversation.revision, from_cache=True)
    window: Window | None = cache.get(_key(conversation))
    if window is None or window.revision != conversation.revision or window.through > through:
        return wake(conversation, through)
    if window.through < through:
        newer = _between(conversation, window.through, through, MOST_MESSAGES + 1)
        if len(newer) > MOST_MESSAGES:
            return wake(conversation, through)
        window = window.extended(_settled(newer[::-1]))
    return replace(window, from_cache=True)


def wake(conversation: Conversation, through: int) -> Window:
    context = context_of(conversation)
    entries = _between(conversation, context.summarized_until, through, MOST_MESSAGES + 1)
    has_gap = len(entries) > MOST_MESSAGES
    if has_gap:
        entries.pop()
    elif context.summarized_until:
        entries += _between(conversation, 0, min(through, context.summarized_until), COVERED_MESSAGES)
    notes = []
    if entries and (has_gap or context.summarized_until):
        notes = [Entry(*row) for row in _key_messages.all(conversation.pk, entries[-1].seq_id)]
    return Window(
        conversation.revision,
        context.summary,
        context.summarized_until,
        context.checkpoint_id,
        tuple(sorted(_settled(notes), key=lambda entry: entry.seq_id)),
        tuple(_settled(entries[::-1])),
        has_gap,
    )


def keep(conversation: Conversation, window: Window) -> None:
    """Call after the commit."""
    cache.set(_key(conversation), window, CACHE_SECONDS)
    # A deletion may have cleared the cache just before this write, which must not bring its text back.
    if _revision.first(conversation.pk) != window.revision:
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
        if entry.role == Role.USER or not turns:
            turns.append([])
        turns[-1].append(entry)
    return turns


def questions_in(entries: Iterable[Entry]) -> list[str]:
    return [entry.content for entry in entries if entry.role == Role.USER]


def entries_of(messages: QuerySet[Message]) -> list[Entry]:
    return [Entry(*row) for row in messages.values_list(*_COLUMNS)]


def _between(conversation: Conversation, after: int, through: int, limit: int) -> list[Entry]:
    """Newest first."""
    return [Entry(*row) for row in _stretch.all(conversation.pk, after, through, limit=limit)]


def _settled(entries: list[Entry]) -> list[Entry]:
    return entries[: next((at for at, entry in enumerate(entries) if entry.status in RUNNING), len(entries))]


def _key(conversation: Conversation) -> str:
    # With the account and the time, a number that a restored database gives out again finds nothing.
    return f"window:{conversation.account_id}:{conversation.pk}:{conversation.created_at.timestamp()}"


def _branch(conversation_id: int) -> QuerySet[Message, Any]:
    return Message.objects.filter(conversation_id=conversation_id, on_branch=True).values_list(*_COLUMNS)


@Prepared
def _stretch(conversation_id: int, after: int, through: int, *, limit: int) -> QuerySet[Message, Any]:
    return _branch(conversation_id).filter(seq_id__gt=after, seq_id__lte=through).order_by("-seq_id")[:limit]


@Prepared
def _key_messages(conversation_id: int, before: int) -> QuerySet[Message, Any]:
    found = _branch(conversation_id).filter(seq_id__lt=before, importance_score__gte=importance.KEY)
    return found.order_by("-importance_score", "-seq_id")[:MOST_NOTES]


@Prepared
def _context(conversation_id: int) -> QuerySet[ConversationContext]:
    return ConversationContext.objects.filter(conversation_id=conversation_id)


@Prepared
def _revision(conversation_id: int) -> QuerySet[Conversation, int]:
    return Conversation.objects.filter(pk=conversation_id).values_list("revision", flat=True)
