"""Which scopes' indexes are loaded ahead of need."""

from collections.abc import Iterable
from itertools import islice

from conversations.models import Message
from memory import meaning
from memory.index import open_index
from memory.models import partition_of
from retrieval.warming import Warmer

# A smaller scope's index is built well within a turn's deadline.
LARGE_MESSAGES = 10_000
LATEST_MESSAGES = 1000
MOST_AT_START = 2


def _refresh(scope_id: int) -> None:
    with open_index(scope_id) as index:
        meaning.load_vectors(index)
        index.reading  # noqa: B018  Kept until the next message.


warmer = Warmer("index", partition_of, _refresh)


def start() -> None:
    """Loads the large scopes that were in use before a restart, whose turns might otherwise go without recall."""
    warmer.refresh_each(_large_and_active)


def _large_and_active() -> Iterable[int]:
    latest = dict.fromkeys(Message.objects.order_by("-pk").values_list("scope_id", flat=True)[:LATEST_MESSAGES])
    return islice((pk for pk in latest if Message.objects.filter(scope_id=pk)[LARGE_MESSAGES:].exists()), MOST_AT_START)
