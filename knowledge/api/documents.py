"""The documents of a collection or of a chat, over REST."""

import asyncio
from typing import Any

from django.core.files import File
from django.db.models import QuerySet
from django.http import FileResponse, HttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.sharing import require_editor_to_write
from accounts.authentication import principal_of
from accounts.permissions import Authenticated
from conversations.access import get_conversation
from conversations.api.base import end_user_of
from conversations.api.projects import project_of
from conversations.models import Conversation
from knowledge import actions
from knowledge.api.collections import WholeAccount
from knowledge.cleanup import delete_document
from knowledge.failures import explain
from knowledge.models import IN_USE, Collection, Document, Passage
from knowledge.parsing.decoding import ENCODINGS
from runtime import threads
from runtime.errors import Refusal
from runtime.responses import DeferredResponse, json_response
from runtime.rest import JSONParser, Pages, validated


class DocumentSerializer(serializers.ModelSerializer[Document]):
    class Meta:
        model = Document
        fields = [
            *("id", "name", "size", "status", "progress", "failure", "error", "warning", "pages", "passage_count"),
            *("tokens", "encoding", "updated_at"),
        ]


class UploadSerializer(serializers.Serializer[Any]):
    file = serializers.FileField()


class EncodingSerializer(serializers.Serializer[Any]):
    encoding = serializers.ChoiceField(ENCODINGS)


class TextSerializer(serializers.ModelSerializer[Passage]):
    class Meta:
        model = Passage
        fields = ["id", "text", "heading", "location"]
        ref_name = "DocumentText"


class InOrder(Pages):
    ordering = ("position",)


class Documents(
    mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet[Document]
):
    """A document's `status` ends as `ready` or `failed`. From `indexing` on, it is found by keyword."""

    queryset = Document.objects.none()
    serializer_class = DocumentSerializer
    parser_classes = (MultiPartParser, JSONParser)
    permission_classes: tuple[type[BasePermission], ...] = (WholeAccount,)

    def get_collection(self) -> Collection:
        readable = Collection.objects.readable_by(principal_of(self.request).user.pk)
        collection = readable.get(pk=self.kwargs["collection"])
        require_editor_to_write(self.request, collection)
        return collection

    def get_queryset(self) -> QuerySet[Document]:
        return self.get_collection().documents.all()

    @extend_schema(request={"multipart/form-data": UploadSerializer}, responses={201: DocumentSerializer})
    def create(self, request: Request, **_path: Any) -> Response:
        return Response(DocumentSerializer(actions.add_document(self.get_collection(), _upload(request))).data, 201)

    @extend_schema(request={"multipart/form-data": UploadSerializer})
    def update(self, request: Request, **_path: Any) -> DeferredResponse:
        """Replaces the file if the new one can be read. The old text is then gone, from stored citations too."""
        old, upload = self.get_object(), _upload(request)
        trial = actions.try_replacement(old, upload)

        async def once_read() -> HttpResponse:
            await asyncio.wrap_future(trial)
            document = await threads.requests.run(actions.replace_document, old, upload)
            return json_response(DocumentSerializer(document).data)

        return DeferredResponse(once_read)

    @extend_schema(request={"application/json": EncodingSerializer})
    def partial_update(self, request: Request, **_path: Any) -> Response:
        """Reads a text file again in another encoding."""
        document, encoding = self.get_object(), validated(EncodingSerializer, request.data)["encoding"]
        if not (document.encoding or document.failure == "not_text"):
            raise Refusal("invalid", _("Only a text file has an encoding to choose."))
        return Response(DocumentSerializer(actions.read_in_encoding(document, encoding)).data)

    @extend_schema(responses=TextSerializer(many=True))
    def text(self, request: Request, **_path: Any) -> Response:
        """The document as the model reads it. Joined, these passages are its whole text."""
        pages = InOrder()
        passages = pages.paginate_queryset(self.get_object().passages.filter(IN_USE), request)
        return pages.get_paginated_response(TextSerializer(passages, many=True).data)

    @extend_schema(request=None)
    def retry(self, request: Request, **_path: Any) -> Response:
        """Reads a failed document again."""
        return Response(DocumentSerializer(actions.retry(self.get_object())).data)

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    def download(self, request: Request, **_path: Any) -> FileResponse:
        document = self.get_object()
        try:
            file = document.file.open("rb")
        except FileNotFoundError:
            raise Refusal("not_found", explain("missing"), 404) from None
        # Never its own type: an uploaded page must not run on this site.
        return FileResponse(file, as_attachment=True, filename=document.name, content_type="application/octet-stream")

    def perform_destroy(self, document: Document) -> None:
        delete_document(document)


class ChatDocuments(Documents):
    """Files that only this conversation answers from. They go when it goes."""

    permission_classes = (Authenticated,)

    def get_conversation(self) -> Conversation:
        return get_conversation(principal_of(self.request), self.kwargs["conversation"], end_user_of(self.request))

    def get_collection(self) -> Collection:
        return actions.files_of(self.get_conversation())

    def get_queryset(self) -> QuerySet[Document]:
        return Document.objects.filter(collection__conversation=self.get_conversation())


class ProjectDocuments(Documents):
    """Files that only this project's conversations answer from. They go when it goes."""

    permission_classes = (Authenticated,)

    def get_collection(self) -> Collection:
        return actions.files_of_project(project_of(self.request, self.kwargs["project"]))

    def get_queryset(self) -> QuerySet[Document]:
        return Document.objects.filter(collection__project=project_of(self.request, self.kwargs["project"]))


def _upload(request: Request) -> File:
    if len(request.FILES.getlist("file")) > 1:
        raise Refusal("invalid", _("Send one file in each request."))
    return validated(UploadSerializer, request.data)["file"]
