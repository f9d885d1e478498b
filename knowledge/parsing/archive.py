"""A zip, such as a repository or a dropped folder."""

import io
import zipfile
from collections.abc import Iterator
from functools import partial

from knowledge.parsing.blocks import Block, ParseContext, Unreadable
from knowledge.parsing.decoding import decode
from knowledge.parsing.formats import PICTURES, extension_of
from knowledge.parsing.members import count_files, member_blocks

# What tools keep for themselves. js/lib/folders.js passes over the same.
PASSED_OVER = {".git", ".hg", ".svn", ".venv", "venv", "node_modules", "__pycache__", ".mypy_cache", ".ruff_cache"}
# What a file manager adds, which nobody would miss.
LITTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini"}
SIGNS_OF_CODE = {".git", ".gitignore", "package.json", "pyproject.toml", "go.mod", "Cargo.toml", "pom.xml", "Makefile"}
NAMES_ARE_UTF8, IS_ENCRYPTED = 0x800, 0x1


def read_zip(data: bytes, reading: ParseContext) -> Iterator[Block]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    entries = _by_path(archive.infolist(), reading.language)
    # In a repository a page is its source, and a picture is no document.
    is_code = any(SIGNS_OF_CODE.intersection(parts) for parts in entries)
    files = {}
    for parts, entry in sorted(entries.items(), key=lambda each: each[0]):
        if LITTER.intersection(parts):
            continue
        if folder := next((i for i, part in enumerate(parts[:-1], 1) if part in PASSED_OVER), 0):
            reading.omit("files", "/".join(parts[:folder]) + "/")
        elif is_code and extension_of(parts[-1]) in PICTURES:
            reading.omit("files", "/".join(parts))
        elif parts[-1]:
            files["/".join(parts)] = entry
    if files and all(entry.flag_bits & IS_ENCRYPTED for entry in files.values()):
        raise Unreadable("encrypted")
    count_files(reading, [entry.file_size for entry in files.values()])
    for number, (path, entry) in enumerate(files.items(), 1):
        as_name = "source" if is_code and extension_of(path) in ("html", "htm") else ""
        yield from member_blocks(path, partial(archive.read, entry), reading, as_name)
        reading.report_progress(number / len(files))


def _by_path(entries: list[zipfile.ZipInfo], language: str) -> dict[tuple[str, ...], zipfile.ZipInfo]:
    """Windows writes names in its own code page, and says nothing of it."""
    unmarked = [entry for entry in entries if not entry.flag_bits & NAMES_ARE_UTF8 and not entry.filename.isascii()]
    written = [entry.filename.encode("cp437", "replace") for entry in unmarked]
    guess = ParseContext(language)
    decode(b"\n".join(written), guess)
    names = {
        id(entry): decode(name, ParseContext(encoding=guess.found.encoding))
        for entry, name in zip(unmarked, written, strict=True)
    }
    return {tuple(names.get(id(entry), entry.filename).replace("\\", "/").split("/")): entry for entry in entries}
