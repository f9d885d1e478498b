"""The REST API's conventions, as DRF settings: JSON, errors and paging."""

import base64
import json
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
from django.db.models import Q
from django.http import Http404, HttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter
from rest_framework import exceptions, negotiation, pagination, parsers, renderers, serializers
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from runtime.errors import Refusal, internal_error, not_found, unavailable
from runtime.responses import refusal_response
from runtime.turn_priority import give_way_if_long

logger = logging.getLogger(__name__)

PAGE_SIZE, PAGE_LIMIT = 50, 100
PAGING = [OpenApiParameter("limit", int, description=f"Up to {PAGE_LIMIT}."), OpenApiParameter("cursor", str)]
JSON_DEPTH = 128
JSON_VALUES = 250_000
_PIECE_BYTES = 64 * 1024
_LONG_INTEGER = b"0" * 19
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


def parse_json(body: bytes | str) -> Any:
    text = body if isinstance(body, bytes) else body.encode(errors="surrogatepass")
    if len(text) > 2 * JSON_VALUES and _count_values(text) > JSON_VALUES:
        raise Refusal("too_large", _("JSON can hold up to %(most)d values.") % {"most": JSON_VALUES}, 413)
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise Refusal("invalid_json", _("This is not valid JSON: %(reason)s") % {"reason": error}) from None
    brackets = sum(piece.count(b"[") + piece.count(b"{") for piece in _pieces(text))
    if brackets > JSON_DEPTH and is_deeper_than(JSON_DEPTH, value):  # Whatever reads it next may recurse.
        raise Refusal("too_deep", _("JSON can be nested up to %(depth)d deep.") % {"depth": JSON_DEPTH})
    if any(_LONG_INTEGER in piece.translate(_DIGITS_TO_ZERO) for piece in _pieces(text, len(_LONG_INTEGER))):
        _check_integers(json.loads(text))
    return value


def _pieces(text: bytes, overlap: int = 0) -> Iterator[bytes]:
    """No other thread runs during one call on the whole of a large body."""
    for start in range(0, len(text), _PIECE_BYTES):
        give_way_if_long()
        yield text[start : start + _PIECE_BYTES + overlap]


def _count_values(text: bytes) -> int:
    """Before parsing, since no other thread runs while the parser makes its objects."""
    count, in_string, escape = 0, 0, b""
    for raw in _pieces(text):
        piece = (escape + raw).replace(b"\\\\", b"").replace(b'\\"', b"")
        parts, escape = piece.split(b'"'), b"\\" * piece.endswith(b"\\")
        count += sum(map(b"".join(parts[in_string::2]).count, b",[{"))
        in_string = (in_string + len(parts) - 1) % 2
        if count > JSON_VALUES:
            break
    return count


def is_deeper_than(depth: int, value: Any) -> bool:
    level = [value]
    for _level in range(depth):
        containers = [each.values() if type(each) is dict else each for each in level if type(each) in (dict, list)]
        if not (level := [inner for container in containers for inner in container]):
            break
    return any(type(each) in (dict, list) for each in level)


def _check_integers(exact: Any, is_stored: bool = False) -> None:
    """orjson rounds one beyond 64 bits. That is harmless in a tool's schema, but metadata must come back as it was."""
    if isinstance(exact, dict):
        for name, value in exact.items():
            _check_integers(value, is_stored or name == "metadata")
    elif isinstance(exact, list):
        for value in exact:
            _check_integers(value, is_stored)
    elif is_stored and isinstance(exact, int) and not -(2**63) <= exact < 2**64:
        raise Refusal("invalid", _("An integer in metadata can have up to 64 bits. Send a longer one as a string."))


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
        if isinstance(data, list):  # No other thread runs during one call on the whole of a long one.
            return b"[%b]" % b",".join(map(_dump, data))
        return b"" if data is None else _dump(data)


def _dump(value: Any) -> bytes:
    give_way_if_long()
    return orjson.dumps(value, default=str, option=orjson.OPT_NON_STR_KEYS)


class AnyAccept(negotiation.DefaultContentNegotiation):
    """Routes that stream or send files are asked for other types than JSON, and must not answer 406."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> Any:
        if len(renderers) > 1:
            with suppress(exceptions.NotAcceptable):
                return super().select_renderer(request, renderers, format_suffix)
        return renderers[0], renderers[0].media_type


class Pages(pagination.BasePagination):
    """Newest first. A cursor holds the last row's whole sort key, so each row comes once however many tie."""

    # No two rows of a list may agree in all of these.
    ordering: tuple[str, ...] = ("-pk",)

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any]:
        limit = request.query_params.get("limit", "")
        size = min(int(limit[:9]), PAGE_LIMIT) if limit.isdecimal() else 0
        size, rows = size or PAGE_SIZE, queryset.order_by(*self.ordering)
        try:
            if cursor := request.query_params.get("cursor"):
                rows = rows.filter(self._after(orjson.loads(base64.urlsafe_b64decode(cursor))))
            page = list(rows[: size + 1])
        except (ValueError, TypeError, OverflowError, django_errors.ValidationError):
            raise Refusal("invalid", _("This cursor does not belong to this list.")) from None
        self.base_url, self._last = request.build_absolute_uri(), page[size - 1] if len(page) > size else None
        return page[:size]

    def get_next_link(self) -> str | None:
        if self._last is None:
            return None
        last = orjson.dumps([getattr(self._last, key.lstrip("-")) for key in self.ordering])
        return replace_query_param(self.base_url, "cursor", base64.urlsafe_b64encode(last).decode())

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        properties = {"results": schema, "next": {"type": "string", "format": "uri", "nullable": True}}
        return {"type": "object", "required": ["results", "next"], "properties": properties}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        kinds = {"limit": "integer", "cursor": "string"}
        return [{"name": name, "in": "query", "schema": {"type": kind}} for name, kind in kinds.items()]

    def _after(self, last: list[Any]) -> Q:
        lookups = [f"{key[1:]}__lt" if key.startswith("-") else f"{key}__gt" for key in self.ordering]
        *leading, final = zip(lookups, last, strict=True)
        after = Q(final)
        for beyond, value in reversed(leading):  # In this form the leading key bounds a range of its index.
            after = Q((f"{beyond}e", value)) & (Q((beyond, value)) | after)
        return after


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
