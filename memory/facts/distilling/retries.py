"""When to try a batch again after its model call failed."""

from memory.facts.distilling.answers import Unreadable
from providers.errors import PASSING
from providers.types import ProviderError
from runtime.errors import Refusal

FAILURES = (ProviderError, Refusal, Unreadable)
# The shortest and the longest wait for a provider to come back.
DURING_AN_OUTAGE = (30, 600)
OVER_QUOTA_SECONDS = 1800
# An answer that cannot be read has been paid for, and the next is likely to be the same.
AFTER_NONSENSE = (60,)
AFTER_A_BROKEN_ANSWER = (30, 600, 3600)


def delays_for(error: Exception) -> tuple[float, ...] | None:
    """The waits before each further try. None if the failure cost nothing and is not the batch's, so has no limit."""
    if is_about_the_batch(error) or getattr(error, "code", "") == "bad_request":
        return AFTER_NONSENSE
    spent = getattr(error, "spent", None)
    return AFTER_A_BROKEN_ANSWER if spent and spent.completion_tokens else None


def patience(error: Exception, waited_seconds: float) -> float:
    shortest, longest = DURING_AN_OUTAGE
    return OVER_QUOTA_SECONDS if isinstance(error, Refusal) else min(longest, max(shortest, waited_seconds / 2))


def is_an_outage(error: Exception) -> bool:
    """One that ends without an administrator."""
    return getattr(error, "code", "") in (*PASSING, "timeout") and delays_for(error) is None


def is_about_the_batch(error: Exception) -> bool:
    """Whether other batches may well succeed."""
    return isinstance(error, Unreadable) or getattr(error, "code", "") in ("content_filter", "context_length")
