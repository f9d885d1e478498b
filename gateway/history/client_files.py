"""PDFs and other files inside a request. They are read here into text, which any model takes and memory can hold."""

import base64
import hashlib
import threading
from typing import Any

from django.core.cache.backends.locmem import LocMemCache
from django.utils.translation import gettext as _

from gateway.fields import invalid, optional, required
from knowledge import failures
from knowledge.parsing import sandbox
from knowledge.parsing.blocks import ParseContext, Unreadable
from providers.types import Json
from runtime import bus
from runtime.errors import Refusal

MOST_FILES = 50
MOST_CHARACTERS = 2_000_000
WAIT_SECONDS = 5
DELETED = "client_files.deleted"

# A client sends its files again with every turn. Not in Redis, since a request may ask for nothing to be stored.
_texts = LocMemCache("client_files", {"TIMEOUT": 3600, "OPTIONS": {"MAX_ENTRIES": 2 * MOST_FILES}})
# Each holds one of the threads that every request needs.
_readers = threading.BoundedSemaphore(2)
bus.listen(DELETED, lambda _event: _texts.clear())


def with_files_as_text(messages: list[Json], name: str) -> list[Json]:
    """Takes messages or items in the shape of any of the three APIs. Whatever else is wrong is for their readers."""
    files = 0

    def within(holder: Any, where: str, is_result: bool) -> Any:
        field = "output" if type(holder) is dict and "output" in holder else "content"
        if type(holder) is not dict or type(parts := holder.get(field)) is not list:
            return holder
        is_result |= field == "output" or "tool_use_id" in holder or "tool_call_id" in holder
        return holder | {field: [read(each, f"{where}{field}[{at}].", is_result) for at, each in enumerate(parts)]}

    def read(part: Any, where: str, is_result: bool) -> Any:
        nonlocal files
        if type(part) is not dict or not (file := _file_in(part, where)):
            return part if is_result else within(part, where, False)
        if (files := files + 1) > MOST_FILES:
            raise Refusal("too_many_files", _("Send up to %(count)d files.") % {"count": MOST_FILES}, 413)
        title, note, encoded = file
        try:
            text = _text_of(encoded, title, where)
        except Unreadable as error:
            if not is_result:  # The client would send a result again every time, so a refusal would end its chat.
                raise invalid(where[:-1], _explained(str(error))) from None
            text = f"[{_explained(str(error))}]"
        return {"type": "text", "text": "\n\n".join(filter(None, [title, note, text]))}

    return [within(message, f"{name}[{at}].", False) for at, message in enumerate(messages)]


def forget_texts() -> None:
    bus.publish(DELETED, {})


def _file_in(part: Json, where: str) -> tuple[str, str, str] | None:
    """Its name, what the client says of it, and its bytes in base64."""
    kind = part.get("type")
    if kind == "document" and (source := required(part, "source", dict, where=where)).get("type") == "base64":
        title, context = (optional(part, name, str, where=where) or "" for name in ("title", "context"))
        return title, context, required(source, "data", str, where=f"{where}source.")
    file = required(part, "file", dict, where=where) if kind == "file" else part
    if kind in ("file", "input_file") and (data := optional(file, "file_data", str, where=where)):
        return optional(file, "filename", str, where=where) or "", "", data.rpartition(",")[2]
    return None


def _text_of(encoded: str, name: str, where: str) -> str:
    key = hashlib.sha256(f"{name}\n{encoded}".encode()).hexdigest()
    if (found := _texts.get(key)) is None:
        try:
            data = base64.b64decode(encoded)
        except ValueError:
            raise invalid(where[:-1], _("The file is not in base64.")) from None
        _texts.set(key, found := _parsed(data, name))
    text, failure = found
    if failure:
        raise Unreadable(failure)
    return text


def _parsed(data: bytes, name: str) -> tuple[str, str]:
    """The text, or else why there is none."""
    if not _readers.acquire(timeout=WAIT_SECONDS):
        raise Refusal("busy", _("Other files are being read. Try again in a moment."), 503, WAIT_SECONDS)
    reading = ParseContext(ocr_pages=sandbox.SHORT_SCAN_PAGES)
    try:
        excerpts = sandbox.parse(data, name, reading)
    except Unreadable as error:
        return "", str(error)
    finally:
        _readers.release()
    pieces, page = [], None
    for excerpt in excerpts:
        pieces += [f"[Page {excerpt.page}]\n"] * (excerpt.page not in (page, None)) + [excerpt.text]
        page = excerpt.page
    if warning := failures.warn_of(reading.found.omitted):
        pieces.append(f"\n[{warning}]")
    return (text, "") if len(text := "".join(pieces)) <= MOST_CHARACTERS else ("", "too_long")


def _explained(failure: str) -> str:
    if failure in ("long_scan", "too_long"):
        message = _("A file in a request can have %(pages)d scanned pages and %(count)d characters. Use a collection.")
        return message % {"pages": sandbox.SHORT_SCAN_PAGES, "count": MOST_CHARACTERS}
    return failures.explain(failure)
