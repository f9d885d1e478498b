"""What recall is compared with. Each gives, for each of a user's questions, positions of messages in rank order."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from benchmarks.harness.provider import Provider
from benchmarks.harness.service import INHERITED, ROOT
from benchmarks.recall.data import RANKED, User
from providers.local.embedder import LocalEmbedder
from providers.local.store import install
from retrieval.fusion import top
from retrieval.keywords import KeywordIndex
from retrieval.postings import Postings
from retrieval.tokens import terms

RECENT_MESSAGES = 20

Rankings = list[list[int]]


def last_turns(user: User) -> Rankings:
    by_time = sorted(range(len(user.lines)), key=lambda position: user.lines[position].created_at)
    return [by_time[::-1][:RECENT_MESSAGES]] * len(user.queries)


def bm25(user: User) -> Rankings:
    """Over whole messages with their speakers' names, with stemming and CJK characters and pairs."""
    index = KeywordIndex()
    index.add(Postings.of(_texts(user)))
    return [top(index.match(terms(query.text)).scores(), RANKED).tolist() for query in user.queries]


def mem0(users: list[User], python: Path) -> list[Rankings]:
    """Runs in an environment of its own, whose interpreter is `python`."""
    work = [{"texts": _texts(user), "questions": [query.text for query in user.queries]} for user in users]
    with tempfile.TemporaryDirectory(prefix="longthread-mem0-") as folder, Provider() as provider:
        env = {name: value for name, value in os.environ.items() if name.startswith(INHERITED)}
        env |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": folder, "HF_HUB_DISABLE_TELEMETRY": "1"}
        env |= {"PYTHONPATH": str(ROOT), "OPENAI_BASE_URL": provider.base_url}
        given, answer = Path(folder, "work.json"), Path(folder, "rankings.json")
        given.write_text(json.dumps(work))
        subprocess.run(
            [python, "-m", "benchmarks.recall.mem0_peer", given, answer, embedder_folder()],
            env=env,
            cwd=folder,
            check=True,
        )
        return json.loads(answer.read_bytes())


def embedder_folder() -> Path:
    return install("encoder", f"sentence-transformers/{LocalEmbedder.name}", lambda status: None)


def _texts(user: User) -> list[str]:
    return [f"{line.name}: {line.content}" if line.name else line.content for line in user.lines]
