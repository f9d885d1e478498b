"""A server that also tells the benchmark its CPU time and the SQL that it has run."""

import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import Any

from django.db.backends.signals import connection_created

from benchmarks.harness.provider import Provider
from benchmarks.harness.server import Server

ADDRESS = "probe.socket"


class ProbedServer(Server):
    def __init__(self, provider: Provider, data_dir: Path, env: dict[str, str]) -> None:
        super().__init__(provider, data_dir, env)
        self.provider = provider
        # Each with its milliseconds, up to the last reading.
        self.statements: list[tuple[str, float]] = []

    def command(self) -> list[str]:
        return [sys.executable, "-m", __name__, "serve", "--host", "127.0.0.1", "--port", str(self.port)]

    def start(self) -> float:
        (self.scratch / ADDRESS).unlink(missing_ok=True)
        seconds = super().start()
        self._probe = Client(str(self.scratch / ADDRESS))
        return seconds

    def read(self) -> float:
        """Returns the server's CPU time in milliseconds."""
        self._probe.send(None)
        cpu_ms, statements = self._probe.recv()
        self.statements += statements
        return cpu_ms

    def read_when_quiet(self) -> float:
        """Gives the jobs that the last request left behind a moment to end."""
        reading = self.read()
        for _ in range(100):
            time.sleep(0.01)
            before, reading = reading, self.read()
            if reading - before < 1:
                break
        return reading


_statements: list[tuple[str, float]] = []


def _record(execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
    began = time.perf_counter()
    try:
        return execute(sql, *arguments)
    finally:
        _statements.append((sql, (time.perf_counter() - began) * 1000))


def _watch(connection: Any, **_: Any) -> None:
    if _record not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _record)


def _answer(listener: Listener) -> None:
    with listener.accept() as benchmark:
        while True:
            benchmark.recv()
            taken = _statements[:]
            del _statements[: len(taken)]
            benchmark.send((time.process_time() * 1000, taken))


if __name__ == "__main__":
    from chatsite.cli import main

    connection_created.connect(_watch)
    threading.Thread(target=_answer, args=[Listener(ADDRESS)], daemon=True).start()
    main()
