"""What every reader is given, what it produces, and how it fails."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

Unit = Literal["", "line", "row", "slide", "cell"]


@dataclass(slots=True)
class Block:
    """A stretch of a document's text, with the line breaks that end it. Joined, the blocks are the whole text.

    The other fields only say where it stands, so a wrong guess about them loses nothing.
    """

    text: str
    level: int = 0  # Above 0, it is a heading.
    title: str = ""  # The words of a heading, or of a label such as a file's name.
    columns: str = ""  # For a table's row, the header above it.
    path: str = ""  # The file inside a zip or an e-mail.
    page: int | None = None
    unit: Unit = ""
    number: int | None = None  # Of its row, slide, notebook cell or first line.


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
    omitted: dict[str, list[str]] = field(default_factory=dict)
    # What `Reading.database` holds.
    tables: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class ParseContext:
    """One reading of one file, and of the files inside it."""

    language: str = ""  # The uploader's.
    encoding: str = ""  # If the user has chosen one.
    report_progress: Callable[[float], None] = lambda share: None
    # It stops as "long_scan" once it is known to need OCR for more pages than this.
    ocr_pages: int = 0
    found: Findings = field(default_factory=Findings)
    # Is given each sheet: its file's path, its name, its rows and the numbers of the hidden ones.
    report_sheet: Callable[[str, str, dict[int, list[str]], set[int]], None] = lambda *sheet: None
    database: bytes = b""  # The tables of those sheets, as an SQLite file.
    # Where it is now, and what it has used so far.
    path: str = ""
    depth: int = 0
    files: int = 0
    unpacked_bytes: int = 0

    def omit(self, kind: str, what: str = "") -> None:
        self.found.omitted.setdefault(kind, []).append(": ".join(filter(None, [self.path, what])))


def ranges(numbers: Iterable[int]) -> str:
    """As in "1, 3–5"."""
    runs = [[number for _index, number in run] for _key, run in groupby(enumerate(numbers), lambda x: x[1] - x[0])]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


class Unreadable(Exception):
    """The argument is a key of `knowledge.failures.REASONS`, so that each user reads it in their own language."""
