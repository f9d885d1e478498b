"""Jobs on threads, in the server or in a worker."""

import threading
import time
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import count

from jobs import registry
from jobs.execution import attempt
from jobs.registry import Argument, Job, Lane

THREADS: dict[Lane, int] = {"model": 4, "local": 1, "bulk": 2, "ocr": 2, "forgetting": 2, "sweep": 1}

# Jobs share the interpreter with the server's loop. While any of these holds, they pause after each one.
busy_signs: list[Callable[[], bool]] = []
PAUSE_SECONDS = 0.25

Call = tuple[Job, tuple[Argument, ...]]


class _LaneQueue:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.waiting: dict[Call, tuple[float, int]] = {}
        self.running: set[Call] = set()
        self.open = True
        # Each recent conversation has a delayed job, so there are too many to look through at every turn.
        self._soonest: list[tuple[float, int, Call]] = []
        self._arrivals = count()

    def put(self, call: Call, delay: float, failures: int = 0) -> None:
        with self.changed:
            entry = (time.monotonic() + delay, failures)
            if call not in self.waiting or entry < self.waiting[call]:
                self.waiting[call] = entry
                self._line_up(call)

    def work(self) -> None:
        while taken := self._take():
            call, failures = taken
            if again := attempt(*call, failures):
                self.put(call, *again)
            elif call[0].every_seconds:
                self.put(call, call[0].every_seconds)
            with self.changed:
                self.running.discard(call)
                self._line_up(call)
            if any(is_busy() for is_busy in busy_signs):
                time.sleep(PAUSE_SECONDS)

    def _line_up(self, call: Call) -> None:
        if call in self.waiting and call not in self.running:
            heappush(self._soonest, (self.waiting[call][0], next(self._arrivals), call))
            self.changed.notify()

    def _take(self) -> tuple[Call, int] | None:
        with self.changed:
            while self.open:
                wait = self._soonest[0][0] - time.monotonic() if self._soonest else None
                if wait is None or wait > 0:
                    self.changed.wait(wait)
                    continue
                due, _arrival, call = heappop(self._soonest)
                # A call that was brought forward has left its later place behind.
                if call in self.waiting and self.waiting[call][0] == due:
                    self.running.add(call)
                    self.changed.notify()
                    return call, self.waiting.pop(call)[1]
        return None


class ThreadQueue:
    def __init__(self) -> None:
        self.lanes = {lane: _LaneQueue() for lane in THREADS}

    def put(self, job: Job, args: tuple[Argument, ...], delay: float) -> None:
        self.lanes[job.lane].put((job, args), delay)

    def start(self) -> None:
        for lane, queue in self.lanes.items():
            for number in range(THREADS[lane]):
                threading.Thread(target=queue.work, name=f"job-{lane}-{number}", daemon=True).start()
        for job in registry.declared.values():
            if job.every_seconds:
                self.put(job, (), 0)

    def stop(self) -> None:
        for queue in self.lanes.values():
            with queue.changed:
                queue.open = False
                queue.changed.notify_all()

    def backlog(self) -> int:
        """Jobs that are running or due."""
        total, now = 0, time.monotonic()
        for queue in self.lanes.values():
            with queue.changed:
                total += len(queue.running) + sum(due <= now for due, _ in queue.waiting.values())
        return total

    def is_running(self) -> bool:
        return any(queue.running for queue in self.lanes.values())

    def left_waiting(self) -> Iterator[tuple[Job, tuple[Argument, ...], float]]:
        """Each job, but no sweep, with what remains of its delay."""
        for queue in self.lanes.values():
            with queue.changed:
                waiting = list(queue.waiting.items())
            for (job, args), (due, _failures) in waiting:
                if not job.every_seconds:
                    yield job, args, max(0, due - time.monotonic())
