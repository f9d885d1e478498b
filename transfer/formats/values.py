"""Typed readings of JSON values. No format has a specification, so any field may be missing or of another type."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from django.utils.dateparse import parse_datetime

UNREADABLE_TIME = datetime.min.replace(tzinfo=UTC)

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "bot"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_BACKTICKS = re.compile("`{3,}")


def text(value: Any) -> str:
    """A string that every database accepts."""
    if not isinstance(value, str):
        return ""
    try:
        value.encode()
    except UnicodeEncodeError:
        value = _HALF_A_CHARACTER.sub("\ufffd", value)
    return value.replace("\0", "")


def identifier(value: Any) -> str:
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    return text(value)


def role_named(value: Any) -> str:
    return _ROLES.get(text(value).strip().lower(), "")


def record(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def records(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def moment(value: Any) -> datetime | None:
    """A time written year first (UTC unless it says otherwise), or seconds to nanoseconds since 1970."""
    if not value:
        return None
    try:
        if isinstance(value, str) and not (len(value) > 8 and value.replace(".", "", 1).isdigit()):
            parsed = parse_datetime(value.strip().upper().replace("/", "-")) or UNREADABLE_TIME
            parsed = parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
        else:
            seconds = float(value)
            while 1e11 < seconds < 1e20:
                seconds /= 1000
            parsed = datetime.fromtimestamp(seconds, UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        return UNREADABLE_TIME
    return parsed if 1970 <= parsed.year < 2200 else UNREADABLE_TIME


def paragraphs(parts: Iterable[str]) -> str:
    return "\n\n".join(part for part in parts if part and not part.isspace())


def document(name: str, body: str, language: str = "") -> str:
    """A file's text as a Markdown block that nothing inside it can close."""
    if not body.strip():
        return ""
    fence = "`" * (max(map(len, _BACKTICKS.findall(body)), default=2) + 1)
    language = language if language.isalnum() else ""
    return f"{name}\n{fence}{language}\n{body}\n{fence}".lstrip()


def file_names(files: Any, key: str) -> list[str]:
    return [text(file.get(key)) or "file" for file in records(files)]


def project(source: str, its_id: object, name: object, isolated: bool) -> dict[str, Any] | None:
    """Most exports give only an id, which then serves as a name until the user gives it one."""
    if not (key := identifier(its_id)[:100]):
        return None
    label = " ".join(text(name).split())[:100] or f"{source} {key.removeprefix('g-p-')[:8]}"
    return {"key": f"{source}:{key}", "name": label, "isolated": isolated}
