"""Brings this process's indexes up to date ahead of need. These are not jobs, which might run in another process."""

import logging
import threading
from itertools import islice

from conversations.models import Message
from memory import meaning
from memory.index import open_index
from runtime.database import DatabaseThreads

logger = logging.getLogger(__name__)

# A smaller scope's index is built while its question is embedded, or nearly.
LARGE_MESSAGES = 10_000
LATEST_MESSAGES = 1000
MOST_AT_START = 2

_thread = DatabaseThreads("job-index", 1)
_waiting: set[int] = set()
_lock = threading.Lock()


def start() -> None:
    """Loads the large scopes that were in use before a restart, whose turns might otherwise go without recall."""
    _thread.submit(_load_large_scopes)


def refresh_soon(scope_id: int) -> None:
    with _lock:
        if scope_id not in _waiting:
            _waiting.add(scope_id)
            _thread.submit(_refresh, scope_id)


def _load_large_scopes() -> None:
    latest = dict.fromkeys(Message.objects.order_by("-pk").values_list("scope_id", flat=True)[:LATEST_MESSAGES])
    large = (pk for pk in latest if Message.objects.filter(scope_id=pk)[LARGE_MESSAGES:].exists())
    for scope_id in islice(large, MOST_AT_START):
        refresh_soon(scope_id)


def _refresh(scope_id: int) -> None:
    with _lock:
        _waiting.discard(scope_id)
    try:
        with open_index(scope_id) as index:
            meaning.load_vectors(index)
    except Exception:
        logger.exception("Could not load the index of scope %s", scope_id)
