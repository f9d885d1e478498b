"""Embeds a turn's question once, however many sources search with it."""

import hashlib
import threading
from collections import OrderedDict
from concurrent.futures import Future

import numpy as np

from retrieval.vectors.base import Embedder
from runtime import threads

_KEPT = 64

# By digest, so that no text stays behind in memory.
_recent: OrderedDict[bytes, Future[np.ndarray]] = OrderedDict()
_running: set[Future[np.ndarray]] = set()
_lock = threading.Lock()


def start_query(embedder: Embedder, text: str) -> Future[np.ndarray]:
    """Starts on the text's vector, unless that is done or under way."""
    key = hashlib.sha256(f"{embedder.name}\0{text}".encode(errors="replace")).digest()
    with _lock:
        known = _recent.get(key)
        if known is None or (known.done() and known.exception()):
            known = _recent[key] = threads.questions.submit(embedder.embed_query, text)
            _running.add(known)
            known.add_done_callback(_running.discard)
        _recent.move_to_end(key)
        if len(_recent) > _KEPT:
            _recent.popitem(last=False)
    return known


def under_way() -> int:
    return len(_running)


def forget_queries() -> None:
    """A question is also a message, so its vector goes when messages are deleted."""
    with _lock:
        _recent.clear()
