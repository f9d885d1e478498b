"""One HTTP exchange with a provider, in bytes both ways: the SDK's building and parsing cost far more."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import orjson
from django.conf import settings

from providers.clients import client_for
from providers.errors import failure, is_error, refusal
from providers.presets import ANTHROPIC, preset_for
from providers.sse import DONE, MAX_EVENT_BYTES, EventParser, decode
from providers.types import Endpoint, Json, ProviderError
from providers.watchdog import Watchdog

if TYPE_CHECKING:
    import httpx2

LAST_BYTES_SECONDS = 0.1
CONNECT_SECONDS = 10
# The version that every server of this format knows. The later one only takes fields away.
ANTHROPIC_VERSION = "2023-06-01"


class Exchange:
    def __init__(self, response: "httpx2.Response", watchdog: Watchdog) -> None:
        self.status = response.status_code
        self.headers = response.headers
        self.saw_token = watchdog.feed
        self.ended = False
        self._watchdog = watchdog
        self._parser = EventParser()
        self._bytes = response.aiter_bytes()

    async def read(self) -> bytes:
        body = bytearray()
        while received := await self._receive():
            body += received
            if len(body) > MAX_EVENT_BYTES * 4:
                raise failure("bad_response")
        return bytes(body)

    async def payloads(self) -> list[bytes]:
        """Wait for more of an event stream. Call it until `ended`; the closing [DONE] is left out."""
        received = await self._receive()
        payloads = self._parser.feed(received) if received else self._parser.finish()
        self.ended = not received
        if DONE in payloads:
            self.ended = True
            del payloads[payloads.index(DONE) :]
        return payloads

    async def drain(self) -> None:
        """Only a connection whose response was read to the end can be used again."""
        with suppress(TimeoutError, ProviderError):
            async with asyncio.timeout(LAST_BYTES_SECONDS):
                await self.read()

    async def _receive(self) -> bytes:
        with self._watchdog:
            try:
                return await anext(self._bytes, b"")
            except _network_errors():
                return b""  # A cut connection is a body that ends early, which each reader detects.


@asynccontextmanager
async def exchange(
    endpoint: Endpoint, path: str, body: Json | None = None, seconds: float | None = None
) -> AsyncIterator[Exchange]:
    """POST the body, or GET without one. Leaving the block ends the call, whatever its state."""
    if endpoint.api_key is None:
        raise failure("key_unreadable")
    client = await client_for(urlsplit(endpoint.base_url).hostname)
    watchdog = Watchdog(
        seconds or float(settings.LONGTHREAD_FIRST_TOKEN_SECONDS or 180),
        float(settings.LONGTHREAD_NEXT_TOKEN_SECONDS or 90),
    )
    try:
        with watchdog:
            response = await _send(client, endpoint, path, body)
        try:
            yield Exchange(response, watchdog)
        finally:
            await response.aclose()
    finally:
        watchdog.close()


async def fetch_json(endpoint: Endpoint, path: str, body: Json | None = None, seconds: float | None = None) -> Any:
    async with exchange(endpoint, path, body, seconds) as call:
        content = await call.read()
    if call.status >= 300:
        raise refusal(endpoint, call.status, content, call.headers)
    value = decode(content)
    if isinstance(value, dict) and is_error(value):
        raise refusal(endpoint, 200, content)
    return value


async def _send(client: "httpx2.AsyncClient", endpoint: Endpoint, path: str, body: Json | None) -> "httpx2.Response":
    import httpx2

    try:
        url, headers = _address(endpoint, path)
        request = httpx2.Request(
            "GET" if body is None else "POST",
            url,
            headers=headers,
            content=None if body is None else orjson.dumps(body),
            extensions={"timeout": {"connect": CONNECT_SECONDS}},
        )
        # A redirect to another host loses Authorization, but would take this header along.
        return await client.send(request, stream=True, follow_redirects="x-api-key" not in headers)
    except orjson.JSONEncodeError as error:
        raise failure("bad_request", str(error)) from None
    except (httpx2.InvalidURL, OSError, *_network_errors()) as error:  # type: ignore[misc]
        raise failure("unreachable", str(error)) from None


@lru_cache(maxsize=256)
def _address(endpoint: Endpoint, path: str) -> tuple["httpx2.URL", "httpx2.Headers"]:
    import httpx2

    key, is_anthropic = endpoint.api_key or "none", preset_for(endpoint.base_url) is ANTHROPIC
    headers = {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "Longthread"}
    headers["Authorization"] = f"Bearer {key}"
    if is_anthropic or path == "/messages":
        headers["anthropic-version"] = ANTHROPIC_VERSION
    if path == "/messages" and not is_anthropic:  # Some that copy its API, such as Azure, read only the older header.
        headers["x-api-key"] = key
    return httpx2.URL(endpoint.base_url + path), httpx2.Headers(headers)


def _network_errors() -> tuple[type[Exception], ...]:
    import aiohttp
    import httpx2

    return (httpx2.RequestError, aiohttp.ClientError, aiohttp.http.HttpProcessingError)
