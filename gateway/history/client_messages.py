"""A message as a client sent it, in whichever API's shape, and how it is stored."""

import base64
import binascii
import hashlib
import io
from dataclasses import dataclass, field, replace
from itertools import groupby

from django.utils.translation import gettext as _

from conversations import limits
from conversations.actions.attachments import Uploader
from conversations.actions.new_messages import NewMessage
from conversations.models import Role
from gateway.fields import bounded, invalid, required
from providers.messages import chat_message, image_part
from providers.types import Json
from runtime.errors import Refusal

ROLES = {"developer": Role.SYSTEM.value, **{role: role for role in Role.values}}
ID_CHARACTERS = 200
URL_CHARACTERS = 8192
MOST_MESSAGES = 20_000
IMAGES_FOLLOW = "[The images of this result follow.]"
IMAGES_UNSEEN = "[This result has images, which you cannot see.]"


@dataclass
class ClientMessage:
    role: str
    text: str = ""
    name: str = ""
    reasoning: str = ""
    images: list[str] = field(default_factory=list)  # Web addresses or data URLs.
    calls: list[Json] = field(default_factory=list)
    call_id: str = ""

    def __post_init__(self) -> None:
        if self.images and self.role not in (Role.USER, Role.TOOL):
            raise Refusal("unsupported", _("Only a user's message can have images."))

    @property
    def is_empty(self) -> bool:
        return not (self.text.strip() or self.images or self.calls or self.role == Role.TOOL)

    def for_provider(self) -> Json:
        images = list(map(image_part, self.images))
        return chat_message(self.role, self.text, images, self.calls, self.call_id, self.reasoning)

    def for_storing(self, upload: Uploader | None) -> NewMessage:
        if len(self.images) > limits.IMAGES_PER_MESSAGE:
            raise Refusal("too_many_images", _("A message can have up to 8 images."))
        return NewMessage(
            self.role,
            self.text,
            self.name,
            limits.check_content(self.reasoning),
            tool_calls=self.calls or None,
            tool_call_id=self.call_id,
            attachments=[_attachment(upload, url) for url in self.images] if upload and self.images else None,
        )


def role_of(message: Json, where: str) -> str:
    if (role := required(message, "role", str, where=where)) not in ROLES:
        raise invalid(f"{where}role", _("This must be one of: %(choices)s.") % {"choices": ", ".join(ROLES)})
    return ROLES[role]


def identifier(fields: Json, name: str, where: str) -> str:
    return bounded(required(fields, name, str, where=where), where + name, ID_CHARACTERS)


def function_call(call_id: str, function: Json, where: str) -> Json:
    arguments = limits.check_content(required(function, "arguments", str, where=where))
    named = {"name": identifier(function, "name", where), "arguments": arguments}
    return {"id": call_id, "type": "function", "function": named}


def checked_image(url: str, where: str) -> str:
    """A web address is for the provider to fetch; this server never does."""
    if url.startswith("data:"):
        return url
    if not url.lower().startswith(("https://", "http://")):
        raise invalid(where, _("An image is an http or https address, or a base64 data URL."))
    return bounded(url, where, URL_CHARACTERS)


def listed_messages(body: Json) -> list[Json]:
    if not (messages := required(body, "messages", list)):
        raise invalid("messages", _("Send at least one message."))
    check_count(messages)
    return messages


def check_count(messages: list[Json]) -> None:
    if len(messages) > MOST_MESSAGES:
        raise Refusal("too_many_messages", _("Send up to %(count)d messages.") % {"count": MOST_MESSAGES}, 413)


def image_name(url: str) -> str:
    """Tells the same image from another when a history is sent again."""
    return f"image-{hashlib.sha256(url.encode()).hexdigest()[:16]}" if url.startswith("data:") else url


def instructions_apart(messages: list[ClientMessage]) -> tuple[str, list[ClientMessage]]:
    """Clients send their instructions with every request, and change them, so these are not part of the history."""
    instructions = "\n\n".join(each.text for each in messages if each.role == Role.SYSTEM)
    return instructions, [each for each in messages if each.role != Role.SYSTEM and not each.is_empty]


def turns_in(messages: list[ClientMessage]) -> int:
    return sum(each.role == Role.USER for each in messages)


def with_images_after_results(messages: list[ClientMessage], can_see: bool = True) -> list[ClientMessage]:
    """Chat completions take no image in a tool's result, so a user's message after the results shows them.

    A model that cannot see is told so. A refusal would end the chat, since the client sends the result every time.
    """
    arranged: list[ClientMessage] = []
    note = IMAGES_FOLLOW if can_see else IMAGES_UNSEEN
    for _role, run in groupby(messages, lambda each: each.role):
        shown: list[ClientMessage] = []
        for each in run:
            if each.role == Role.TOOL and each.images:
                shown += [ClientMessage(Role.USER.value, images=each.images)] * can_see
                each = replace(each, text=f"{each.text}\n{note}".lstrip(), images=[])
            arranged.append(each)
        arranged += shown
    return arranged


def _attachment(upload: Uploader, url: str) -> Json:
    if not url.startswith("data:"):
        return {"url": url}
    try:
        data = base64.b64decode(url.partition(",")[2])
    except (binascii.Error, ValueError):
        raise Refusal("not_an_image", _("An image is an http or https address, or a base64 data URL.")) from None
    return {"id": str(upload(image_name(url), io.BytesIO(data)).pk)}
