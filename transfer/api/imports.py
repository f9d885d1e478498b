"""Uploading a file to import, and following its report."""

from django.db.models import Count, Sum
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import parsers, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.authentication import principal_of
from conversations import access
from conversations.api import inputs
from conversations.api.base import end_user_of
from runtime.database import scrub_after_commit, writing
from runtime.errors import Refusal, not_found
from runtime.rest import PAGING, Pages, validated
from transfer import limits
from transfer.models import ACTIVE, Import, Status
from transfer.payloads import report_json
from transfer.tasks import run_imports


class ImportInput(inputs.EndUserInput):
    file = serializers.FileField(allow_empty_file=True, help_text="A zip, JSON or JSON Lines, up to 4 GB.")
    bring_back = serializers.BooleanField(default=False, help_text="Also imports conversations that were deleted here.")


class ImportReport(inputs.Input):
    id = serializers.IntegerField()
    name = serializers.CharField()
    status = serializers.ChoiceField(Status.values)
    progress = serializers.FloatField(help_text="From 0 to 1.")
    error = serializers.DictField(allow_null=True, help_text="`code` and `message`, if it failed.")
    imported = serializers.IntegerField(help_text="Conversations that were created or added to.")
    unchanged = serializers.IntegerField(help_text="Conversations that were all there already.")
    messages = serializers.IntegerField()
    restored = serializers.DictField(child=serializers.IntegerField(), help_text="Facts, documents and so on.")
    missing_files = serializers.IntegerField(help_text="Images and files of messages that the export lacks.")
    deleted = serializers.IntegerField(help_text="Conversations and files that were skipped as deleted here.")
    skipped_count = serializers.IntegerField()
    skipped = serializers.ListField(child=serializers.DictField(), help_text="`title`, `place`, `code`, `reason`.")
    warnings = serializers.ListField(child=serializers.DictField(), help_text="As `skipped`, by `conversation`.")
    created_at = serializers.DateTimeField()


_PAGE = inline_serializer(
    "ImportReports", {"results": ImportReport(many=True), "next": serializers.URLField(allow_null=True)}
)


class Imports(APIView):
    parser_classes = (parsers.MultiPartParser,)

    @extend_schema(operation_id="imports_list", parameters=[inputs.EndUserInput, *PAGING], responses=_PAGE)
    def get(self, request: Request) -> Response:
        """The scope's imports of the last 30 days, newest first."""
        scope, pages = access.find_scope(principal_of(request), end_user_of(request)), Pages()
        records = pages.paginate_queryset(scope.imports.all() if scope else Import.objects.none(), request)
        return pages.get_paginated_response([report_json(record) for record in records or ()])

    @extend_schema(request=ImportInput, responses={201: ImportReport})
    def post(self, request: Request) -> Response:
        """Queues a file. Its `status` ends as `done` or `failed`."""
        given = validated(ImportInput, request.data)
        upload = given["file"]
        scope = access.ensure_scope(principal_of(request), end_user_of(request))
        _check_room(scope.account_id, upload.size)
        record = Import(scope=scope, name=upload.name, size=upload.size, brings_back=given["bring_back"])
        record.file.save(upload.name, upload, save=False)
        try:
            with writing():
                record.save()
                run_imports.enqueue(scope.account_id)
        except Exception:
            record.file.delete(save=False)
            raise
        return Response(report_json(record), 201)


class OneImport(APIView):
    @extend_schema(responses=ImportReport)
    def get(self, request: Request, id: int) -> Response:
        return Response(report_json(_import_of(request, id)))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Stops the import if it is running, and deletes its file and report. What it has stored stays."""
        record = _import_of(request, id)
        with writing():
            record.delete()
            scrub_after_commit()
        return Response(status=204)


def _import_of(request: Request, import_id: int) -> Import:
    record = Import.objects.select_related("scope").get(pk=import_id)
    if not access.reaches(principal_of(request), record.scope):
        raise not_found()
    return record


def _check_room(account_id: int, size: int) -> None:
    waiting = Import.objects.filter(scope__account=account_id, status__in=ACTIVE)
    held = waiting.aggregate(files=Count("pk"), size=Sum("size", default=0))
    if held["files"] >= limits.MAX_WAITING_IMPORTS or held["size"] + size > limits.MAX_WAITING_BYTES:
        raise Refusal("too_many_imports", _("Too many files are waiting to be imported. Try again later."), 429, 60)
