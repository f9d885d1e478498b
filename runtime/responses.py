"""Responses that are finished on the event loop, holding no thread or database connection meanwhile."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import orjson
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse

from runtime.errors import Refusal

KEEP_ALIVE = b": keep-alive\n\n"
ANTHROPIC_PATH = "/v1/messages"
ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
ANTHROPIC_ERROR_TYPES = ERROR_TYPES | {404: "not_found_error", 409: "conflict_error", 504: "timeout_error"}


class DeferredResponse(HttpResponse):
    """A view returns this; the server awaits `make()` and sends that instead. `make` may raise a Refusal."""

    def __init__(self, make: Callable[[], Awaitable[HttpResponseBase]]) -> None:
        super().__init__()
        self.make = make


View = Callable[[HttpRequest], HttpResponseBase]


def json_response(data: object, status: int = 200) -> HttpResponse:
    return HttpResponse(orjson.dumps(data, default=str), content_type="application/json", status=status)


def error_body(refusal: Refusal, path: str) -> dict[str, Any]:
    """In the shape that the clients of this path read."""
    error: dict[str, str | None] = {**refusal.as_json()}
    is_ours = refusal.status >= 500
    if path.startswith(ANTHROPIC_PATH):
        error["type"] = ANTHROPIC_ERROR_TYPES.get(refusal.status, "api_error" if is_ours else "invalid_request_error")
        if refusal.code in ("context_length_exceeded", "too_long"):  # On these words Claude Code compacts its history.
            error["message"] = f"prompt is too long: {refusal.message}"
        return {"type": "error", "error": error}
    if path.startswith("/v1/"):
        default = "server_error" if is_ours else "invalid_request_error"
        error |= {"type": ERROR_TYPES.get(refusal.status, default), "param": None}
    return {"error": error}


def refusal_response(refusal: Refusal, path: str) -> HttpResponse:
    response = json_response(error_body(refusal, path), refusal.status)
    if refusal.retry_after is not None:
        response["Retry-After"] = str(refusal.retry_after)
    if refusal.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def event_stream(events: AsyncIterator[bytes]) -> StreamingHttpResponse:
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(events, content_type="text/event-stream; charset=utf-8", headers=headers)


def server_sent_event(data: object) -> bytes:
    payload = orjson.dumps(data)
    # Python clients split lines on these three as well, which would break the JSON.
    for separator in "\x85\u2028\u2029":
        payload = payload.replace(separator.encode(), b"\\u%04x" % ord(separator))
    return b"data: " + payload + b"\n\n"


def named_event(data: dict[str, Any]) -> bytes:
    return b"event: %b\n%b" % (data["type"].encode(), server_sent_event(data))
