"""How large a message and its metadata may be."""

from typing import Any

import orjson
from django.utils.translation import gettext as _

from runtime.errors import Refusal

MESSAGE_BYTES = 1024 * 1024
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


def check_metadata(metadata: Any) -> Any:
    level = [metadata]
    for _depth in range(METADATA_DEPTH + 1):
        containers = [
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        ]
        level = [value for container in containers for value in container]
    if level:
        raise Refusal("too_deep", _("Metadata can be nested up to %(depth)d deep.") % {"depth": METADATA_DEPTH})
    if len(orjson.dumps(metadata)) > METADATA_BYTES:
        raise Refusal("too_large", _("Metadata can be up to 64 KB."), 413)
    return metadata


def merged_metadata(old: dict[str, Any] | None, changes: dict[str, Any]) -> dict[str, Any]:
    """A key that is set to null goes."""
    return check_metadata({key: value for key, value in {**(old or {}), **changes}.items() if value is not None})
