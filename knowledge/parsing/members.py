"""The files inside a zip or an e-mail, each under its path."""

import unicodedata
from collections.abc import Callable, Iterator

from knowledge.parsing.blocks import Block, ParseContext, Unreadable
from knowledge.parsing.formats import read
from knowledge.parsing.splitter import INVISIBLE

MAX_FILES = 10_000
MAX_UNPACKED_BYTES = 200 * 2**20
MAX_DEPTH = 3
# These end the whole reading. Any other failure costs only its file.
FATAL = ("long_scan", "too_many_files")


def count_files(reading: ParseContext, sizes: list[int]) -> None:
    """Call it before any of them is unpacked."""
    reading.files += len(sizes)
    reading.unpacked_bytes += sum(sizes)
    if reading.files > MAX_FILES or reading.unpacked_bytes > MAX_UNPACKED_BYTES:
        raise Unreadable("too_many_files")


def member_blocks(name: str, load: Callable[[], bytes], reading: ParseContext, as_name: str = "") -> Iterator[Block]:
    """Read as its name says, or else as `as_name` does."""
    name = " ".join(INVISIBLE.sub("", unicodedata.normalize("NFC", name[-1000:])).splitlines())
    outer, pages, report = reading.path, reading.found.pages, reading.report_progress
    path = reading.path = f"{outer}/{name}" if outer else name
    reading.depth, reading.report_progress = reading.depth + 1, lambda share: None
    try:
        if reading.depth > MAX_DEPTH:
            raise Unreadable("too_deep")
        data = load()
        blocks = [block for block in read(data, as_name or name, reading) if block.text] if data else []
    except Exception as error:
        if isinstance(error, MemoryError) or (isinstance(error, Unreadable) and str(error) in FATAL):
            raise
        reading.omit("files")
        return
    finally:
        reading.path, reading.found.pages, reading.report_progress = outer, pages, report
        reading.depth -= 1
    ending = "".join(block.text[-2:] for block in blocks[-3:])[-2:] or "\n"
    if ending != "\n\n":
        blocks.append(Block("\n" if ending.endswith("\n") else "\n\n"))
    for block in (Block(f"==> {path} <==\n", title=path, page=blocks[0].page), *blocks):
        block.path = block.path or path
        yield block
