"""On SIGTERM a server takes nothing new, and lets running replies reach those who watch them."""

import asyncio
import logging
import signal
import threading
import time
from types import FrameType

from conversations.live import hub
from conversations.models import Status
from conversations.socket.consumer import ChatSocket, open_sockets
from conversations.turn import runner, supervision
from runtime import loops

DRAIN_SECONDS = 25
# Storing what was interrupted, and telling the clients, comes on top.
STOP_SECONDS = DRAIN_SECONDS + 4
SERVICE_RESTART = 1012
LOOK_SECONDS = 0.1

logger = logging.getLogger(__name__)


class Stopping:
    """Begins at the signal: uvicorn's own notice comes only after the last connection has closed."""

    def __init__(self) -> None:
        self._begun = asyncio.Event()
        self._deadline = float("inf")
        self._interrupts = 0
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT):
                self._listen_for(number)

    async def run(self) -> None:
        await self._begun.wait()
        if runner.running:
            logger.warning("Running replies get %d seconds to end. Ctrl-C again stops them now.", DRAIN_SECONDS)
        await asyncio.gather(self._drain(), _close_idle_sockets())

    async def finish(self) -> None:
        self._begin()
        await self._drain()

    def _listen_for(self, number: signal.Signals) -> None:
        uvicorns = signal.getsignal(number)

        def handle(received: int, frame: FrameType | None) -> None:
            self._interrupts += received == signal.SIGINT
            if received == signal.SIGINT and self._interrupts == 2:
                # uvicorn would quit without storing them, as it does at a third.
                return loops.call_on_server(_interrupt_replies)
            loops.call_on_server(self._begin)
            if callable(uvicorns):
                uvicorns(received, frame)

        signal.signal(number, handle)

    def _begin(self) -> None:
        runner.takes_more = False
        self._deadline = min(self._deadline, time.monotonic() + DRAIN_SECONDS)
        self._begun.set()

    async def _drain(self) -> None:
        while runner.running:
            await supervision.drain(self._deadline - time.monotonic())
            if time.monotonic() > self._deadline:
                return


def _interrupt_replies() -> None:
    for run in runner.running.values():
        run.stop(Status.INTERRUPTED)


async def _close_idle_sockets() -> None:
    was_idle: set[ChatSocket] = set()
    while True:
        rooms = (room for room in hub.rooms.values() if any(draft.is_local for draft in room.drafts.values()))
        busy = {watcher for room in rooms for watcher in room.watchers}
        idle = {socket for group in open_sockets.values() for socket in group if socket not in busy}
        # Idle at two looks, so that its last frames have gone out.
        for socket in idle & was_idle:
            socket.end(SERVICE_RESTART)
        was_idle = idle
        await asyncio.sleep(LOOK_SECONDS)
