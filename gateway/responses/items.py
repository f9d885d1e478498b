"""Items, the unit of the Responses and Conversations APIs. One reply is several: reasoning, text and each call."""

import re
import zlib
from collections.abc import Callable, Iterator

import orjson
from django.utils.translation import gettext as _

from conversations.models import RUNNING, Role, Status
from gateway import provider_state
from gateway.fields import optional, required, typed, unsupported
from gateway.history import client_messages
from gateway.history.client_files import with_files_as_text
from gateway.history.client_messages import ClientMessage
from gateway.responses import tools
from providers.formats.responses import CUT_SHORT, call_item, image_input, result_item
from providers.types import Json
from runtime.errors import Refusal, not_found

_ITEM_ID = re.compile(r"(?:msg|rs|fc|fco)_(\d{1,18})(?:_[0-9a-f]{8})?")
TEXT_PARTS = ("input_text", "output_text", "text", "reasoning_text", "summary_text")
MOST_REFERENCES = 1000
MOST_REFERENCED_MB = 32


def read_items(
    items: list[Json], name: str, look_up: Callable[[str], Json], can_see: bool = True
) -> list[ClientMessage]:
    """The items of one reply become one message again, as providers need them."""
    client_messages.check_count(items)
    messages: list[ClientMessage] = []
    carried: Json = {}
    for at, item in enumerate(_resolved(with_files_as_text(items, name), name, look_up)):
        if item.get("type") == "additional_tools":
            continue
        where = f"{name}[{at}]."
        new, last = _read_item(item, where), messages[-1] if messages else None
        carried |= provider_state.unpacked(item.get("encrypted_content"))[0]
        provider_state.restore(new.calls, carried)
        if last and last.role == new.role == Role.ASSISTANT and not (new.reasoning or (last.text and new.text)):
            last.text += new.text
            last.calls += new.calls
        else:
            messages.append(new)
    return client_messages.with_images_after_results(messages, can_see)


def items_of(message: Json, images: list[str] | None = None) -> list[Json]:
    """`message` is in the REST API's shape."""
    status = "in_progress" if message["status"] in RUNNING else "completed" if _is_whole(message) else "incomplete"
    if message["role"] == Role.TOOL:
        result = result_item(message["tool_call_id"], message["content"])
        return [{"id": f"fco_{message['id']}", "status": status, **result}]
    if message["role"] != Role.ASSISTANT:
        parts: list[Json] = [{"type": "input_text", "text": message["content"]}] if message["content"] else []
        parts += map(image_input, images or ())
        return [{**text_item(message["id"], "content", None, status), "role": message["role"], "content": parts}]
    texts = [
        text_item(message["id"], part, message[part], status) for part in ("reasoning", "content") if message[part]
    ]
    calls = [call for call in message["tool_calls"] if "function" in call]
    return [*texts, *_carrier(message["id"], calls), *(_call_item(message["id"], call) for call in calls)]


def text_item(message_id: int | str, part: str, text: str | None, status: str) -> Json:
    content = [] if text is None else [text_part(part, text)]
    if part == "reasoning":
        return {"id": f"rs_{message_id}", "type": "reasoning", "status": status, "summary": [], "content": content}
    return {"id": f"msg_{message_id}", "type": "message", "status": status, "role": "assistant", "content": content}


def text_part(part: str, text: str) -> Json:
    if part == "reasoning":
        return {"type": "reasoning_text", "text": text}
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def message_id_in(item_id: str) -> int:
    if match := _ITEM_ID.fullmatch(item_id):
        return int(match[1])
    raise not_found()


def _resolved(items: list[Json], name: str, look_up: Callable[[str], Json]) -> Iterator[Json]:
    """A reference of a few bytes can stand for megabytes, so the limit on a request's body does not bound these."""
    references = [_is_reference(typed(item, f"{name}[{at}]", dict)) for at, item in enumerate(items)]
    room = MOST_REFERENCED_MB * 2**20 if sum(references) <= MOST_REFERENCES else -1
    for at, item in enumerate(items):
        if references[at] and room >= 0:
            item = look_up(required(item, "id", str, where=f"{name}[{at}]."))
            room -= len(orjson.dumps(item))
        if room < 0:
            message = _("A request can refer to up to %(count)d items, of %(size)d MB in all.")
            raise Refusal("too_large", message % {"count": MOST_REFERENCES, "size": MOST_REFERENCED_MB}, 413)
        yield item


def _is_reference(item: Json) -> bool:
    """Its type is optional, as a message's is."""
    return item.get("type") == "item_reference" or (not item.get("type") and "id" in item and "role" not in item)


def _call_item(message_id: int | str, call: Json) -> Json:
    # Not numbered, so that deleting one call leaves the ids of the others.
    item_id = f"fc_{message_id}_{zlib.crc32(call['id'].encode()):08x}"
    return {"id": item_id, "status": "completed", **call_item(call)}


def _carrier(message_id: int | str, calls: list[Json]) -> list[Json]:
    """Clients send a reasoning item back untouched, so it can hold what the provider needs back with these calls."""
    if not (sealed := provider_state.packed(calls)):
        return []
    return [{"id": f"rs_{message_id}_00000000", "type": "reasoning", "summary": [], "encrypted_content": sealed}]


def _is_whole(message: Json) -> bool:
    return message["status"] == Status.COMPLETE and message["finish_reason"] not in CUT_SHORT


def _read_item(item: Json, where: str) -> ClientMessage:
    kind = optional(item, "type", str, where=where) or "message"
    if kind == "message":
        role, (text, images) = client_messages.role_of(item, where), _read_content(item, "content", where)
        return ClientMessage(role, text, images=images)
    if kind in tools.CALL_ITEMS:
        return ClientMessage(Role.ASSISTANT.value, calls=[tools.read_call(item, where)])
    if kind == "tool_search_output":
        found = ", ".join(tools.by_function_name(required(item, "tools", list, where=where)))
        return ClientMessage(
            Role.TOOL.value,
            f"Tools found: {found or 'none'}",
            call_id=client_messages.identifier(item, "call_id", where),
        )
    if kind in ("function_call_output", "custom_tool_call_output"):
        text, images = _read_content(item, "output", where)
        return ClientMessage(
            Role.TOOL.value, text, images=images, call_id=client_messages.identifier(item, "call_id", where)
        )
    if kind == "reasoning":
        field = "content" if item.get("content") else "summary"
        return ClientMessage(
            Role.ASSISTANT.value, reasoning=_read_content(item, field, where)[0] if item.get(field) else ""
        )
    raise unsupported(_("items of type “%(name)s”") % {"name": kind})


def _read_content(item: Json, field: str, where: str) -> tuple[str, list[str]]:
    content = required(item, field, str, list, where=where)
    if isinstance(content, str):
        return content, []
    texts, images, where = [], [], f"{where}{field}[]."
    for part in content:
        kind = required(typed(part, where[:-1], dict), "type", str, where=where)
        if kind in TEXT_PARTS or kind == "refusal":
            texts.append(required(part, "text" if kind in TEXT_PARTS else kind, str, where=where))
        elif kind == "input_image" and not part.get("file_id"):
            images.append(
                client_messages.checked_image(required(part, "image_url", str, where=where), f"{where}image_url")
            )
        else:
            raise unsupported("file_id" if kind == "input_image" else _("content of type “%(name)s”") % {"name": kind})
    return "\n".join(texts), images
