"""Frames on their way to one client."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

import orjson

from conversations.payloads import Json

# Room for a page of the largest messages; a client that is further behind has stopped reading.
MOST_BYTES = 128 * 1024 * 1024
MOST_FRAMES = 20_000


class Outbox:
    """Lets a reply hand a frame over without waiting for the client."""

    def __init__(self, send: Callable[[str], Awaitable[None]], on_overflow: Callable[[], None]) -> None:
        self._send, self._on_overflow = send, on_overflow
        self._frames: deque[bytes] = deque()
        self._bytes = 0
        self._sender: asyncio.Task[None] | None = None
        self._is_open = True
        self._has_frames, self._is_empty = asyncio.Event(), asyncio.Event()

    def put(self, frame: Json) -> None:
        if not self._is_open:
            return
        self._frames.append(data := orjson.dumps(frame))
        self._bytes += len(data)
        if self._bytes > MOST_BYTES or len(self._frames) > MOST_FRAMES:
            self.close()
            self._on_overflow()
        elif self._sender is None:
            self._sender = asyncio.create_task(self._keep_sending())
        else:
            self._has_frames.set()

    async def drained(self) -> None:
        if self._frames:
            self._is_empty.clear()
            await self._is_empty.wait()

    def close(self) -> None:
        self._is_open = False
        self._frames.clear()
        self._is_empty.set()
        if self._sender:
            self._sender.cancel()

    async def _keep_sending(self) -> None:
        # These mean that the client has gone, which the consumer hears of by itself.
        with suppress(OSError, RuntimeError):
            while True:
                while self._frames:
                    self._bytes -= len(data := self._frames.popleft())
                    await self._send(data.decode())
                self._is_empty.set()
                self._has_frames.clear()
                await self._has_frames.wait()
        self.close()
