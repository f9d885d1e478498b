"""Child processes that a tool talks to in lines of JSON, and that end when it is stopped."""

import asyncio
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from knowledge.parsing.sandbox import start_child
from runtime import threads

MOST_CHILDREN = 4

_places = asyncio.Semaphore(MOST_CHILDREN)


class Child:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process

    async def ask(self, *pieces: bytes, is_last: bool = False) -> bytes:
        """Returns its next line, which is empty if it has died."""
        return await threads.tools.run(self._exchange, pieces, is_last)

    def _exchange(self, pieces: tuple[bytes, ...], is_last: bool) -> bytes:
        assert self._process.stdin and self._process.stdout
        with suppress(OSError):
            self._process.stdin.writelines(pieces)
            self._process.stdin.close() if is_last else self._process.stdin.flush()
        line = self._process.stdout.readline()
        return line if line.endswith(b"\n") else b""


@asynccontextmanager
async def child_running(module: str, *options: str) -> AsyncIterator[Child]:
    async with _places:
        process = start_child(module, *options)
        try:
            yield Child(process)
        finally:
            process.kill()
            threads.tools.submit(process.__exit__, None, None, None)
