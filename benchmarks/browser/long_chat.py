"""Opening a long chat, and scrolling back through it."""

from statistics import median

from playwright.sync_api import Page

from benchmarks.harness.server import Client, Server
from benchmarks.harness.tables import number
from benchmarks.harness.texts import Writer
from benchmarks.harness.timing import percentile

ROUNDS = 7
SCROLL_FRAMES = 400
PIXELS_PER_FRAME = 100


def measure(page: Page, server: Server, client: Client, messages: int) -> dict[str, float]:
    client.store("long", Writer("browser").conversation(messages))
    client.wait_until_indexed()
    devtools = page.context.new_cdp_session(page)

    def open_chat(cached: bool) -> float:
        page.goto("about:blank")
        if not cached:
            devtools.send("Network.clearBrowserCache")
        server.settle()
        page.goto("/c/long", wait_until="commit")
        return page.evaluate("() => probes.opened")

    def switch_chat() -> float:
        server.settle()
        return page.evaluate("() => probes.switchTo('/c/long')")

    opening = f"Open {number(messages)} messages"
    figures = {
        f"{opening}, empty cache, median ms": median(open_chat(cached=False) for _ in range(ROUNDS)),
        "JavaScript on first load, compressed, kB": page.evaluate("() => probes.scriptBytes()") / 1000,
        f"{opening}, scripts cached, median ms": median(open_chat(cached=True) for _ in range(ROUNDS)),
        f"{opening} from the sidebar, median ms": median(switch_chat() for _ in range(ROUNDS)),
    }
    scrolled = page.evaluate("([frames, pixels]) => probes.scroll(frames, pixels)", [SCROLL_FRAMES, PIXELS_PER_FRAME])
    return figures | {
        "Scroll: messages passed": messages - scrolled["oldest"],
        "Scroll: frame time, p95 ms": percentile(scrolled["gaps"], 0.95),
        "Scroll: most elements in the page": scrolled["elements"],
    }
