"""SDK clients, which are slow to make and belong to one event loop each."""

import asyncio
import atexit
import contextvars
import os
from concurrent.futures import wait
from typing import TYPE_CHECKING

from providers.errors import failure
from providers.types import Endpoint

if TYPE_CHECKING:
    from openai import AsyncOpenAI

CONNECT_SECONDS = 10
KEEP_ALIVE_SECONDS = 60
LOOPBACK = {"localhost", "127.0.0.1", "::1"}
# Left in the shell by other programs. The SDK would send them to every provider.
AMBIENT = ("OPENAI_ADMIN_KEY", "OPENAI_CUSTOM_HEADERS", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID")

Key = tuple[asyncio.AbstractEventLoop, Endpoint]
_clients: dict[Key, "asyncio.Future[AsyncOpenAI]"] = {}
_keepers: dict[Key, asyncio.Task[None]] = {}


def new_client(endpoint: Endpoint) -> "AsyncOpenAI":
    """Blocks for about a second the first time, on the import."""
    import httpx2
    import openai

    from providers.sdk import Client

    try:
        base_url = httpx2.URL(endpoint.base_url)
    except httpx2.InvalidURL as error:
        raise failure("unreachable", str(error)) from None
    http = openai.DefaultAioHttpClient(
        limits=httpx2.Limits(max_connections=0, keepalive_expiry=KEEP_ALIVE_SECONDS),  # To aiohttp, 0 is no cap.
        trust_env=base_url.host not in LOOPBACK,  # A proxy cannot reach this machine's Ollama.
    )
    for name in AMBIENT:
        os.environ.pop(name, None)
    return Client(
        base_url=base_url,
        api_key=endpoint.api_key or "none",  # Given no key, the SDK would send the environment's to any provider.
        http_client=http,
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
        max_retries=0,
    )


async def client_for(endpoint: Endpoint) -> "AsyncOpenAI":
    loop = asyncio.get_running_loop()
    key = (loop, endpoint)
    if key not in _clients:
        _clients[key] = loop.run_in_executor(None, new_client, endpoint)
        _keepers[key] = loop.create_task(_close_with_loop(key), context=contextvars.Context())
    return await asyncio.shield(_clients[key])


async def _close_with_loop(key: Key) -> None:
    made = _clients[key]
    try:
        await asyncio.Event().wait()
    except asyncio.CancelledError:  # A loop that is ending cancels its tasks.
        del _clients[key], _keepers[key]
        if made.done() and not made.exception():
            await made.result().close()
        raise


@atexit.register
def _close_lasting_loops() -> None:
    """The loop that jobs use never ends by itself."""

    async def end(keeper: asyncio.Task[None]) -> None:
        keeper.cancel()
        await asyncio.wait([keeper])

    for (loop, _), keeper in list(_keepers.items()):
        if loop.is_running():
            wait([asyncio.run_coroutine_threadsafe(end(keeper), loop)], timeout=1)
