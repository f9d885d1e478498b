"""Putting attached images into a prompt."""

import base64
import logging
from collections.abc import Sequence

from conversations import photos
from conversations.context.window import Entry
from conversations.models import Attachment, Conversation
from providers.messages import image_part
from providers.types import Json
from runtime.errors import Refusal

logger = logging.getLogger(__name__)

UNSEEN = {"type": "text", "text": "[image]"}


def read(conversation: Conversation, entries: Sequence[Entry], accepts_images: bool) -> dict[str, str]:
    """The address to give the model for each image, by its id or its own address."""
    wanted = [image for entry in entries for image in entry.attachments or () if accepts_images]
    urls = {image["url"]: image["url"] for image in wanted if image.get("url")}
    if ids := [image["id"] for image in wanted if "id" in image]:
        for upload in conversation.attachments.filter(pk__in=ids):
            try:
                urls[str(upload.pk)] = data_url(upload)
            except (FileNotFoundError, Refusal):  # Else no turn could succeed until the image had left the window.
                logger.warning("The file of attachment %s is missing or damaged", upload.pk)
    return urls


def inline(messages: list[Json], urls: dict[str, str]) -> list[Json]:
    """Replaces each "attachment" part with the image or, if there is none to show, with a word."""

    def shown(part: Json) -> Json:
        if part["type"] != "attachment":
            return part
        url = urls.get(part["attachment"].get("url") or part["attachment"]["id"])
        return image_part(url) if url else UNSEEN

    def with_images(message: Json) -> Json:
        parts = list(map(shown, _parts(message)))
        only_text = all(part["type"] == "text" for part in parts)
        return {**message, "content": "\n".join(part["text"] for part in parts) if only_text else parts}

    return [with_images(message) if _parts(message) else message for message in messages]


def data_url(attachment: Attachment) -> str:
    with attachment.file.open("rb") as file:
        data = file.read()
    if photos.MARK not in attachment.file.name:
        data = photos.normalised(data)[0]
    return f"data:{attachment.content_type};base64,{base64.b64encode(data).decode()}"


def _parts(message: Json) -> list[Json]:
    return message["content"] if isinstance(message["content"], list) else []
