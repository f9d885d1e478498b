import json
import threading

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.fake_provider import Reply

pytestmark = pytest.mark.once

BARS = {
    "title": "Sales",
    "data": {"values": [{"city": "北京", "sold": 3}, {"city": "Oslo", "sold": 5}]},
    "mark": "bar",
    "encoding": {"x": {"field": "city"}, "y": {"field": "sold", "type": "quantitative"}},
}


def chart(**changes):
    return f"```vega-lite\n{json.dumps(BARS | changes)}\n```\n\n"


def test_diagrams_and_charts_are_drawn_once_whole_and_load_no_address(chat, provider, site):
    address = f"{site.url}/leak"
    rest = [
        f'\n  C@{{ img: "{address}" }}\n```\n\n',
        chart(),
        chart(title="Pictures", mark={"type": "image", "url": address, "width": 9, "height": 9}),
        chart(title="Paint", mark={"type": "bar", "fill": f"url({address})", "href": address}),
        chart(data={"url": address}),
        "```mermaid\nflowchart LR\n  A[ -->\n```",
    ]
    provider.queue(Reply(["```mermaid\nflowchart LR\n  A --> B", *rest], hold=(go := threading.Event()), hold_after=1))
    fetched = []
    chat.page.context.on("request", lambda request: fetched.append(request.url))
    chat.visit().send("Draw")
    expect(chat.answers.locator("pre")).to_have_text("flowchart LR A --> B")
    go.set()

    failures = chat.answers.locator("figcaption")
    expect(failures).to_contain_text(["not at an address", "Unclosed node label"])
    expect(chat.answers.locator("pre")).to_contain_text([address, "A[ -->"])
    for name in ("Diagram", "Sales", "Pictures", "Paint"):
        expect(chat.answers.get_by_role("img", name=name)).to_be_visible()
    assert_accessible(chat.page)

    sales = chat.answers.locator("figure").nth(1)
    light = sales.locator("img").get_attribute("src")
    assert "Oslo" in light
    chat.page.emulate_media(color_scheme="dark")
    expect(sales.locator("img")).not_to_have_attribute("src", light)
    with chat.page.expect_download() as download:
        chat.press("Download", sales)
    assert Image.open(download.value.path()).format == "PNG"
    chat.press("Show the source", sales)
    expect(sales.locator("pre")).to_contain_text('"sold": 5')

    (worker,) = chat.page.workers
    assert address not in fetched
    policy = chat.page.request.get(worker.url).headers["content-security-policy"]
    assert policy == "default-src 'none'; script-src 'self'"
