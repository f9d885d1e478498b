import select
import socket
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible

pytestmark = pytest.mark.once

PAGE = """```html
<link rel="stylesheet" href="style.css">
<h1>Second</h1>
<img src="http://HOST/image" alt=""><link rel="preconnect" href="http://HOST">
<button onclick="location = 'http://HOST/leave'">Leave</button>
<iframe title="Inner" srcdoc="<script>
  const call = new RTCPeerConnection({ iceServers: [{ urls: 'stun:HOST' }] });
  call.createDataChannel('');
  call.setLocalDescription();
</script>"></iframe>
<script>
  localStorage.setItem("score", 1);
  const ways = [() => document.cookie, () => top.document, () => fetch("http://HOST/"), () => (top.location = "/x")];
  ways.push(() => new RTCPeerConnection(), () => (document.querySelector("iframe")["src" + "doc"] = "Inner"));
  document.body.appendChild(document.createElement("p")).innerHTML = "<b>Built</b>";
  Promise.allSettled(ways.map(async (way) => way()))
    .then((ends) => document.body.append(ends.map((end) => end.status)));
</script>
```
```css
h1 { color: rgb(255, 0, 0) }
```"""


def test_a_page_runs_on_a_click_with_its_versions_and_no_way_out(chat, alice, browser):
    browser.allow("Content Security Policy", "Unsafe attempt to initiate navigation", "net::ERR_", "TrustedHTML")
    with socket.create_server(("127.0.0.1", 0)) as stream, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(stream.getsockname())
        page = PAGE.replace("HOST", "{}:{}".format(*stream.getsockname()))
        texts = ["```html\n<h1>First</h1>\n```", *["Talk\n\n" * 20] * 30, page]
        alice.post("/api/conversations/c/messages/", [{"role": "assistant", "content": text} for text in texts])
        expect(chat.visit("/c/c").button("Preview")).to_be_visible()
        assert len(chat.page.frames) == 1
        chat.press("Preview")
        panel = chat.page.get_by_role("complementary", name="Preview")
        frame = panel.frame_locator("iframe").frame_locator("iframe")
        expect(frame.locator("body")).to_contain_text(",".join(["rejected"] * 6))
        expect(frame.locator("b")).to_have_text("Built")
        expect(frame.get_by_role("heading")).to_have_css("color", "rgb(255, 0, 0)")
        with chat.page.expect_console_message(lambda entry: "Framing" in entry.text):
            frame.get_by_role("button").click()

        chat.press("Previous version", panel)
        expect(frame.get_by_role("heading")).to_have_text("First")
        chat.press("Code", panel)
        expect(panel.locator("pre")).to_have_text("<h1>First</h1>")
        assert_accessible(chat.page)
        with chat.page.expect_download() as download:
            chat.press("Download", panel)
        assert download.value.path().read_text().strip() == "<h1>First</h1>"
        chat.page.keyboard.press("Escape")
        expect(panel).to_have_count(0)
        assert select.select([stream, datagrams], [], [], 0)[0] == []


def test_a_picture_larger_than_the_panel_shows_whole_and_is_saved_as_one(chat, alice):
    picture = '<!-- A dot --><svg width="3000" height="2000"><circle cx="2900" cy="1900" r="50"/></svg>'
    alice.store("c", f"```xml\n{picture}\n```", "assistant")
    chat.visit("/c/c").press("Preview")
    expect(chat.page.frame_locator("iframe").frame_locator("iframe").locator("circle")).to_be_in_viewport()
    with chat.page.expect_download() as download:
        chat.press("Download")
    assert ElementTree.parse(download.value.path()).getroot().tag == "{http://www.w3.org/2000/svg}svg"


def test_a_browser_without_trusted_types_shows_a_page_but_runs_none_of_it(chat, alice, browser):
    browser.allow("Blocked script execution")
    # Chromium goes on asking for a policy, which such a browser would not.
    chat.page.add_init_script("""location.pathname.endsWith("preview.html")
        && trustedTypes.createPolicy("default", { createHTML: (text) => text }); delete window.trustedTypes""")
    alice.store("c", "```html\n<h1>Still</h1><script>document.body.append('Ran')</script><p>End\n```", "assistant")
    chat.visit("/c/c").press("Preview")
    expect(chat.page.frame_locator("iframe").frame_locator("iframe").locator("body > p")).to_have_text("End")
    expect(chat.page.frame_locator("iframe").frame_locator("iframe").get_by_text("Ran")).to_have_count(0)
    expect(chat.page.get_by_text("Its scripts do not run")).to_be_visible()
