"""Reads JSON and JSON Lines one entry at a time, and steps over an entry that cannot be read.

The standard decoder does the parsing. Streaming parsers take twice as long, and give up on the whole file at a NaN
or half an emoji, both of which real exports contain.
"""

import io
import json
import re
from collections.abc import Iterator
from functools import reduce
from typing import Any

import ijson

from transfer import limits
from transfer.problems import Unreadable

CHUNK = 1 << 20
END_OF_LIST = object()

_decode = json.JSONDecoder(strict=False).raw_decode
_GAP = re.compile(r"[\s,:\ufeff]*")
_NEXT_LINE = re.compile(r"[\r\n](?=[{\[])")
_OUTSIDE_STRING = re.compile(r'["\[\]{}]')
_STRING_BODY = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
_FLAT = rf'[^"\[\]{{}}]++|"{_STRING_BODY.pattern}"'
# All that leaves the depth as it was, up to three levels down: one match in place of a Python step for each bracket.
_BALANCED = re.compile(
    reduce(lambda inner, _: rf"(?:{_FLAT}|[\[{{]{inner}[\]}}])*+", range(3), f"(?:{_FLAT})*+"), re.DOTALL
)
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_TITLE = re.compile(r'"(?:title|name)"\s*:\s*("(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4}){1,300}")')


class JsonStream:
    def __init__(self, file: io.BufferedReader) -> None:
        encoding = json.detect_encoding(file.peek(4)[:4])
        self._file = io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="")
        self._text = ""
        self._at = 0
        self._ended = False
        self._has_undecoded_bytes = False
        self.entry_chars = 0

    def entries(self) -> Iterator[Any]:
        """Each item of the outer list, or each line. An entry that was stepped over comes as an `Unreadable`."""
        first = self._peek()
        if not first:
            raise Unreadable("empty_file")
        if first not in "[{":
            raise Unreadable("not_json")
        wrapped = first == "{" and self._enter_wrapper()
        if first == "[" or wrapped:
            yield from self._items()
            yield END_OF_LIST
        if wrapped:
            self._skip_value(depth=1)
        while self._peek():
            yield self._line()

    def _items(self) -> Iterator[Any]:
        self._at += 1
        while (opening := self._peek()) != "]":
            try:
                yield self._value()
            except Unreadable as problem:
                if opening not in ("{", "["):
                    raise Unreadable("cut_short", problem.detail) from None
                self._skip_value(name=problem.detail)
                yield problem
        self._at += 1

    def _line(self) -> Any:
        try:
            return self._value()
        except Unreadable as problem:
            while not (start := _NEXT_LINE.search(self._text, self._at)):
                self._at = max(self._at, len(self._text) - 1)
                if not self._read():
                    break
            self._at = start.end() if start else len(self._text)
            return problem

    def _enter_wrapper(self) -> bool:
        """Moves to the list in `{…, "conversations": [`, if that is how the file starts."""
        at = self._at + 1
        try:
            while True:
                key, at = _decode(self._text, self._after_gap(at))
                at = self._after_gap(at)
                if key == "conversations" and self._text.startswith("[", at):
                    self._at = at
                    return True
                _, at = _decode(self._text, at)
        except (ValueError, RecursionError):
            return False

    def _value(self) -> Any:
        while True:
            try:
                value, end = _decode(self._text, self._at)
                break
            except RecursionError:
                value, end = self._deep_value()
                break
            except json.JSONDecodeError as error:
                unfinished = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
            except ValueError:  # A number with thousands of digits.
                unfinished = False
            if not unfinished or not self._read_more_of_entry():
                raise self._problem("bad_json")
        if self._has_undecoded_bytes and _UNDECODED_BYTE.search(self._text, self._at, end):
            raise self._problem("encoding")
        self.entry_chars, self._at = end - self._at, end
        return value

    def _deep_value(self) -> tuple[Any, int]:
        """Parses without recursion what is too deep for the standard decoder."""
        length = self._skip_value(keep=True)
        source = self._text[self._at : self._at + length].encode(errors="replace")
        try:
            return next(ijson.items(source, "", use_float=True)), self._at + length
        except (ijson.JSONError, ValueError):
            raise self._problem("bad_json") from None

    def _skip_value(self, depth: int = 0, keep: bool = False, name: str = "") -> int:
        """Finds where the open brackets close, and moves there, or with `keep` only says how far that is."""
        at, in_string = self._at, False
        while True:
            if in_string:
                at = _STRING_BODY.match(self._text, at).end()  # type: ignore[union-attr]
                if self._text.startswith('"', at):
                    at, in_string = at + 1, False
                    continue
            elif mark := _OUTSIDE_STRING.search(self._text, self._after_balanced(at) if depth else at):
                at, in_string = mark.end(), mark[0] == '"'
                depth += (mark[0] in "[{") - (mark[0] in "]}")
                if depth > limits.MAX_NESTING:
                    raise Unreadable("too_deep", name)
                if depth == 0:
                    length, self._at = at - self._at, self._at if keep else at
                    return length
                continue
            else:
                at = len(self._text)
            if not keep:
                self._at = at
            at -= self._at
            if not (self._read_more_of_entry() if keep else self._read()):
                raise Unreadable("cut_short", name)

    def _read_more_of_entry(self) -> bool:
        held = len(self._text) - self._at
        if held >= limits.MAX_CONVERSATION_CHARS:
            raise self._problem("too_large")
        more = self._read(min(max(held, CHUNK), limits.MAX_CONVERSATION_CHARS - held))
        if sum(map(self._text.count, ",[{")) > limits.MAX_CONVERSATION_VALUES:
            raise self._problem("too_large")
        return more

    def _read(self, size: int = 0) -> bool:
        """Drops what has been used, and appends more."""
        self._text, self._at = self._text[self._at :], 0
        try:
            more = self._file.read(size or CHUNK)
        except UnicodeError:
            raise Unreadable("encoding") from None
        try:
            more.encode()
        except UnicodeEncodeError:
            self._has_undecoded_bytes = True
        self._text += more
        self._ended = not more
        return bool(more)

    def _peek(self) -> str:
        """The next character that starts or ends a value, with enough text after it for most entries."""
        while True:
            self._at = self._after_gap(self._at)
            if self._ended or len(self._text) - self._at > CHUNK // 8:
                return self._text[self._at : self._at + 1]
            self._read()

    def _after_gap(self, at: int) -> int:
        return _GAP.match(self._text, at).end()  # type: ignore[union-attr]

    def _after_balanced(self, at: int) -> int:
        return _BALANCED.match(self._text, at).end()  # type: ignore[union-attr]

    def _problem(self, code: str) -> Unreadable:
        title = _TITLE.search(self._text[self._at : self._at + 1000].partition("}")[0])
        return Unreadable(code, _decode(title[1])[0] if title else "")
