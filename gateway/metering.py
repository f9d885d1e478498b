"""Limits and usage for model calls that store no reply."""

import asyncio
import time
from typing import Generic, TypeVar

from django.conf import settings
from django.db.models import QuerySet

from accounts import quotas
from accounts.metering import Usage, record_usage
from accounts.principal import Principal
from conversations.models import ActiveReply
from providers.types import ModelSpec
from runtime import loops
from runtime.counters import Counter
from runtime.prepared import Prepared
from runtime.threads import in_thread

Model = TypeVar("Model", ModelSpec, str)


class MeteredCall(Generic[Model]):
    """Make it on a thread, where it may refuse. Then `settle` it on the loop, as often as is convenient."""

    def __init__(self, principal: Principal, model: Model, purpose: str = "relay") -> None:
        self.model: Model = model
        self.usage: Usage | None = None  # None until the provider is called.
        self._principal, self._purpose = principal, purpose
        self._started = time.monotonic()
        self._running: Counter | None = None
        self._settling: asyncio.Task[None] | None = None
        if settings.LONGTHREAD_RATE_LIMITS:
            self._admit()

    def begin(self) -> Usage:
        self.usage = Usage()
        return self.usage

    def saw_token(self) -> None:
        if self.usage and self.usage.first_token_ms is None:
            self.usage.first_token_ms = round(1000 * (time.monotonic() - self._started))

    def settle(self) -> asyncio.Future[None]:
        """Await it before the last bytes go out, so that the caller's next request finds the tokens counted."""
        self._settling = self._settling or loops.spawn(in_thread(self._record))
        return asyncio.shield(self._settling)

    def _admit(self) -> None:
        user = self._principal.user
        replies = len(_running_replies.all(user.pk))
        # Counted before it is admitted, so that calls that arrive together see one another.
        self._running = quotas.unstored_replies(user)
        self._running.add()
        try:
            quotas.admit_message(user, self._principal.key, replies - 1)
        except BaseException:
            self._running.add(-1)
            raise

    def _record(self) -> None:
        if self._running:
            self._running.add(-1)
        if self.usage:
            key = self._principal.key
            record_usage(self._principal.user.pk, key.pk if key else None, self._purpose, self.model, self.usage)


@Prepared
def _running_replies(account_id: int) -> QuerySet[ActiveReply, int]:
    return ActiveReply.objects.filter(account_id=account_id).exclude(owner="").values_list("pk", flat=True)
