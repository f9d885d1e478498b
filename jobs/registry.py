"""Declaring jobs and sweeps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from django.db import transaction

# "model" jobs wait on a provider, "local" ones compute, "bulk" ones read whole files, "ocr" ones read
# scans, "forgetting" ones hold messages back until they are done, "sweep" ones are brief.
Lane = Literal["model", "local", "bulk", "ocr", "forgetting", "sweep"]
Argument = int | str


@dataclass(frozen=True)
class Job:
    name: str
    function: Callable[..., None]
    lane: Lane
    every_seconds: float | None = None

    def __call__(self, *args: Argument) -> None:
        self.function(*args)

    def enqueue(self, *args: Argument, delay: float = 0) -> None:
        """Queues the job once the current transaction commits. The same call already queued is not queued twice."""
        transaction.on_commit(lambda: queue.put(self, args, delay) if queue else None, robust=True)


class Queue(Protocol):
    def put(self, job: Job, args: tuple[Argument, ...], delay: float) -> None: ...

    def backlog(self) -> int: ...


declared: dict[str, Job] = {}
# None in a command: the server's sweeps find what it leaves behind.
queue: Queue | None = None


def job(lane: Lane, every_seconds: float | None = None) -> Callable[[Callable[..., None]], Job]:
    def declare(function: Callable[..., None]) -> Job:
        name = f"{function.__module__}.{function.__name__}"
        declared[name] = Job(name, function, lane, every_seconds)
        return declared[name]

    return declare


def sweep(seconds: float) -> Callable[[Callable[[], None]], Job]:
    """Declares a function that runs at start and then periodically, to queue whatever is behind."""
    return job("sweep", seconds)
