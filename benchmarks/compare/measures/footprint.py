"""What it takes to have the product there at all."""

from statistics import median

import aiohttp
import uvloop

from benchmarks.compare import history
from benchmarks.compare.products import environments
from benchmarks.compare.products.base import Product
from benchmarks.harness.timing import rounds


def starting(product: Product) -> dict[str, float]:
    """These are restarts, so the files are in the system's cache."""
    times = []
    for _ in rounds(3, 10, least=1):
        product.service.stop()
        times.append(product.service.start())
    return {"start": median(times)}


def idle_memory(product: Product) -> dict[str, float]:
    """After one turn with memory on, so that whatever loads at first use is counted."""

    async def turn() -> None:
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            tab = await product.open_tab(session, history.NEWCOMER)
            async for _ in tab.turn(None, history.NOTE_QUESTION):
                pass

    uvloop.run(turn())
    product.service.settle()
    return {"memory": product.service.memory_mib()}


def installed_size(product: Product) -> dict[str, float]:
    return {row: environments.size_mib(product.install(ocr)) for row, ocr in (("size", True), ("size-plain", False))}
