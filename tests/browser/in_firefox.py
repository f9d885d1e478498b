"""The main flow in Firefox: pytest tests/browser/in_firefox.py

It drives an installed Firefox over WebDriver BiDi.
"""

import json
import os
import re
import shutil
import subprocess
import threading
from itertools import count

import pytest
from websockets.sync.client import connect

from tests.browser.test_drawings import chart
from tests.browser.test_markdown import RICH
from tests.support.clients import PASSWORD, PATIENCE, eventually
from tests.support.fake_provider import Reply

ENTER, ESCAPE = "\ue007", "\ue00c"


class Firefox:
    def __init__(self, socket):
        self.socket, self.numbers, self.errors = socket, count(), []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.tab = self.call("browsingContext.create", type="tab")["context"]
        self.call("browsingContext.setViewport", context=self.tab, viewport={"width": 1280, "height": 800})

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": (number := next(self.numbers)), "method": method, "params": params}))
        while (answer := json.loads(self.socket.recv(PATIENCE * 3))).get("id") != number:
            if answer["params"]["level"] == "error":
                self.errors.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def visit(self, url):
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def find(self, selector, text="", frame_depth=0):
        """Waits for the first element that holds the text."""
        script = f"[...document.querySelectorAll({selector!r})].find((each) => each.textContent.includes({text!r}))"

        def look():
            frames = self.call("browsingContext.getTree", root=self.tab)["contexts"]
            for _ in range(frame_depth):
                frames = frames and frames[0]["children"]
            target = frames and {"context": frames[0]["context"]}
            found = target and self.call("script.evaluate", expression=script, target=target, awaitPromise=False)
            return found and found.get("result", {}).get("sharedId")

        return eventually(look)

    def click(self, selector, text=""):
        element = {"sharedId": self.find(selector, text)}
        reveal = {"functionDeclaration": "(each) => each.scrollIntoView({ block: 'nearest' })", "arguments": [element]}
        self.call("script.callFunction", **reveal, target={"context": self.tab}, awaitPromise=False)
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": element}}
        self._act("pointer", [move, *({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))])

    def type(self, selector, keys):
        self.click(selector)
        self._act("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        self.call(
            "input.performActions", context=self.tab, actions=[{"type": device, "id": device, "actions": actions}]
        )


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox") or shutil.which("firefox-esr")
    command = [program, "--headless", "--no-remote", "--profile", tmp_path, "--remote-debugging-port", "0"]
    environment = {**os.environ, "HOME": str(tmp_path)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            threading.Thread(target=process.stderr.read, daemon=True).start()
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


@pytest.mark.timeout(400)
def test_signing_in_chatting_drawing_previewing_and_searching(firefox, site, alice, provider, held_reply):
    firefox.visit(site.url)
    firefox.type("[name=username]", "alice")
    firefox.type("[name=password]", PASSWORD + ENTER)
    eventually(
        lambda: firefox.call("browsingContext.getTree", root=firefox.tab)["contexts"][0]["url"] == f"{site.url}/"
    )
    firefox.type("#composer", "Count otters" + ENTER)
    firefox.find(".markdown", "w49")
    firefox.type(".scroller", ESCAPE)
    firefox.find(".ending", "Stopped")

    page = "<body><script>document.body.append(typeof RTCPeerConnection, ' ', origin)</script>"
    provider.queue(Reply(f"{RICH}\n{chart()}```mermaid\nflowchart LR\n  A --> B\n```\n```html\n{page}\n```"))
    firefox.type("#composer", "画一下" + ENTER)
    for selector in (".katex", ".hljs-keyword", "img[alt=Sales]", "img[alt=Diagram]"):
        firefox.find(selector)
    firefox.click(".preview-button")
    firefox.find("body", "undefined null", frame_depth=2)
    firefox.click(".side-panel [aria-label=Close]")

    firefox.type("#composer", "A draft")
    firefox.call("browsingContext.reload", context=firefox.tab, wait="complete")
    firefox.type("#composer", ENTER)
    firefox.find(".markdown", "You said: A draft")
    firefox.click(".sidebar button", "Search")
    firefox.type("[role=combobox]", "otters")
    firefox.click(".hit:has(mark)")
    firefox.find(".message.found", "Count otters")
    assert firefox.errors == []
