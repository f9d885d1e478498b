"""Storing images, and tying them to the conversation that uses them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.conf import settings
from django.core.files.base import ContentFile
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from conversations import limits, photos
from conversations.models import Attachment, Conversation, Scope
from runtime.counters import Counter
from runtime.database import batches, writing
from runtime.errors import Refusal

IMAGE_BYTES = 30 * 1024 * 1024
UPLOADS_PER_HOUR = 600

Uploader = Callable[[str, IO[bytes]], Attachment]


@contextmanager
def uploading(scope: Scope) -> Iterator[Uploader]:
    """Stores a request's images within the hourly limit, and deletes them if it fails. Not for a transaction."""
    stored: list[Attachment] = []

    def upload(name: str, file: IO[bytes]) -> Attachment:
        counter = Counter("images", scope.account_id, 3600)
        if settings.LONGTHREAD_RATE_LIMITS and counter.add() > UPLOADS_PER_HOUR:
            raise Refusal("rate_limited", _("Too many images in an hour. Try again later."), 429, counter.seconds_left)
        stored.append(store_image(scope, name, file))
        return stored[-1]

    try:
        yield upload
    except Exception:
        for batch in batches(each.pk for each in stored):
            with writing():
                scope.attachments.filter(pk__in=batch, conversation=None).delete()
        raise


def store_image(scope: Scope, name: str, upload: IO[bytes]) -> Attachment:
    data = upload.read(IMAGE_BYTES + 1)
    if len(data) > IMAGE_BYTES:
        raise Refusal("too_large", _("An image can be up to 30 MB."), 413)
    data, kind = photos.normalised(data)
    attachment = Attachment(scope=scope, name=name[:200], content_type=f"image/{kind}", size=len(data))
    attachment.file.save(f"{attachment.pk.hex}{photos.MARK}.{kind}", ContentFile(data), save=False)
    with writing():
        attachment.save(force_insert=True)
    return attachment


def claim(conversation: Conversation, images: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Call it with the scope locked."""
    stored = described(conversation, images)
    _uploads(conversation, images).filter(conversation=None).update(conversation=conversation)
    return stored


def described(conversation: Conversation, images: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """What a message stores for its images."""
    if len(images) > limits.IMAGES_PER_MESSAGE:
        raise Refusal("too_many_images", _("A message can have up to 8 images."))
    usable = _uploads(conversation, images).filter(Q(conversation=None) | Q(conversation=conversation))
    names = {str(pk): name for pk, name in usable.values_list("pk", "name")}
    if any(str(image["id"]) not in names for image in images if "id" in image):
        raise Refusal("unknown_attachment", _("An image of this message is no longer there. Attach it again."))
    return [{"id": str(image["id"]), "name": names[str(image["id"])]} if "id" in image else image for image in images]


def release(conversation: Conversation, ids: list[str]) -> None:
    """Deletes those that no message uses any more."""
    if ids:
        others = conversation.messages.filter(attachments__isnull=False).only("attachments", "conversation")
        used = {pk for message in others for pk in message.attachment_ids}
        conversation.attachments.filter(pk__in=set(ids) - used).delete()


def _uploads(conversation: Conversation, images: list[dict[str, Any]]) -> QuerySet[Attachment]:
    return conversation.scope.attachments.filter(pk__in=[image["id"] for image in images if "id" in image])
