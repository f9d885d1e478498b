"""`fetch_page`, and the pages that a reply names as its sources."""

import asyncio
from typing import NamedTuple

import orjson
from rest_framework import serializers

from accounts.models import User
from conversations.context.sources import Found, Question, Reference
from conversations.context.text import head_of, shorten
from conversations.models import Conversation
from conversations.toolbox import Caller, Json, Result, ToolError, parsed
from knowledge.failures import explain
from knowledge.parsing.sandbox import MAX_MEMORY_BYTES
from runtime import threads
from tools.base import Arguments, BuiltIn, imported
from tools.children import child_running
from tools.web.provenance import is_given

PAGE = "page"
PAGE_TOKENS = 12_000
READING_SECONDS = 30
NOT_GIVEN = (
    "Not opened: only an address that stands, character for character, in the user's messages or files, in a search "
    "result or in a fetched page can be. Ask the user to paste it."
)


class PageArguments(Arguments):
    url = serializers.CharField(max_length=2000)
    start = serializers.IntegerField(min_value=0, default=0, help_text="To read on")


class Page(NamedTuple):
    url: str
    title: str
    text: str


class FetchPage(BuiltIn):
    name = "fetch_page"
    arguments = PageArguments
    is_foreign = True

    async def run(self, caller: Caller, arguments: Json) -> Result:
        url, start = arguments["url"], arguments["start"]
        if not await threads.tools.run(is_given, caller.conversation, url):
            raise ToolError(NOT_GIVEN)
        # Reading on needs the same text.
        page = caller.kept[url] = caller.kept.get(url) or await _fetch(url)
        if not page.text[start:]:
            raise ToolError("The page ends before that." if page.text else "The page has no text without its scripts.")
        head = "\n".join(filter(None, [page.title, f"<{page.url}>"]))
        text = head_of(page.text[start:], min(PAGE_TOKENS, caller.room) - caller.count(head) - 50, caller.count)
        end, size = start + len(text), len(page.text)
        more = f"\n\n(Characters {start} to {end} of {size}. Read on with start={end}.)" if end < size else ""
        return Result(f"{head}\n\n{text}{more}", sources=[{"kind": PAGE, "id": caller.step_id}])


class PageSource:
    """It gathers nothing."""

    name = "pages"
    kinds = (PAGE,)

    def deadline(self, question: Question) -> float | None:
        return None

    def gather(self, question: Question) -> list[Found]:
        return []

    def resolve(self, user: User, conversation: Conversation, references: list[Reference]) -> list[Reference]:
        steps = conversation.steps.filter(pk__in=[each["id"] for each in references]).order_by("pk")
        return [
            {
                "kind": PAGE,
                "id": pk,
                "url": url,
                "title": result.partition("\n")[0].strip("<>"),
                "text": shorten(result, 150),
            }
            for pk, arguments, result in steps.values_list("pk", "arguments", "result")
            if (url := str((parsed(arguments) or {}).get("url"))).lower().startswith(("http://", "https://"))
        ]


async def _fetch(url: str) -> Page:
    got = await (await imported("tools.web.download")).download(url)
    order = {"url": got.url, "type": got.content_type, "charset": got.charset}
    limits = {"memory": MAX_MEMORY_BYTES, "seconds": READING_SECONDS}
    async with child_running("tools.web.page_child") as child:
        try:
            async with asyncio.timeout(2 * READING_SECONDS):
                answer = await child.ask(orjson.dumps(order | limits), b"\n", got.data, is_last=True)
        except TimeoutError:
            answer = b""
    if not answer:
        raise ToolError("The page takes too long to read.")
    kind, value = orjson.loads(answer)
    if kind != PAGE:
        scan = "It is a scan or a picture. Ask the user to attach it."
        raise ToolError(scan if value[0] == "long_scan" else f"The page cannot be read. {explain(value[0])}")
    return Page(got.url, *value)
