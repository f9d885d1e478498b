"""Opens an uploaded file, zipped or not, and finds the parts of it that hold conversations."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from transfer import layout, limits
from transfer.problems import Unreadable

# The first pattern that matches anything wins, so that a service's account details, and JSON files that the user
# once attached to a chat, are never read.
_CONVERSATION_FILES = [
    re.compile(r"(^|/)chat_sessions/[^/]+\.json$", re.IGNORECASE),
    re.compile(r"(^|/)conversations([-_ ]?\(?\d+\)?)?\.jsonl?$", re.IGNORECASE),
    re.compile(r"\.(json|jsonl|ndjson)$", re.IGNORECASE),
]
# ChatGPT names a file by its id, followed by its own name or by ".dat".
_ASSET = re.compile(r"(?:^|/)(file[-_][A-Za-z0-9]+)[^/]*$")
_CLAUDE_PROJECTS = re.compile(r"(^|/)projects(/[^/]+)?\.json$")
_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError, OSError)


class Upload:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._size = file.seek(0, io.SEEK_END)
        self._bytes_read = 0
        file.seek(0)
        self._zip = _open_zip(file) if file.read(2) == b"PK" else None
        # Zips made on a Mac shadow each file with one of the same ending.
        self.names = [name for name in self._zip.namelist() if "__MACOSX/" not in name] if self._zip else [""]
        self.conversation_files = self._find_conversation_files() if self._zip else [""]
        # Only Longthread's own zips have one. It is in a folder if someone has unpacked and packed it again.
        self.manifest = min((name for name in self.names if name.split("/")[-1] == layout.MANIFEST), default="")
        self.assets = {found[1]: name for name in self.names if (found := _ASSET.search(name))}
        others = [] if self.manifest else sorted(set(self.names) - set(self.conversation_files))
        self.project_files = list(filter(_CLAUDE_PROJECTS.search, others))
        wanted = self.names if self.manifest else [*self.conversation_files, *self.project_files, *self.assets.values()]
        self._bytes_to_read = self._check_unpacked_size(wanted)
        self._present = set(self.names) if self.manifest else set()

    @property
    def progress(self) -> float:
        return min(1.0, self._bytes_read / max(1, self._bytes_to_read))

    @contextmanager
    def open(self, name: str) -> Iterator[io.BufferedReader]:
        if not self._zip:
            self._file.seek(0)
            yield io.BufferedReader(_Counted(self._file, self))
            return
        member = self._zip.getinfo(name)
        if member.flag_bits & 1:
            raise Unreadable("encrypted_zip")
        # zipfile unpacks the other methods without a bound on memory.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Unreadable("zip_method")
        with _naming_damage():
            file = self._zip.open(member)
        with file:
            yield io.BufferedReader(_Counted(file, self))

    def beside_manifest(self, name: str) -> str:
        if (path := self.manifest.removesuffix(layout.MANIFEST) + name) not in self._present:
            raise Unreadable("missing_file")
        return path

    def _check_unpacked_size(self, names: list[str]) -> int:
        """The stated sizes can be trusted, because zipfile stops reading at them."""
        if not self._zip:
            return self._size
        members = [self._zip.getinfo(name) for name in names]
        unpacked = sum(member.file_size for member in members)
        packed = min(self._size, sum(member.compress_size for member in members))
        allowed = max(limits.RATIO_APPLIES_ABOVE_BYTES, packed * limits.MAX_PACKING_RATIO)
        if unpacked > min(allowed, limits.MAX_UNPACKED_BYTES):
            raise Unreadable("zip_bomb")
        return unpacked

    def read_from(self, file: IO[bytes], size: int) -> bytes:
        if self._zip:
            with _naming_damage():
                data = file.read(size)
        else:
            data = file.read(size)
        self._bytes_read += len(data)
        return data

    def _find_conversation_files(self) -> list[str]:
        for pattern in _CONVERSATION_FILES:
            if found := sorted({name for name in self.names if pattern.search(name)}):
                return found
        nested = any(name.lower().endswith(".zip") for name in self.names)
        raise Unreadable("nested_zip" if nested else "no_conversations")


class _Counted(io.RawIOBase):
    def __init__(self, file: IO[bytes], upload: Upload) -> None:
        self._file = file
        self._upload = upload

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._upload.read_from(self._file, len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _BoundedReads:
    """ZipFile reads the whole directory in one call, and has no way to ask for its size first."""

    def __init__(self, file: IO[bytes]) -> None:
        self.seek, self.tell, self.seekable, self._read = file.seek, file.tell, file.seekable, file.read
        self.is_opening = True

    def read(self, size: int = -1) -> bytes:
        if self.is_opening and size > limits.MAX_ZIP_DIRECTORY_BYTES:
            raise Unreadable("zip_too_many_files")
        return self._read(size)


def _open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    with _naming_damage():
        archive = zipfile.ZipFile(bounded := _BoundedReads(file))
    bounded.is_opening = False
    return archive


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except _ZIP_DAMAGE:
        raise Unreadable("bad_zip") from None
