"""What every reader is given, what it produces, and how it fails."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

Unit = Literal["", "line", "row", "slide"]


@dataclass(slots=True)
class Block:
    """A stretch of a document's text, with the line breaks that end it. Joined, the blocks are the whole text.

    The other fields only say where it stands, so a wrong guess about them loses nothing.
    """

    text: str
    level: int = 0  # Above 0, it is a heading, whose words are `title`.
    title: str = ""
    columns: str = ""  # For a table's row, the header above it.
    path: str = ""  # The file inside a zip or an e-mail.
    page: int | None = None
    unit: Unit = ""
    number: int | None = None  # Of its row, its slide or its first line.


def paragraph(text: str) -> Block:
    return Block(f"{text.rstrip()}\n\n" if text.strip() else "")


def heading(text: str, level: int) -> Block:
    """Marked as in Markdown, for the formats in which only its look sets a heading apart."""
    title = " ".join(text.split())
    return Block(f"{'#' * min(level, 6)} {title}\n\n", level, title) if title and level else paragraph(text)


@dataclass
class Findings:
    """What reading tells of a file besides its text."""

    pages: int | None = None
    encoding: str = ""
    # By a key of `knowledge.failures.OMISSIONS`.
    omitted: dict[str, list[Any]] = field(default_factory=dict)


@dataclass
class Reading:
    """One reading of one file."""

    language: str = ""  # The uploader's.
    encoding: str = ""  # If the user has chosen one.
    report_progress: Callable[[float], None] = lambda share: None
    found: Findings = field(default_factory=Findings)

    def omit(self, kind: str, what: str | int) -> None:
        self.found.omitted.setdefault(kind, []).append(what)


class Unreadable(Exception):
    """The argument is a key of `knowledge.failures.REASONS`, so that each user reads it in their own language."""
