"""The SDK's HTTP clients, which are slow to make and belong to one event loop each."""

import asyncio
import atexit
import contextvars
from concurrent.futures import wait
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from httpx2 import AsyncClient

KEEP_ALIVE_SECONDS = 60
LOOPBACK = {"localhost", "127.0.0.1", "::1"}

Key = tuple[asyncio.AbstractEventLoop, bool]
_clients: dict[Key, "asyncio.Future[AsyncClient]"] = {}
_keepers: dict[Key, asyncio.Task[None]] = {}


def new_client(is_loopback: bool = True) -> "AsyncClient":
    """Blocks for about a second the first time, on the import."""
    import httpx2
    import openai

    return openai.DefaultAioHttpClient(
        limits=httpx2.Limits(max_connections=0, keepalive_expiry=KEEP_ALIVE_SECONDS),  # To aiohttp, 0 is no cap.
        trust_env=not is_loopback,  # A proxy cannot reach this machine's Ollama.
    )


async def client_for(host: str | None) -> "AsyncClient":
    loop = asyncio.get_running_loop()
    key = (loop, host in LOOPBACK)
    if key not in _clients:
        _clients[key] = loop.run_in_executor(None, new_client, host in LOOPBACK)
        _keepers[key] = loop.create_task(_close_with_loop(key), context=contextvars.Context())
    return await asyncio.shield(_clients[key])


async def _close_with_loop(key: Key) -> None:
    made = _clients[key]
    try:
        await asyncio.Event().wait()
    except asyncio.CancelledError:  # A loop that is ending cancels its tasks.
        del _clients[key], _keepers[key]
        if made.done() and not made.exception():
            await made.result().aclose()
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
