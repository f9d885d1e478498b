"""Limiting guesses at passwords and codes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.utils.translation import gettext as _

from runtime.counters import Counter
from runtime.errors import Refusal


@contextmanager
def counting_failures(limits: Sequence[tuple[Counter, int]]) -> Iterator[None]:
    """Counts an attempt before it is checked, so that parallel guesses cannot outrun the limits."""
    for counter, most in limits:
        if counter.add() > most:
            message = _("Too many failed sign-ins. Try again in %(minutes)d minutes.")
            raise Refusal("throttled", message % {"minutes": counter.seconds_left // 60 + 1}, 429, counter.seconds_left)
    yield
    for counter, _most in limits:
        counter.add(-1)
