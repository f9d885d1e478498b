"""The `longthread` command, on the running site."""

import resource
import uuid

from benchmarks.harness.timing import milliseconds
from benchmarks.routes.visitor import Sample, Visitor


def commands(visitor: Visitor) -> None:
    for command in ("help", "check", "migrate", "reindex"):
        _run(visitor, command)
    username, archive = uuid.uuid4().hex, str(visitor.server.scratch / "account.zip")
    _run(visitor, "createsuperuser", "--no-input", "--username", username, "--email", "a@example.com")
    _run(visitor, "reset_two_factor", username)
    _run(visitor, "export_account", "member", archive)
    _run(visitor, "import_history", username, archive)


def backup(visitor: Visitor) -> None:
    _run(visitor, "backup", archive := str(visitor.server.scratch / "backup.zip"))
    visitor.server.stop()
    _run(visitor, "restore", archive, "--replace", "--keep-credentials")
    visitor.server.start()


def _run(visitor: Visitor, command: str, *arguments: str) -> None:
    before = _cpu_of_children()
    elapsed = milliseconds(visitor.server.manage, command, *arguments)
    visitor.samples[f"longthread {command}"].append(Sample(elapsed, _cpu_of_children() - before, []))


def _cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) * 1000
