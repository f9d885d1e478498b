"""Each tool as a model calls it in the longest conversation, and the routes around steps."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import uvloop

from benchmarks.harness.chat import ChatSocket
from benchmarks.harness.desk import ESCALATE, FILE_TICKET, GROUPS
from benchmarks.routes.scenarios.chats import CONVERSATION, MESSAGE
from benchmarks.routes.scenarios.frames import until
from benchmarks.routes.visitor import Visitor

STEP = MESSAGE + "steps/{step_id}/"
SUM = 'rows = sql("select region, sum(amount) from sales group by region")\nsave("totals.csv", rows)'


def settings(visitor: Visitor) -> None:
    visitor.call("GET /api/tools/")
    visitor.call("PUT /api/tools/servers/{name}/secret/", "own", json={"secret": "a-key-of-my-own"})
    visitor.call("DELETE /api/tools/servers/{name}/secret/", "own")


def each_tool(visitor: Visitor) -> None:
    chat = visitor.conversation
    with _equipped(visitor, chat):
        _use(visitor, "search_memory", query=visitor.question())
        _use(visitor, "read_chat", id=visitor.other_conversation)
        _use(visitor, "remember", text=f"I like {visitor.name()}.")
        _use(visitor, "forget", query=visitor.word())
        _use(visitor, "search_documents", query=visitor.question())
        _use(visitor, "read_document", id="sales.csv")
        place = _use(visitor, "run_python", code=SUM)
        visitor.call(f"GET {STEP}files/{{name}}/", *place, "totals.csv")
        found = visitor.call(f"GET {STEP}", *_use(visitor, "web_search", query=visitor.word())).json()["result"]
        _use(visitor, "fetch_page", url=re.findall(r"http://[\w.:/?]+", found)[0])
        _use(visitor, FILE_TICKET, title=visitor.name())
        _use(visitor, ESCALATE, title=visitor.name())
        visitor.call(f"GET {CONVERSATION}messages/", chat, note="with steps")


@contextmanager
def _equipped(visitor: Visitor, chat: str) -> Iterator[None]:
    path, amounts = f"/api/conversations/{chat}/", visitor.writer.random
    sheet = "region,amount\n" + "".join(f"{visitor.word()},{amounts.randrange(10**4)}\n" for _ in range(1000))
    document = visitor.browser.post(f"{path}documents/", files={"file": ("sales.csv", sheet)}).json()["id"]
    before = visitor.browser.get(path).json()["tools"]
    visitor.browser.patch(path, json={"tools": GROUPS})
    try:
        yield
    finally:
        visitor.browser.patch(path, json={"tools": before})
        note = "that replies drew on"
        visitor.call("DELETE /api/conversations/{conversation}/documents/{id}/", chat, document, note=note)


def _use(visitor: Visitor, tool: str, **arguments: object) -> tuple[str, int, int]:
    """Times a turn with one call, which is approved at once if it waits. Returns where the step is."""

    async def ask() -> tuple[str, int, int]:
        async with aiohttp.ClientSession() as session:
            socket = await ChatSocket.open(session, visitor.server.url, visitor.api.key)
            with visitor.timing(f"tool: {tool}, from the question to the first token"):
                await socket.ask(visitor.conversation, visitor.question())
                frame = await until(socket, "step")
                place = visitor.conversation, frame["seq_id"], frame["step"]["id"]
                if frame["step"]["status"] == "waiting":
                    visitor.call(f"POST {STEP}", *place, json={"approve": True}, when_quiet=False)
                await until(socket, "delta")
            [step] = (await until(socket, "done"))["message"]["steps"]
        if step["status"] != "done":
            raise RuntimeError(step)
        return place

    visitor.server.provider.call_tool(tool, arguments)
    return uvloop.run(ask())
