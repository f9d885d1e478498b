"""Every pool of threads, but for the lanes of jobs. Work has a pool of its own only to keep it from other work."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from django.conf import settings
from django.db import connection
from django.utils import translation

from runtime import turn_priority

T = TypeVar("T")


class Pool:
    """Threads that keep their connections. Django's own bridge opens one per request, or queues all on one thread."""

    def __init__(self, name: str, size: int, gives_way: bool = False, serves_turns: bool = True) -> None:
        """Long work in a pool that `gives_way` pauses for turns, unless they may be waiting for its thread."""
        self._gives_way, self._serves_turns = gives_way, serves_turns
        self._queued: set[object] = set()
        self._executor = ThreadPoolExecutor(size, thread_name_prefix=name)

    def submit(self, function: Callable[..., T], *args: object) -> Future[T]:
        language = translation.get_language()

        def call() -> T:
            self._queued.discard(call)
            connection.close_if_unusable_or_obsolete()
            translation.activate(language or settings.LANGUAGE_CODE)
            if self._gives_way:
                turn_priority.begin_work(self._queued if self._serves_turns else ())
            return function(*args)

        self._queued.add(call)
        future = self._executor.submit(contextvars.copy_context().run, call)
        future.add_done_callback(lambda _future: self._queued.discard(call))  # It may have been cancelled.
        return future

    async def run(self, function: Callable[..., T], *args: object) -> T:
        return await asyncio.wrap_future(self.submit(function, *args))


# Views and MCP's calls, which may be as slow as an upload.
requests = Pool("request", 12, gives_way=True)
# What a turn reads and stores, so that slow pages and uploads cannot hold a reply up.
in_thread = Pool("turn", 6).run
# Making a prompt, which must go on while all of the turns' threads wait to write.
prompts = Pool("prompt", 3, gives_way=True)
# Embedding a question, which the sources' threads wait for.
questions = Pool("question", 8)
# Embedding the many sentences that forgetting compares, which leaves one of the embedder's workers to turns.
sentences = Pool("sentence", 2)
# Tools and the pipes of their child processes, which may take seconds.
tools = Pool("tool", 8, gives_way=True)
# `/v1/embeddings` and rewriting a question, which wait for a model that may hang.
model_calls = Pool("model-call", 8)
# Heartbeats and health checks, so that a flood of turns cannot make this process look dead.
supervision = Pool("supervision", 3)
# Loading indexes ahead of need. It holds the interpreter, so a second thread would gain nothing.
indexes = Pool("job-index", 1, gives_way=True, serves_turns=False)
# Deleting vectors from Milvus, which may be slow.
erasures = Pool("erasure", 1)
# Reading a document's replacement. One at a time, since each may take all the memory that a reader is allowed.
replacements = Pool("replacement", 1)


@cache
def of_source(name: str) -> Pool:
    """Each source of context has its own, so that turns that wait for a slow one do not keep others from theirs."""
    return Pool(f"source-{name}", 4, gives_way=True)


def of_download() -> ThreadPoolExecutor:
    """A download may hold a cursor, which belongs to one thread. The caller shuts it down."""
    return ThreadPoolExecutor(1, "download")
