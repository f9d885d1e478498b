"""The child process. It takes an order and a file on standard input, and answers in lines of JSON."""

import base64
import os
import sys
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import orjson

from knowledge.parsing.blocks import ParseContext, Unreadable
from knowledge.parsing.confinement import confine
from knowledge.parsing.database import Database
from knowledge.parsing.formats import read
from knowledge.parsing.splitter import INVISIBLE, LONGEST_PATH, split

Answer = Callable[[str, Any], None]

MOST_NAMED = 100


def parse(data: bytes, order: dict[str, Any], answer: Answer) -> None:
    reading = ParseContext(order["language"], order["encoding"], partial(answer, "progress"), order["ocr_pages"])
    database, count = Database(), 0
    reading.report_sheet = database.add_sheet
    for count, excerpt in enumerate(split(read(data, order["name"], reading)), 1):
        if count > order["passages"]:
            raise Unreadable("too_long")
        answer("excerpt", excerpt)
    if not count:
        raise Unreadable("empty")
    reading.found.omitted = {kind: _shortened(items) for kind, items in reading.found.omitted.items()}
    if database.tables:
        reading.found.tables = database.tables
        answer("database", base64.b64encode(database.to_bytes()).decode())
    answer("found", reading.found)


def _shortened(items: list[str]) -> list[str]:
    named = [INVISIBLE.sub("", item)[:LONGEST_PATH] for item in dict.fromkeys(items) if item]
    return named if len(named) <= MOST_NAMED else [*named[:MOST_NAMED], f"… (+{len(named) - MOST_NAMED})"]


def serve(work: Callable[[bytes, dict[str, Any], Answer], None]) -> None:
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not mix with the answer.

    def answer(kind: str, value: Any) -> None:
        pipe.write(orjson.dumps([kind, value], option=orjson.OPT_APPEND_NEWLINE))
        if kind != "excerpt":
            pipe.flush()

    order = orjson.loads(sys.stdin.buffer.readline())
    confine(order["memory"], order["seconds"], order.get("can_wait", False))
    try:
        work(sys.stdin.buffer.read(), order, answer)
    except Unreadable as error:
        answer("failure", [str(error), ""])
    except MemoryError:
        answer("failure", ["memory", ""])
    except Exception as error:
        # Without its message, which may quote the document.
        answer("failure", ["damaged", "".join(traceback.format_tb(error.__traceback__, -5)) + type(error).__name__])


if __name__ == "__main__":
    serve(parse)
