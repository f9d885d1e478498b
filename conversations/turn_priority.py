"""Bulk work, such as an import or a large deletion, stands still while a turn starts.

A turn lets go of the interpreter at every query and change of thread, and each time would wait to get it back.
"""

import time
from typing import Any

from django.dispatch import receiver

from conversations import signals

# Time enough to store a question and send its prompt.
HEAD_START_SECONDS = 0.05
# Between two pauses, so that work ends even on a site where turns never do.
WORK_SECONDS = 0.01

_turn_starts_until = 0.0
_working_until = 0.0


@receiver(signals.question_coming)
def _note_turn(**kwargs: Any) -> None:
    global _turn_starts_until
    _turn_starts_until = time.monotonic() + HEAD_START_SECONDS


def give_way() -> None:
    """Call it often, and never in a transaction."""
    global _working_until
    if _working_until < (now := time.monotonic()) < (until := _turn_starts_until):
        time.sleep(until - now)
        _working_until = time.monotonic() + WORK_SECONDS
