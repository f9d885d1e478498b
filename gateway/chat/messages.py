"""Reading the messages of a chat completion."""

from django.utils.translation import gettext as _

from conversations.models import Role
from gateway.fields import optional, required, typed, unsupported
from gateway.history import client_messages
from gateway.history.client_files import with_files_as_text
from gateway.history.client_messages import ClientMessage
from providers.types import Json

NAME_CHARACTERS = 128


def checked_messages(body: Json) -> list[Json]:
    """Only as far as counting their tokens needs; the provider judges the rest."""
    messages = client_messages.listed_messages(body)
    for at, message in enumerate(messages):
        where = f"messages[{at}]"
        required(typed(message, where, dict), "role", str, where=f"{where}.")
        content = optional(message, "content", str, list, where=f"{where}.")
        for part in content if isinstance(content, list) else ():
            if "text" in typed(part, f"{where}.content[]", dict):
                typed(part["text"], f"{where}.content[].text", str)
    return messages


def read_messages(messages: list[Json], can_see: bool) -> list[ClientMessage]:
    messages = with_files_as_text(messages, "messages")
    read = [_read_message(message, f"messages[{at}].") for at, message in enumerate(messages)]
    return client_messages.with_images_after_results(read, can_see)


def _read_message(message: Json, where: str) -> ClientMessage:
    role, content = client_messages.role_of(message, where), message.get("content") or ""
    text, images = (content, []) if isinstance(content, str) else _read_parts(content, f"{where}content[].")
    calls = optional(message, "tool_calls", list, where=where) if role == Role.ASSISTANT else None
    return ClientMessage(
        role,
        text,
        name=(optional(message, "name", str, where=where) or "")[:NAME_CHARACTERS],
        images=images,
        calls=[_read_call(call, f"{where}tool_calls[]") for call in calls or ()],
        call_id=client_messages.identifier(message, "tool_call_id", where) if role == Role.TOOL else "",
    )


def _read_parts(parts: list[Json], where: str) -> tuple[str, list[str]]:
    texts, images = [], []
    for part in parts:
        kind = required(part, "type", str, where=where)
        if kind in ("text", "refusal"):
            texts.append(required(part, kind, str, where=where))
        elif kind == "image_url":
            image = required(part, kind, dict, str, where=where)
            url = image if isinstance(image, str) else required(image, "url", str, where=f"{where}image_url.")
            images.append(client_messages.checked_image(url, f"{where}image_url"))
        else:
            raise unsupported(_("“%(name)s” in a stored conversation") % {"name": kind})
    return "\n".join(texts), images


def _read_call(call: Json, where: str) -> Json:
    function = required(typed(call, where, dict), "function", dict, where=f"{where}.")
    return client_messages.function_call(
        client_messages.identifier(call, "id", f"{where}."), function, f"{where}.function."
    )
