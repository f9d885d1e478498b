"""Turns at the worst moments."""

import subprocess
import uuid

from benchmarks.harness.server import PASSWORD
from benchmarks.routes.scenarios.bulk import importing
from benchmarks.routes.scenarios.chats import MESSAGE
from benchmarks.routes.scenarios.frames import first_token
from benchmarks.routes.visitor import Visitor

IMPORTED_MESSAGES = 10_000
TURNS = 10


def after_restart(visitor: Visitor) -> None:
    server = visitor.server
    server.stop()
    server.start()
    first_token(visitor, "cold: first token, straight after a restart", visitor.conversation, when_quiet=False)
    server.stop()
    server.start()
    server.settle()
    visitor.call("GET /api/search/", note="first after a restart", params={"q": visitor.word()})
    server.settle()


def expired_window(visitor: Visitor) -> None:
    """A pin makes the cached window useless, just as its expiry would."""
    for pinned in (True, False):
        visitor.api.patch(f"/api/conversations/{visitor.conversation}/messages/1/", json={"pinned": pinned})
    first_token(visitor, "cold: first token, expired window", visitor.conversation)


def after_an_early_edit(visitor: Visitor) -> None:
    """The turn waits while every later reply is tested for the words that went."""
    edit = {"content": visitor.question()}
    visitor.call(f"PATCH {MESSAGE}", visitor.conversation, 1, note="the first", json=edit)
    first_token(visitor, "cold: first token, after editing the first message", visitor.conversation, when_quiet=False)


def beside_bulk_work(visitor: Visitor) -> None:
    """Another user imports a large history, which the server and then also `longthread reindex` embed."""
    server, username = visitor.server, uuid.uuid4().hex
    server.sign_in(username, register=True)
    importer = Visitor(server, username, samples=visitor.samples)

    def ask(when: str) -> None:
        first_token(visitor, f"cold: first token, {when}", visitor.conversation, when_quiet=False)

    try:
        for _ in importing(importer, IMPORTED_MESSAGES):
            ask("during a large import")
        for _ in range(TURNS):
            ask("while an import is indexed")
        env = server.env | {"PYTHONUNBUFFERED": "1"}
        with subprocess.Popen(server.cli("reindex"), cwd=server.scratch, env=env, stdout=subprocess.PIPE) as reindex:
            try:
                next(iter(reindex.stdout or ()))  # It prints once it is at work.
                for _ in range(TURNS):
                    ask("during longthread reindex")
            finally:
                reindex.kill()
    finally:
        note = f"{IMPORTED_MESSAGES:,} messages"
        importer.call("POST /api/auth/delete/", note=note, json={"password": PASSWORD})
