"""What a serving process starts, and how it stops."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from django.conf import settings
from django.urls import get_resolver

from accounts.gate import Receive, Send
from chatsite.shutdown import Stopping
from conversations.socket.consumer import close_signed_out
from conversations.turn import runner, supervision
from jobs import registry
from jobs.configured import new_queue
from monitoring import health
from providers import startup
from runtime import bus, loops, turn_priority

SOCKET_CHECK_SECONDS = 3
# At Python's usual 700, the collector walks what running replies hold again and again, and finds nothing.
YOUNG_OBJECTS = 20_000


async def serve(receive: Receive, send: Send) -> None:
    await receive()
    async with _running():
        await send({"type": "lifespan.startup.complete"})
        await receive()
    await send({"type": "lifespan.shutdown.complete"})


@asynccontextmanager
async def _running() -> AsyncIterator[None]:
    sys.setswitchinterval(turn_priority.SWITCH_SECONDS)
    get_resolver().reverse_dict  # noqa: B018  Imports every view now, not during the first request.
    loops.server, runner.takes_more = asyncio.get_running_loop(), True
    supervisor, stopping = supervision.Supervisor(), Stopping()
    registry.queue = queue = new_queue()
    await supervision.recover_at_start()
    await health.check()
    tasks = [
        loops.spawn(supervisor.run()),
        loops.spawn(supervisor.every(SOCKET_CHECK_SECONDS, close_signed_out)),
        loops.spawn(supervisor.every(health.CHECK_SECONDS, health.check)),
        loops.spawn(stopping.run()),
    ]
    if settings.REDIS_URL:
        tasks.append(loops.spawn(bus.exchange_forever()))
    queue.start()
    startup.start()
    # What is loaded by now stays for good, and the collector need not walk it during every long pause.
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
    yield
    await stopping.finish()
    queue.stop()
    await asyncio.sleep(0.05)  # Lets the last events go to other processes.
    for task in tasks:
        task.cancel()
    loops.server = None
