"""Answers that hold something until they end, and the errors that end them."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from django.http import HttpResponseBase

from runtime.errors import Refusal
from runtime.responses import DeferredResponse, error_body, server_sent_event

DONE = b"data: [DONE]\n\n"
# Any other failure of the provider is a 502: a 401 or 404 would blame the caller's own key or address.
STATUSES = {
    **dict.fromkeys(("bad_request", "content_filter", "context_length", "no_tools", "too_long"), 400),
    **dict.fromkeys(("rate_limit", "quota_exceeded", "budget_exceeded"), 429),
    "not_authenticated": 401,
    "internal": 500,
    "timeout": 504,
}
OPENAI_CODES = {"context_length": "context_length_exceeded", "rate_limit": "rate_limit_exceeded"}


class Answer(DeferredResponse):
    """`on_close` runs on the loop however the request ends, even if the client left before it was answered."""

    def __init__(self, make: Callable[[], Awaitable[HttpResponseBase]], on_close: Callable[[], Any]) -> None:
        super().__init__(make)
        self._on_close = on_close

    def close(self) -> None:
        self._on_close()
        super().close()


def model_failure(code: str, message: str) -> Refusal:
    return Refusal(OPENAI_CODES.get(code, code), message, STATUSES.get(code, 502))


def error_event(refusal: Refusal) -> bytes:
    return server_sent_event(error_body(refusal, "/v1/"))


async def preceded(first: bytes, rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    yield first
    async for each in rest:
        yield each
