"""The child process. It takes an order and a file on standard input, and answers in lines of JSON."""

import os
import sys
import traceback
from collections.abc import Callable
from typing import Any

import orjson

from knowledge.parsing.blocks import Reading, Unreadable
from knowledge.parsing.formats import read
from knowledge.parsing.splitting import split

Answer = Callable[[str, Any], None]


def confine(memory: int, seconds: int) -> None:
    if sys.platform != "win32":
        import resource

        os.nice(10)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))


def parse(data: bytes, order: dict[str, Any], answer: Answer) -> None:
    reading = Reading(order["language"], order["encoding"], lambda share: answer("progress", share))
    count = 0
    for count, excerpt in enumerate(split(read(data, order["name"], reading)), 1):
        if count > order["passages"]:
            raise Unreadable("too_long")
        answer("excerpt", excerpt)
    if not count:
        raise Unreadable("empty")
    answer("found", reading.found)


def main() -> None:
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not mix with the answer.

    def answer(kind: str, value: Any) -> None:
        pipe.write(orjson.dumps([kind, value], option=orjson.OPT_APPEND_NEWLINE))
        if kind != "excerpt":
            pipe.flush()

    order = orjson.loads(sys.stdin.buffer.readline())
    confine(order["memory"], order["seconds"])
    sys.modules["numpy"] = None  # type: ignore[assignment]  # openpyxl would load it, and BLAS reserves gigabytes.
    try:
        parse(sys.stdin.buffer.read(), order, answer)
    except Unreadable as error:
        answer("failure", [str(error), ""])
    except MemoryError:
        answer("failure", ["memory", ""])
    except Exception as error:
        # Without its message, which may quote the document.
        answer("failure", ["damaged", "".join(traceback.format_tb(error.__traceback__, -5)) + type(error).__name__])


if __name__ == "__main__":
    main()
