"""How many stored replies one process streams at once, with 95% of chunks less than 250 ms late."""

import asyncio
import itertools
import math
import resource
import time
import uuid

import aiohttp
import uvloop

from benchmarks.compare import history
from benchmarks.compare.products.base import Streamer, Tab
from benchmarks.harness.provider import CHUNKS_PER_SECOND, lags
from benchmarks.harness.texts import Writer
from benchmarks.harness.timing import percentile, progress, rounds

LAG_LIMIT_MS = 250
SECONDS = 5
CHUNKS = SECONDS * CHUNKS_PER_SECOND
STARTING_AT_ONCE = 8
SEARCH_SECONDS = 90
writer = Writer("streams")


def capacity(program: Streamer) -> dict[str, float]:
    """Returns the largest number that was seen to hold. The search ends within 10% of it, or when its time is up."""
    held, failed, streams = 0, math.inf, program.likely_streams
    for _ in rounds(8, SEARCH_SECONDS):
        program.make_idle()
        if _holds(program, streams):
            held = streams
        else:
            failed = streams
        if failed <= held * 1.1 + 1 or held == program.most_streams:
            break
        if failed == math.inf:
            streams = min(round(held * 1.3), program.most_streams)
        else:
            streams = round((held + failed) / 2 if held else failed / 1.5)
    if not held:
        raise RuntimeError(f"it did not hold {failed} streams, and there was no time to try fewer")
    return {"streams": held}


def _holds(program: Streamer, streams: int) -> bool:
    try:
        return uvloop.run(lag_at(program, streams)) < LAG_LIMIT_MS
    except aiohttp.ClientResponseError as error:  # Open WebUI's database can give up before its replies lag.
        progress(f"  {streams} streams: refused with status {error.status}")
        program.service.kill()
        return False


def allow_many_sockets() -> None:
    """Servers started afterwards inherit the limit."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_240), most))


async def lag_at(program: Streamer, streams: int) -> float:
    """The provider holds each reply after its first token until all have begun, so all really run at once."""
    marker, starting = uuid.uuid4().hex, asyncio.Semaphore(STARTING_AT_ONCE)
    all_begun = asyncio.Barrier(streams + 1)
    program.provider.pace(marker, streams, CHUNKS)

    async def listen(tab: Tab) -> list[int]:
        async with starting:
            # The switch is Open WebUI's; its memory would only make it slower to begin.
            reply = tab.turn(None, f"{writer.question()} {marker}", memory=False)
            found = list(lags(await anext(reply)))  # The last to begin may get a chunk with its first token.
        await all_begun.wait()
        found += [lag async for text in reply for lag in lags(text)]
        if len(found) != CHUNKS:
            raise RuntimeError(f"a reply had {len(found)} of its {CHUNKS} chunks")
        return found

    async def cores_used() -> float:
        await all_begun.wait()
        began, before = time.monotonic(), program.service.cpu_seconds()
        await asyncio.sleep(SECONDS - 1)
        return (program.service.cpu_seconds() - before) / (time.monotonic() - began)

    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=connector, raise_for_status=True) as session, asyncio.timeout(120):
        tabs = [await program.open_tab(session, history.listener(number)) for number in range(streams)]
        cores, found = await asyncio.gather(cores_used(), asyncio.gather(*map(listen, tabs)))
    lag = percentile(itertools.chain(*found), 0.95)
    progress(f"  {streams} streams: p95 lag {lag} ms, on {cores:.0%} of a core")
    return lag
