"""Tells linear time from worse, by the CPU time at two lengths."""

import inspect
import json
import re
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.patterns.finding import Pattern
from benchmarks.patterns.inputs import Shape

SHORT, LONG = 2_000, 16_000
# At the short length, quadratic time is over this even for the tightest loop.
SUSPECT_SECONDS = 0.0005
PATIENCE_SECONDS = 0.5
# Linear time grows 8 times between the lengths, and quadratic 64.
MOST_GROWTH = 24


class Finding(NamedTuple):
    shape: Shape
    short_seconds: float
    long_seconds: float


def first_fault(seconds: Callable[[Shape, int], float], shapes: Iterable[Shape]) -> Finding | None:
    """A shape is tried at length only if it is much slower than any that has proved linear."""
    suspect = SUSPECT_SECONDS
    for shape in shapes:
        if (short := seconds(shape, SHORT)) > suspect and (short := min(short, seconds(shape, SHORT))) > suspect:
            if all((long := seconds(shape, LONG)) > min(MOST_GROWTH * short, PATIENCE_SECONDS) for _again in range(2)):
                return Finding(shape, short, long)
            suspect = 2 * short
    return None


def timing(function: Callable[[str], object]) -> Callable[[Shape, int], float]:
    def seconds(shape: Shape, length: int) -> float:
        text = shape.text(length)
        signal.signal(signal.SIGPROF, _give_up)
        signal.setitimer(signal.ITIMER_PROF, 1.2 * PATIENCE_SECONDS)
        began = time.thread_time()
        with suppress(Exception):  # To refuse a text is fine, if it is quick.
            try:
                if inspect.isgenerator(result := function(text)):
                    deque(result, 0)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        return time.thread_time() - began

    return seconds


def in_python(pattern: Pattern) -> Callable[[Shape, int], float]:
    compiled = re.compile(pattern.source, int(pattern.flags))
    if pattern.is_anchored:
        return timing(lambda text: (compiled.match(text), compiled.fullmatch(text)))
    return timing(lambda text: compiled.sub("", text))


class Node(subprocess.Popen[str]):
    """Times the page's patterns in V8, which runs them in Chrome."""

    def __init__(self) -> None:
        script = Path(__file__).with_name("timing.js")
        super().__init__(["node", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def timing(self, pattern: Pattern) -> Callable[[Shape, int], float]:
        def seconds(shape: Shape, length: int) -> float:
            assert self.stdin and self.stdout
            print(json.dumps([pattern.source, pattern.flags, shape.text(length)]), file=self.stdin, flush=True)
            return float(self.stdout.readline())

        return seconds


def _give_up(*_signal: Any) -> None:
    raise TimeoutError
