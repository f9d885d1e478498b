"""The REST API's conventions, as DRF settings: JSON, errors and paging."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import islice
from typing import IO, Any

import orjson
from django.core import exceptions as django_errors
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter
from rest_framework import exceptions, negotiation, pagination, parsers, renderers, serializers
from rest_framework.response import Response

from runtime.errors import Refusal, internal_error, not_found, unavailable
from runtime.responses import refusal_response

logger = logging.getLogger(__name__)

PAGE_LIMIT = 100
PAGING = [OpenApiParameter("limit", int, description=f"Up to {PAGE_LIMIT}."), OpenApiParameter("cursor", str)]


def parse_json(body: bytes | str) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise Refusal("invalid_json", _("This is not valid JSON: %(reason)s") % {"reason": error}) from None


def validated(serializer: type[serializers.Serializer[Any]], data: Any, many: bool = False) -> Any:
    return _validator(serializer, many).run_validation(data)


@cache
def _validator(serializer: type[serializers.Serializer[Any]], many: bool) -> serializers.BaseSerializer[Any]:
    """Building a serializer's fields costs far more than using them, and validating changes none of them."""
    return serializer(many=many)


class MomentField(serializers.DateTimeField):
    def to_internal_value(self, value: Any) -> datetime:
        try:
            return super().to_internal_value(value)
        except OverflowError:  # DRF catches it only for a time that names its zone.
            self.fail("overflow")


class JSONParser(parsers.JSONParser):
    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        return parse_json(stream.read())


class JSONRenderer(renderers.JSONRenderer):
    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else orjson.dumps(data, default=str, option=orjson.OPT_NON_STR_KEYS)


class AnyAccept(negotiation.DefaultContentNegotiation):
    """Routes that stream or send files are asked for other types than JSON, and must not answer 406."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> Any:
        if len(renderers) > 1:
            with suppress(exceptions.NotAcceptable):
                return super().select_renderer(request, renderers, format_suffix)
        return renderers[0], renderers[0].media_type


class Pages(pagination.CursorPagination):
    """Newest first; a subclass sets another `ordering`."""

    ordering: str | tuple[str, ...] = "-pk"
    page_size = 50
    page_size_query_param = "limit"
    max_page_size = PAGE_LIMIT

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any] | None:
        try:
            return super().paginate_queryset(queryset, request, view)
        except ValueError:
            raise Refusal("invalid", _("This cursor does not belong to this list.")) from None

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        properties = {"results": schema, "next": {"type": "string", "format": "uri", "nullable": True}}
        return {"type": "object", "required": ["results", "next"], "properties": properties}


def as_refusal(error: BaseException | None) -> Refusal | None:
    """None for an error that is the server's own fault."""
    match error:
        case Refusal():
            return error
        case Http404() | django_errors.ObjectDoesNotExist() | exceptions.NotFound():
            return not_found()
        case django_errors.ValidationError():
            refusal = Refusal("invalid", " ".join(error.messages))
            if hasattr(error, "error_dict"):
                refusal.fields = {field: " ".join(sentences) for field, sentences in error.message_dict.items()}
            elif all(str(each.code).startswith("password_") for each in error.error_list):
                refusal.about("password")
            return refusal
        case exceptions.ValidationError():
            problems = list(islice(_problems(error.detail), 5))
            refusal = Refusal("invalid", " ".join(f"{path}: {text}" if path else text for path, text in problems))
            refusal.fields = dict(problems) if any(path for path, _text in problems) else {}
            return refusal
        case exceptions.NotAuthenticated():
            return Refusal("not_authenticated", _("Sign in, or send an API key as a Bearer token."), 401)
        case exceptions.APIException():
            code = getattr(error.detail, "code", None) or error.default_code
            return Refusal(code, str(error.detail), error.status_code)
        case django_errors.RequestDataTooBig():
            return Refusal("too_large", _("The request is too large."), 413)
        case OperationalError() | InterfaceError():
            logger.error("The database failed: %s", error)
            return unavailable()
    return None


def refusal_for(error: BaseException) -> Refusal:
    """Logs an error that is the server's own fault, and tells the caller no more than that."""
    if (refusal := as_refusal(error)) is None:
        logger.error("Unexpected %s", type(error).__name__, exc_info=error)
    return refusal or internal_error()


def handle_exception(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    refusal = as_refusal(error)
    return refusal_response(refusal, context["request"].path) if refusal else None


def _problems(detail: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(detail, Mapping):
        for field, inner in detail.items():
            step = f"[{field}]" if isinstance(field, int) else "" if field == "non_field_errors" else f".{field}"
            yield from _problems(inner, (path + step).lstrip("."))
    elif isinstance(detail, list):
        for position, inner in enumerate(detail):
            yield from _problems(inner, path if isinstance(inner, str) else f"{path}[{position}]")
    else:
        yield path, str(detail)
