"""`sql()`: queries on the chat's tables, in a child process that holds a copy of them and nothing else."""

import asyncio
import time
from contextlib import AsyncExitStack

import orjson

from conversations.toolbox import Caller, Json
from knowledge import chat_tables
from knowledge.models import Document, Passage
from runtime import threads
from tools.children import Child, child_running
from tools.documents import DOCUMENT, number_of

MOST_DATABASES = 10  # SQLite attaches no more.


class Tables:
    """Nothing is loaded until the first query. All the queries of a run share its time."""

    def __init__(self, caller: Caller, code: str, stack: AsyncExitStack, seconds: float, memory: int) -> None:
        self._caller, self._code, self._stack = caller, code.lower(), stack
        self._seconds, self._left, self._memory = seconds, seconds, memory
        self._child: Child | None = None
        self.sources: list[Json] = []

    async def query(self, statement: str) -> str:
        """Its rows as JSON."""
        if self._child is None:
            opening = await threads.tools.run(self._load)
            self._child = await self._stack.enter_async_context(child_running("tools.python.sql_child", "-S"))
            await self._child.ask(*opening)
        started, answer = time.monotonic(), b""
        try:
            if self._left > 0:
                async with asyncio.timeout(self._left):
                    answer = await self._child.ask(orjson.dumps(statement), b"\n")
        except TimeoutError:
            pass
        self._left -= time.monotonic() - started
        if not answer:
            self._left = 0
            raise ValueError(f"The query was stopped. Queries may take {self._seconds} s and {self._memory >> 20} MB.")
        if not answer.startswith(b"["):
            raise ValueError(orjson.loads(answer))
        return answer.decode()

    def _load(self) -> list[bytes]:
        conversation = self._caller.conversation
        tables = chat_tables.tables_with_collections(conversation) if conversation else []
        on_branch = self._caller.numbering.first_of_file
        # A collection's must be named, so that the reply cites every one that it has read.
        tables = [
            each
            for each in tables
            if (each.name in self._code if each.is_in_collection else each.document.pk in on_branch)
        ]
        named = [each for each in tables if each.name in self._code]
        documents = list(dict.fromkeys(each.document for each in (*named, *tables)))[:MOST_DATABASES]
        databases = list(map(_read, documents))
        views = [
            (each.name, documents.index(each.document), each.place) for each in tables if each.document in documents
        ]
        firsts = Passage.objects.filter(document__in={each.document for each in named or tables}, position=0)
        self.sources = [{"kind": DOCUMENT, "id": each.pk, "number": number_of(self._caller, each)} for each in firsts]
        order = {"sizes": list(map(len, databases)), "views": views, "memory": self._memory, "seconds": self._seconds}
        return [orjson.dumps(order), b"\n", *databases]


def _read(document: Document) -> bytes:
    with document.database.open("rb") as file:
        return file.read()
