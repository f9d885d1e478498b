"""Turns an upload into a stream of conversations, and of named reasons for those that cannot be read."""

from collections.abc import Iterator
from typing import Any

from transfer import limits
from transfer.chats import Chat
from transfer.formats import message_list, reader_for
from transfer.formats.values import identifier, text
from transfer.problems import Skipped, Unreadable
from transfer.readers.json_stream import END_OF_LIST, JsonStream
from transfer.readers.loose_messages import LooseMessages
from transfer.readers.upload import Upload

_NOT_A_CONVERSATION = {"unrecognised", "bad_json", "too_deep"}


def read_chats(upload: Upload) -> Iterator[Chat | Skipped]:
    for name in upload.conversation_files:
        try:
            with upload.open(name) as file:
                yield from _read_file(JsonStream(file), name)
        except Unreadable as problem:
            if not (upload.manifest and problem.code == "empty_file"):
                yield Skipped(problem.code, text(problem.detail), text(name))


def read_records(upload: Upload, name: str) -> Iterator[tuple[dict[str, Any] | Unreadable, int]]:
    """The entries of one of a zip's other files, if it is there, each with its length."""
    try:
        with upload.open(upload.beside_manifest(name) if upload.manifest else name) as file:
            stream = JsonStream(file)
            for entry in stream.entries():
                if entry is not END_OF_LIST:
                    yield entry if isinstance(entry, dict | Unreadable) else Unreadable("malformed"), stream.entry_chars
    except Unreadable as problem:
        if problem.code not in ("empty_file", "missing_file"):
            yield problem, 0


def _read_file(stream: JsonStream, name: str) -> Iterator[Chat | Skipped]:
    failures_in_a_row = 0
    for number, entry in _numbered_entries(stream):
        result = _read_entry(entry)
        if isinstance(result, Skipped):
            result.place = f"{text(name)} #{number}".lstrip()
        yield result
        failed = isinstance(result, Skipped) and result.code in _NOT_A_CONVERSATION
        failures_in_a_row = failures_in_a_row + 1 if failed else 0
        if failures_in_a_row == limits.MAX_UNREADABLE_IN_A_ROW:
            raise Unreadable("gave_up")


def _numbered_entries(stream: JsonStream) -> Iterator[tuple[int, Any]]:
    """The file's entries, with those that are single messages gathered into conversations."""
    loose = LooseMessages()
    number = 0
    try:
        for entry in stream.entries():
            if entry is END_OF_LIST:
                yield from loose.take_all()
                continue
            number += 1
            if message_list.is_message(entry):
                yield from loose.add(number, entry, stream.entry_chars)
            else:
                yield number, entry
    except Unreadable:
        yield from loose.take_all()
        raise
    yield from loose.take_all()


def _read_entry(entry: Any) -> Chat | Skipped:
    if isinstance(entry, Unreadable):
        return Skipped(entry.code, text(entry.detail))
    if isinstance(entry, list):
        entry = {"messages": entry}
    if not isinstance(entry, dict):
        return Skipped("unrecognised")
    try:
        chat = reader_for(entry)(entry)
    except Unreadable as problem:
        return Skipped(problem.code, _name(entry))
    return chat if chat.messages or chat.native else Skipped("no_messages", _name(entry))


def _name(entry: dict[str, Any]) -> str:
    names = (identifier(entry.get(key)) for key in ("title", "name", "id", "uuid", "conversation_id", "conversationId"))
    return next(filter(None, names), "")
