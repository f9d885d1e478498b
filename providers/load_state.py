"""A model that takes a while to become usable, and how far along it is."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from providers.local.store import Status

T = TypeVar("T")
Report = Callable[[Status], None]


class Loader(Generic[T]):
    def __init__(self, load: Callable[[Report], T]) -> None:
        self.value: T | None = None
        self.status: Status | None = None
        self._load = load
        self._lock = threading.Lock()

    def prepare(self, watch: Report | None = None) -> T:
        """Block until the model is usable. After a failure, which is raised, the next call tries again."""

        def report(status: Status) -> None:
            self.status = status
            if watch:
                watch(status)

        with self._lock:
            if self.value is None:
                try:
                    self.value = self._load(report)
                except Exception as error:
                    report(Status("failed", error=str(error)))
                    raise
                report(Status("ready", 1.0))
            return self.value
