"""The chat page in Chromium."""

import gzip
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from playwright.sync_api import BrowserContext, Response, sync_playwright

from benchmarks.compare import history
from benchmarks.compare.products.base import Product
from benchmarks.harness.timing import rounds

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
# Resolves at the frame after the text is first in the page, scripts aside, with the time since navigation began.
WATCH_FOR = """
(text) => new Promise((resolve) => {
  const shows = (part) => part.tagName !== "SCRIPT" && part.textContent.includes(text);
  const look = () => [...(document.body?.children ?? [])].some(shows)
    ? requestAnimationFrame(() => resolve(performance.now())) : requestAnimationFrame(look);
  look();
  setTimeout(() => resolve(null), 60000);
})
"""


def in_browser(product: Product) -> dict[str, float]:
    with _browser(product) as browser:
        return {"javascript": _first_load(product, browser), "open-browser": _open_longest(product, browser)}


@contextmanager
def _browser(product: Product) -> Iterator[BrowserContext]:
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[LOOPBACK_ONLY])
        browser = chromium.new_context(base_url=product.service.url, viewport={"width": 1280, "height": 800})
        product.sign_in(browser, history.LONGEST)
        yield browser
        chromium.close()


def _first_load(product: Product, browser: BrowserContext) -> float:
    """Kilobytes of script for a new chat. They are compressed here, so that neither server's settings count."""
    page, responses = browser.new_page(), list[Response]()
    page.on("response", lambda response: responses.append(response))
    page.goto("/")
    page.wait_for_selector(product.composer)
    seen = 0
    while seen < len(responses):
        seen = len(responses)
        page.wait_for_timeout(1000)
    scripts = {found.url: found for found in responses if "javascript" in found.headers.get("content-type", "")}
    size = sum(len(gzip.compress(script.body(), 6)) for script in scripts.values())
    page.close()
    return size / 1000


def _open_longest(product: Product, browser: BrowserContext) -> float:
    """From navigation until the newest message shows, with the scripts in the browser's cache."""
    conversation = product.accounts[history.LONGEST]["conversation"]
    newest = list(history.conversations(history.LONGEST))[-1][-1]["content"][:60]
    page, times = browser.new_page(), []
    for _ in rounds(7, 12):
        page.goto("about:blank")
        product.service.settle()
        page.goto(f"/c/{conversation}", wait_until="commit")
        if (shown := page.evaluate(WATCH_FOR, newest)) is None:
            raise RuntimeError("the newest message never appeared")
        times.append(shown)
    return median(times)
