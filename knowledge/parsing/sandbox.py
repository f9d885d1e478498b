"""Reads a file in a process of its own, so that no file can crash, stall or exhaust the server."""

import base64
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from knowledge.parsing.blocks import Findings, ParseContext, Unreadable
from knowledge.parsing.confinement import SECONDS_PER_OCR_PAGE
from knowledge.parsing.splitter import Excerpt

logger = logging.getLogger(__name__)

MAX_FILE_BYTES = 50 * 2**20
MAX_MEMORY_BYTES = 2**30
MAX_SECONDS = 120
# The limit is on processor time. On a busy server the child waits its turn, which is not the file's fault.
CLOCK_ALLOWANCE = 10
MAX_PASSAGES = 50_000
SHORT_SCAN_PAGES = 10
MAX_OCR_PAGES = 1000
# The child has no use for the server's secrets.
INHERITED = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "HOME", "SYSTEMROOT")
# BLAS would reserve memory for every core.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}


def parse(data: bytes, name: str, reading: ParseContext) -> list[Excerpt]:
    """Reports its progress to `reading`, and leaves its findings there."""
    order = {"name": name, "language": reading.language, "encoding": reading.encoding, "ocr_pages": reading.ocr_pages}
    limits = {"memory": MAX_MEMORY_BYTES, "seconds": MAX_SECONDS, "passages": MAX_PASSAGES}
    limits["can_wait"] = reading.ocr_pages > SHORT_SCAN_PAGES  # Someone is waiting for a photo or a few pages.
    excerpts = []
    for kind, value in _answers(order | limits, data):
        if kind == "excerpt":
            excerpts.append(Excerpt(**value))
        elif kind == "progress":
            reading.report_progress(value)
        elif kind == "database":
            reading.database = base64.b64decode(value)
        elif kind == "found":
            reading.found = Findings(**value)
            return excerpts
        else:
            logger.info("A file is unreadable: %s %s", *value)
            raise Unreadable(value[0])
    raise Unreadable("crashed")


def start_child(module: str, *options: str) -> "subprocess.Popen[bytes]":
    """`options` are the interpreter's."""
    return subprocess.Popen(
        [sys.executable, *options, "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=Path(__file__).parents[2],
        env={name: os.environ[name] for name in INHERITED if name in os.environ} | ENVIRONMENT,
        # Ctrl-C on the server must not look like a damaged file. Not a session of its own: Linux shares the
        # processor equally among sessions, whatever their priority.
        process_group=0,
    )


def _answers(order: dict[str, Any], data: bytes) -> Iterator[list[Any]]:
    with start_child("knowledge.parsing.child") as child:
        assert child.stdin and child.stdout
        is_late = threading.Event()

        def give_up() -> None:
            is_late.set()
            child.kill()

        alarm = threading.Timer(
            (order["seconds"] + SECONDS_PER_OCR_PAGE * order["ocr_pages"]) * CLOCK_ALLOWANCE, give_up
        )
        alarm.daemon = True
        alarm.start()
        try:
            with suppress(BrokenPipeError), child.stdin:
                child.stdin.writelines([orjson.dumps(order), b"\n", data])
            yield from (orjson.loads(line) for line in child.stdout if line.endswith(b"\n"))
            code = child.wait()
            if is_late.is_set() or (sys.platform != "win32" and code == -signal.SIGXCPU):
                raise Unreadable("timeout")
        finally:
            alarm.cancel()
            child.kill()
