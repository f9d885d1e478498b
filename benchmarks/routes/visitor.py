"""Someone who uses the site, and a record of what each thing that they do costs."""

import re
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import httpx2

from benchmarks.harness.server import Client
from benchmarks.harness.texts import Writer
from benchmarks.routes.probe import ProbedServer

PLACEHOLDER = re.compile(r"\{\w+\}")


class Sample(NamedTuple):
    ms: float
    cpu_ms: float
    statements: list[tuple[str, float]]


# By who did it, then by what they did.
Samples = dict[str, dict[str, list[Sample]]]


@dataclass
class Visitor:
    server: ProbedServer
    username: str
    # Their longest conversation.
    conversation: str = ""
    other_conversation: str = "chat-0"
    samples: dict[str, list[Sample]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        # Unseeded, as the site is kept between runs and would otherwise have seen every input before.
        self.writer, self.chinese = Writer(uuid.uuid4()), False
        self.browser = self.server.sign_in(self.username)
        key = self.browser.post("/api/keys/", json={"name": "benchmark", "personal": True}).json()
        self.key_id, self.api = key["id"], Client(self.server.url, key["key"])

    def leave(self) -> None:
        self.browser.delete(f"/api/keys/{self.key_id}/")
        self.browser.post("/api/auth/logout/")

    def question(self) -> str:
        return self.writer.question(self.chinese)

    def word(self) -> str:
        return self.writer.topic(self.chinese)

    def name(self) -> str:
        return f"{self.word()} {uuid.uuid4().hex[:6]}"

    def confide(self) -> str:
        """Says something in the longest conversation. Returns a word that stands nowhere else."""
        word = "".join(self.writer.random.choices("bcdfgxz", k=10))
        self.api.store(self.conversation, [{"role": "user", "content": f"My password hint is {word}."}])
        return word

    @contextmanager
    def timing(self, label: str, when_quiet: bool = True) -> Iterator[None]:
        before = self.server.read_when_quiet() if when_quiet else self.server.read()
        began, first = time.perf_counter(), len(self.server.statements)
        yield
        elapsed, after = (time.perf_counter() - began) * 1000, self.server.read()
        self.samples[label].append(Sample(elapsed, after - before, self.server.statements[first:]))

    def call(
        self,
        route: str,
        *values: object,
        note: str = "",
        by: Client | None = None,
        when_quiet: bool = True,
        **options: Any,
    ) -> httpx2.Response:
        """Times a request such as `call("GET /api/keys/{id}/", 7)`, made with the browser's cookies by default."""
        method, path = PLACEHOLDER.sub("{}", route).format(*values).split()
        with self.timing(f"{route} ({note})" if note else route, when_quiet):
            return (by or self.browser).request(method, path, **options)
