"""How large a message and its metadata may be."""

from typing import Any

import orjson
from django.utils.translation import gettext as _

from runtime.errors import Refusal
from runtime.rest import is_deeper_than

MESSAGE_BYTES = 1024 * 1024
TOOL_CALL_BYTES = 4 * MESSAGE_BYTES
DRAFT_CHARACTERS = 2000
MESSAGES_AT_ONCE = 1000
METADATA_BYTES = 64 * 1024
METADATA_DEPTH = 20  # MariaDB refuses JSON nested over 31 deep.
IMAGES_PER_MESSAGE = 8
COMPARED_MODELS = 3
QUEUED_REPLIES = 50
PINS = 500
PINNED_CHARACTERS = 4_000_000


def check_content(content: str) -> str:
    if len(content) > MESSAGE_BYTES // 4 and len(content.encode()) > MESSAGE_BYTES:
        raise Refusal("too_large", _("This message is over 1 MB. Shorten it, or attach the text as a file."), 413)
    return content


def size_of_tool_calls(calls: list[dict[str, Any]]) -> int:
    """Like the next, it refuses what is past its limit."""
    if (size := len(orjson.dumps(calls))) > TOOL_CALL_BYTES:
        raise Refusal("too_large", _("A message's tool calls can be up to 4 MB."), 413)
    return size


def size_of_metadata(metadata: Any) -> int:
    if is_deeper_than(METADATA_DEPTH, metadata):
        raise Refusal("too_deep", _("Metadata can be nested up to %(depth)d deep.") % {"depth": METADATA_DEPTH})
    if (size := len(orjson.dumps(metadata))) > METADATA_BYTES:
        raise Refusal("too_large", _("Metadata can be up to 64 KB."), 413)
    return size


def check_metadata(metadata: Any) -> Any:
    size_of_metadata(metadata)
    return metadata


def merged_metadata(old: dict[str, Any] | None, changes: dict[str, Any]) -> dict[str, Any]:
    """A key that is set to null goes."""
    return check_metadata({key: value for key, value in {**(old or {}), **changes}.items() if value is not None})
