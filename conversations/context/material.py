"""What a chat works on: its files, long pasted text, and what the model wrote at length. Whole, while it fits."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from conversations.context.budget import Budget
from conversations.context.text import framed, one_line, prompt_text, shorten
from conversations.context.window import Entry
from conversations.models import Role

# From here a message is material: in UTF-8 bytes, or in lines of what was pasted or of a reply's fenced code.
LONG = {Role.USER.value: (1500, 15), Role.ASSISTANT.value: (4000, 30)}
STUB_TOKENS = 120
# No model's rates make a text this much cheaper than the default ones do.
CHEAPEST = 3

_FENCE = re.compile(r"^ {0,3}(?:```|~~~)", re.MULTILINE)


def is_material(role: str, content: str) -> bool:
    most_bytes, most_lines = LONG.get(role, (0, 0))
    if not most_bytes or len(content) < 300:
        return False
    if len(content) >= most_bytes or len(content.encode(errors="replace")) >= most_bytes:
        return True
    counted = [content] if role == Role.USER else _FENCE.split(content)[1::2]
    return any(text.count("\n") >= most_lines for text in counted)


@dataclass
class File:
    """A document that a turn could be given whole."""

    id: int
    name: str
    tokens: int
    # Those that the model cites its passages by.
    numbers: range
    # Gives its text, with those numbers in it, and the passages' ids. Called only if it may fit.
    read: Callable[[], tuple[str, Sequence[int]]]
    problem: str = ""  # Why it could not be read.
    in_collection: bool = False
    seq_id: int = 0  # The message that it came with.
    tables: str = ""  # What the model's code can query of it.

    @cached_property
    def contents(self) -> tuple[str, Sequence[int]]:
        return self.read()

    @cached_property
    def whole(self) -> str:
        return framed("attached_file", f"{self._head}\n{self.contents[0]}")

    @property
    def stub(self) -> str:
        if self.problem:
            return framed("attached_file", f"{one_line(self.name)}: {self.problem}", "unreadable_file")
        return framed("attached_file", self._head, "long_file")

    @property
    def _head(self) -> str:
        return "\n".join(filter(None, [one_line(self.name), self.tables]))

    def reference(self, number: int) -> dict[str, Any]:
        return {"kind": "document", "id": self.contents[1][number - self.numbers.start], "number": number}


@dataclass
class Material:
    """What a prompt holds of it. Each piece stands at its message or, once that has left, before the history."""

    tokens: int = 0
    files: list[tuple[File, str]] = field(default_factory=list)  # With the text that stands for each.
    whole_files: list[File] = field(default_factory=list)
    long_files: list[File] = field(default_factory=list)
    whole: dict[int, Entry] = field(default_factory=dict)  # By id.
    long: dict[int, Entry] = field(default_factory=dict)
    # Set aside for the outlines and passages of the long ones.
    excerpt_tokens: int = 0

    def take(self, pieces: Sequence[File | Entry], room: int, budget: Budget) -> None:
        """Each in turn goes whole if it still can. The first that cannot sets room aside, ahead of older ones."""
        room += self.tokens
        for piece in pieces:
            if self.take_whole(piece, room - self.tokens - self.excerpt_tokens, budget):
                continue
            if isinstance(piece, File):
                if (cost := budget.cost(piece.stub)) <= room - self.tokens:
                    self.files.append((piece, piece.stub))
                    self.tokens += cost
                self.long_files += [] if piece.problem else [piece]
            elif piece.role == Role.USER or piece.pinned:
                self.long[piece.id] = piece
            if self.long or self.long_files:
                self.excerpt_tokens = min(budget.excerpts, room - self.tokens)

    def take_whole(self, piece: File | Entry, room: int, budget: Budget) -> bool:
        if isinstance(piece, File):
            if piece.problem or piece.tokens > CHEAPEST * room or (cost := budget.cost(piece.whole)) > room:
                return False
            self.files.append((piece, piece.whole))
            self.whole_files.append(piece)
        else:
            if (cost := budget.cost(piece.content) + budget.cost(quoted(piece._replace(content="")))) > room:
                return False
            self.whole[piece.id] = piece
        self.tokens += cost
        return True

    def in_history(self, entry: Entry, budget: Budget) -> Entry:
        """As far as the history pays for it."""
        if entry.id in self.whole:
            return entry._replace(content="", digest="")
        if entry.id in self.long:
            ends = shorten(entry.content, STUB_TOKENS, budget.count)
            return entry._replace(content=f"{ends}\n{prompt_text(__file__, 'long_message')}", digest="")
        return entry

    def restored(self, entry: Entry) -> Entry:
        return entry._replace(content=self.whole[entry.id].content) if entry.id in self.whole else entry


def newest_first(files: Sequence[File], messages: Sequence[Entry]) -> list[File | Entry]:
    pieces: list[File | Entry] = [*messages, *files]
    return sorted(pieces, key=lambda piece: (piece.seq_id, isinstance(piece, File), piece.id), reverse=True)


def quoted(entry: Entry) -> str:
    return framed("earlier_message", entry.content, "earlier_user" if entry.role == Role.USER else "earlier_assistant")
