"""Labelled histories, and the score: the share of a question's evidence that fits into a budget of tokens."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

BUDGET_TOKENS = 1000
RANKED = 100
FORMAT = (
    'JSON files, or folders of them: {"users": [{id, conversations: [{id, started_at, messages: [{id, role, name?, '
    "content}]}], questions: [{question, category, evidence: [message ids]}], unrelated?: [questions]}]}"
)


class Line(NamedTuple):
    conversation: int
    seq: int
    role: str
    name: str
    content: str
    created_at: datetime

    @property
    def tokens(self) -> float:
        return len(self.content.encode()) / 4 + 8


class Query(NamedTuple):
    text: str
    category: str
    evidence: frozenset[int]  # Positions in the user's `lines`.

    def share_in(self, positions: Iterable[int]) -> float:
        return len(self.evidence.intersection(positions)) / len(self.evidence)


@dataclass
class User:
    lines: list[Line]
    queries: list[Query]
    unrelated: list[str] = field(default_factory=list)  # Questions on which nothing in the history bears.

    def score(self, query: Query, ranked: Iterable[int]) -> float:
        """Packs messages in rank order, skipping one that does not fit."""
        room, found = float(BUDGET_TOKENS), 0
        for position in list(ranked)[:RANKED]:
            if (tokens := self.lines[position].tokens) <= room:
                room -= tokens
                found += position in query.evidence
        return found / len(query.evidence)


def general_questions() -> list[str]:
    return Path(__file__).with_name("general_questions.txt").read_text("utf-8").splitlines()[1:]


def load_sets(paths: Iterable[Path], most_users: int | None = None) -> dict[str, list[User]]:
    files = [file for path in paths for file in (sorted(path.glob("*.json")) if path.is_dir() else [path])]
    return {file.stem: [_user(each) for each in json.loads(file.read_bytes())["users"][:most_users]] for file in files}


def _user(given: dict) -> User:
    lines: list[Line] = []
    positions = {}
    for number, conversation in enumerate(given["conversations"]):
        started = datetime.fromisoformat(conversation["started_at"]).replace(tzinfo=UTC)
        for seq, message in enumerate(conversation["messages"], 1):
            positions[message["id"]] = len(lines)
            lines.append(Line(number, seq, message["role"], message.get("name", ""), message["content"], started))
    queries = [
        Query(each["question"], each["category"], frozenset(positions[id_] for id_ in each["evidence"]))
        for each in given["questions"]
    ]
    return User(lines, queries, given.get("unrelated", []))
