"""Downloading a conversation or an account."""

import re
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.views import APIView

from accounts import audit
from accounts.authentication import principal_of
from accounts.permissions import Owner
from conversations import access
from conversations.api import inputs
from conversations.api.base import conversation_of, end_user_of
from conversations.models import ScopeKind
from runtime.counters import Counter
from runtime.database import writing
from runtime.errors import Refusal
from runtime.rest import validated
from transfer import limits
from transfer.exporting import account, single

_NOT_IN_A_FILE_NAME = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]+')


class ExportQuery(inputs.EndUserInput):
    def get_fields(self) -> dict[str, Any]:
        return {**super().get_fields(), "as": serializers.ChoiceField(["json", "markdown"], default="json")}


class ConversationExport(APIView):
    @extend_schema(
        parameters=[ExportQuery],
        responses={(200, "application/json"): OpenApiTypes.ANY, (200, "text/markdown"): OpenApiTypes.STR},
    )
    def get(self, request: Request, id: str) -> StreamingHttpResponse:
        """The current branch as Markdown, or the whole tree as JSON that can be imported."""
        conversation = conversation_of(request, id)
        name = _NOT_IN_A_FILE_NAME.sub(" ", conversation.title)[:60].strip(" .") or "chat"
        if validated(ExportQuery, request.query_params)["as"] == "json":
            return _download(single.as_json(conversation), f"{name}.json", "application/json")
        markdown = single.as_markdown(conversation, principal_of(request).user.zone)
        return _download(markdown, f"{name}.md", "text/markdown; charset=utf-8")


class AccountExport(APIView):
    @extend_schema(parameters=[inputs.EndUserInput], responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request) -> StreamingHttpResponse:
        """A zip of everything that the account owns or, with `end_user`, of that end user's part."""
        principal = principal_of(request)
        kind, end_user = access.chosen_scope(principal, end_user_of(request))
        if kind == ScopeKind.UNNAMED:
            raise Refusal("permission_denied", str(Owner.message), 403)
        counter = Counter("exports", (principal.user.pk, end_user), 3600)
        if settings.LONGTHREAD_RATE_LIMITS and counter.add() > limits.EXPORTS_PER_HOUR:
            raise Refusal("rate_limited", _("Too many exports in an hour. Try again later."), 429, counter.seconds_left)
        with writing():
            audit.record(request, "export", principal.user, principal.user)
        only = principal.user.scopes.filter(kind=kind, end_user=end_user) if end_user else None
        name = f"longthread-{timezone.now().astimezone(principal.user.zone):%Y-%m-%d}.zip"
        return _download(account.zip_of(principal.user, only), name, "application/zip")


def _download(chunks: Iterator[bytes], name: str, content_type: str) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name), "Cache-Control": "no-store"}
    return StreamingHttpResponse(chunks, content_type=content_type, headers=headers)
