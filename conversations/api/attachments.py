"""Uploading images, and serving them to their owner alone."""

from uuid import UUID

from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import parsers, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.authentication import principal_of
from conversations import access
from conversations.actions import attachments
from conversations.api import inputs, outputs
from conversations.api.base import end_user_of
from conversations.models import Attachment
from conversations.payloads import attachment_json
from runtime.errors import not_found
from runtime.rest import validated


class ImageInput(inputs.EndUserInput):
    file = serializers.FileField(help_text="PNG, JPEG, HEIC, AVIF, WebP or GIF, up to 30 MB.")


class Attachments(APIView):
    parser_classes = (parsers.MultiPartParser,)

    @extend_schema(request=ImageInput, responses={201: outputs.ImageOutput})
    def post(self, request: Request) -> Response:
        """Stores an image, to be named in a message's `attachments` within seven days."""
        upload, principal = validated(ImageInput, request.data)["file"], principal_of(request)
        with attachments.uploading(access.ensure_scope(principal, end_user_of(request))) as store:
            stored = store(upload.name, upload)
        return Response(attachment_json({"id": str(stored.pk), "name": stored.name}), 201)


class OneAttachment(APIView):
    @extend_schema(responses={(200, "image/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, id: UUID) -> FileResponse:
        image = Attachment.objects.select_related("scope", "conversation").get(pk=id)
        principal, chat = principal_of(request), image.conversation
        if not access.reaches(principal, image.scope) or (
            chat and (chat.has_expired or not access.reaches_conversation(principal, chat))
        ):
            raise not_found()
        return FileResponse(image.file.open("rb"), content_type=image.content_type, filename=image.name)
