"""A "no token" timeout that costs next to nothing per chunk. Keep-alives would defeat a read timeout."""

import asyncio
from types import TracebackType

from providers.errors import failure


class Watchdog:
    """Guards each wait in a `with` block, and must be told of each token through `feed`."""

    def __init__(self, first_seconds: float, next_seconds: float) -> None:
        self._loop = asyncio.get_running_loop()
        self._patience = next_seconds
        self._deadline = self._loop.time() + first_seconds
        self._waiting: asyncio.Task | None = None
        self._bit = False
        self._timer = self._loop.call_later(min(first_seconds, next_seconds), self._check)

    def feed(self, at_least: float = 0) -> None:
        self._deadline = self._loop.time() + max(self._patience, at_least)

    def close(self) -> None:
        self._timer.cancel()

    def __enter__(self) -> None:
        self._waiting = asyncio.current_task(self._loop)

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        task, self._waiting = self._waiting, None
        # A cancellation from elsewhere at the same moment is left to go on.
        if self._bit and task and task.uncancel() == 0:
            raise failure("timeout") from None

    def _check(self) -> None:
        if self._loop.time() >= self._deadline:
            if self._waiting:
                self._bit = True
                self._waiting.cancel()
                return
            self.feed()  # It is the reader that is slow, not the provider.
        self._timer = self._loop.call_later(min(self._deadline - self._loop.time(), self._patience), self._check)
