"""Log lines, as text or JSON. They name the request, and leave out what could be a user's words or a secret."""

import json
import logging
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime

from django.db import OperationalError

request_id: ContextVar[str] = ContextVar("request_id", default="")

# The messages of these speak of code or of the machine. Any other may quote the value that caused it.
QUOTABLE = (OSError, ImportError, NameError, AttributeError, OperationalError)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record), ensure_ascii=False)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        start = "{} {} {}: {}".format(*map(fields.pop, ("time", "level", "logger", "message")))
        error = fields.pop("error", "")
        line = " ".join([start, *(f"{name}={value}" for name, value in fields.items())])
        # Or a line break in a value could pass for another entry.
        line = line.replace("\r", "\\r").replace("\n", "\\n")
        return f"{line}\n{error}" if error else line


def route_of(request: object) -> str:
    """The pattern, since a path can hold a share link's token or an end user's name."""
    match = getattr(request, "resolver_match", None)
    return f"/{match.route}" if match else "other"


def _fields(record: logging.LogRecord) -> dict[str, object]:
    fields: dict[str, object] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "message": _message(record),
        **getattr(record, "fields", {}),
    }
    if current := request_id.get():
        fields["request_id"] = current
    if record.exc_info and record.exc_info[1]:
        fields["error"] = "".join(_describe(record.exc_info[1])).rstrip()
    return fields


def _message(record: logging.LogRecord) -> str:
    request = getattr(record, "request", None)
    if hasattr(request, "path") and isinstance(record.args, tuple) and record.args:
        # Django's own entries about a request end with its path.
        return str(record.msg) % (*record.args[:-1], route_of(request))
    return record.getMessage()


def _describe(error: BaseException, depth: int = 5) -> Iterator[str]:
    if isinstance(error, OperationalError):
        depth = 0  # Its cause is the driver's error, which says the same.
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    if cause and depth:
        yield from _describe(cause, depth - 1)
        yield "which led to:\n"
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    yield type(error).__qualname__ + (f": {error}\n" if isinstance(error, QUOTABLE) else "\n")
