"""The multilingual sentence embedder."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import ctranslate2
import numpy as np
import sentencepiece

from providers.vectors import Embedder, normalise, note_tokens
from runtime import threads
from runtime.turn_priority import give_way

MAX_TOKENS = 128
MAX_CHARACTERS = MAX_TOKENS * 16  # No piece is longer, so the rest would be tokenised only to be cut off.
BATCH_TOKENS = 512
# Nearly as efficient, and short enough for a turn that needs the processor meanwhile.
QUICK_BATCH_TOKENS = 96
# While questions keep coming, passages take a third of one core.
BUSY_SECONDS = 1.0
REST_PER_SECOND_OF_WORK = 2
START, END, UNKNOWN = 0, 2, 3

# CTranslate2 uses AVX-512 only when told to, before its first model loads. It embeds a fifth faster with it.
if {"X86_V4", "AVX512_SKX"} & set(np.show_config("dicts")["SIMD Extensions"].get("found", ())):
    os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")


class LocalEmbedder(Embedder):
    """Reads 128 tokens at a time, as the model was trained to."""

    name = "paraphrase-multilingual-MiniLM-L12-v2"
    dimensions = 384
    is_local = True

    def __init__(self, folder: Path) -> None:
        self._pieces = sentencepiece.SentencePieceProcessor(model_file=str(folder / "sentencepiece.bpe.model"))
        # The workers share the weights. Passages take one at most, and a query need not queue behind a long one.
        self._encoder = ctranslate2.Encoder(str(folder), compute_type="int8", inter_threads=3, intra_threads=1)
        self._background = threading.Lock()
        self._busy_until = 0.0

    def token_ids(self, text: str) -> list[int]:
        return self._windows(text[:MAX_CHARACTERS])[0]

    def embed_query(self, text: str) -> np.ndarray:
        self._busy_until = time.monotonic() + BUSY_SECONDS
        return self._embed([self.token_ids(text)])[0]

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        def embed(rows: list[int]) -> None:
            give_way()
            self._busy_until = time.monotonic() + BUSY_SECONDS
            vectors[rows] = self._embed([ids[row] for row in rows])

        ids, vectors = list(map(self.token_ids, texts)), np.empty((len(texts), self.dimensions), np.float32)
        for done in [threads.sentences.submit(embed, rows) for rows in _batches(ids, QUICK_BATCH_TOKENS)]:
            done.result()
        return vectors

    def embed_passages(self, texts: Sequence[str]) -> np.ndarray:
        return self._in_batches([self.token_ids(text) for text in texts])

    def embed_whole(self, texts: Sequence[str]) -> np.ndarray:
        """A long text's vector is the mean of its windows', by their lengths."""
        windows = [self._windows(text) for text in texts]
        ids = [window for each in windows for window in each]
        lengths = np.array([[len(window)] for window in ids], np.float32)
        note_tokens(int(lengths.sum()))
        starts = np.cumsum([0, *map(len, windows[:-1])])
        return normalise(np.add.reduceat(self._in_batches(ids) * lengths, starts))

    def _windows(self, text: str) -> list[list[int]]:
        # XLM-R numbers its pieces one above SentencePiece, whose 0 is the unknown piece.
        ids = [piece + 1 if piece else UNKNOWN for piece in self._pieces.encode(text.encode(errors="replace"))]
        return [[START, *ids[at : at + MAX_TOKENS - 2], END] for at in range(0, len(ids) or 1, MAX_TOKENS - 2)]

    def _in_batches(self, ids: list[list[int]]) -> np.ndarray:
        vectors = np.empty((len(ids), self.dimensions), np.float32)
        for rows in _batches(ids, BATCH_TOKENS):
            with self._background:
                began = time.monotonic()
                vectors[rows] = self._embed([ids[row] for row in rows])
                if began < self._busy_until:
                    time.sleep(REST_PER_SECOND_OF_WORK * (time.monotonic() - began))
        return vectors

    def _embed(self, batch: list[list[int]]) -> np.ndarray:
        states = np.asarray(self._encoder.forward_batch(batch).last_hidden_state)
        return normalise(np.stack([state[: len(ids)].mean(axis=0) for state, ids in zip(states, batch, strict=True)]))


def _batches(ids: list[list[int]], tokens: int) -> Iterator[list[int]]:
    """Their rows, longest first, since like lengths need little padding."""
    rows = sorted(range(len(ids)), key=lambda row: -len(ids[row]))
    start = 0
    while start < len(rows):
        yield rows[start : (start := start + max(1, tokens // len(ids[rows[start]])))]
