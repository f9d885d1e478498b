"""The product's own ranking and layout on a labelled history, with no server."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.recall.baselines import embedder_folder
from benchmarks.recall.data import User
from conversations.context import importance
from memory.hits import Hit
from memory.prompt_layout import MOST_TOKENS, Note, lay_out
from memory.ranking.features import Evidence
from memory.ranking.history import History, IndexedMessage, passages_of
from memory.ranking.question import Question
from memory.ranking.relevance import is_pleasantry
from memory.recollection import recollect
from providers.local.embedder import LocalEmbedder
from providers.tokens import estimate_tokens
from retrieval.vectors.matrix import Comparison, Matrix, quantise


class Vectors:
    def __init__(self, cache: Path | None) -> None:
        self._cache = cache
        self._known: dict[str, np.ndarray] = {}
        if cache and cache.exists():
            with np.load(cache) as stored:
                self._known = dict(zip(json.loads(stored["texts"].tobytes()), stored["vectors"], strict=True))

    def of(self, texts: Sequence[str]) -> np.ndarray:
        if missing := list(set(texts) - self._known.keys()):
            self._known.update(zip(missing, _embedder().embed_passages(missing), strict=True))
        return np.array([self._known[text] for text in texts])

    def save(self) -> None:
        if self._cache:
            texts = np.frombuffer(json.dumps(list(self._known)).encode(), np.uint8)
            with self._cache.open("wb") as file:
                np.savez(file, texts=texts, vectors=np.array(list(self._known.values())))


@cache
def _embedder() -> LocalEmbedder:
    return LocalEmbedder(embedder_folder())


class Memory:
    """With `names` off, it knows no speaker's name, whether given with a message or in its text."""

    def __init__(self, user: User, vectors: Vectors, names: bool = True) -> None:
        self.user, self._vectors, self._history = user, vectors, History("offline")
        self._history.extend(History.pack(list(_said(user))))
        for trait in () if names else ("speaker", "name_told"):
            self._history.items[trait][:] = 0
        passages = vectors.of([passage for line in user.lines for passage in passages_of(line.content)])
        self._matrix = Matrix("", passages.shape[1])
        self._matrix.grow(len(passages))
        self._matrix.fill(np.arange(len(passages)), quantise(passages))
        openings = {line.conversation: line.content for line in reversed(user.lines) if line.role == "user"}
        titles = {chat: text if len(text) <= 60 else f"{text[:59]}…" for chat, text in openings.items()}
        self._hits = [
            Hit(position, str(chat), titles.get(chat, ""), seq, role, name if names else "", content, created_at)
            for position, (chat, seq, role, name, content, created_at) in enumerate(user.lines)
        ]

    def candidates(self, text: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Their positions in the user's lines, and their features."""
        items = self._history.items
        evidence = Evidence(self._history, Question(text, datetime.now(UTC)), self._compare, items["alive"])
        return items["id"][evidence.slots], evidence.features()

    def notes(self, text: str, weights: Mapping[str, float], opens_chat: bool = True) -> list[Note]:
        question, history = Question(text, datetime.now(UTC)), self._history
        if is_pleasantry(question.folded):
            return []
        arguments = (history, question, self._compare, history.items["alive"], -1, MOST_TOKENS, self._read, weights)
        return lay_out(recollect(*arguments, opens_chat=opens_chat), estimate_tokens, UTC)

    def _read(self, slots: np.ndarray) -> list[Hit]:
        return [self._hits[position] for position in self._history.items["id"][slots]]

    def _compare(self, wordings: Sequence[str]) -> Comparison:
        similarities = self._matrix.compare(self._vectors.of(wordings).sum(axis=0))
        return Comparison(similarities, similarities.plain)


def _said(user: User) -> Iterator[IndexedMessage]:
    for position, line in enumerate(user.lines):
        earlier = user.lines[position - min(line.seq - 1, importance.LOOK_BACK) : position]
        yield IndexedMessage(position, *line, importance.by_rules(line.role, line.content, earlier))
