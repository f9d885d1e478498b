"""Whether this process can do its work. It looks on a timer, so that asking costs no query."""

import time

from django.conf import settings
from django.db import Error
from django.http import HttpResponse

from backups import restart
from conversations.turn import runner
from monitoring import instruments
from runtime import threads
from runtime.responses import json_response

CHECK_SECONDS = 2
# A store that hangs gives no error, only no answer.
STALE_SECONDS = 10

_answered_at: dict[str, float | None] = {"database": None}


async def check() -> None:
    await threads.supervision.run(look)


def look() -> None:
    try:
        restart.restart_if_restored()
        _answered_at["database"] = time.monotonic()
    except Error:
        _answered_at["database"] = None
    if settings.REDIS_URL:
        from django_redis import get_redis_connection
        from redis import RedisError

        try:
            instruments.share(get_redis_connection())
            _answered_at["redis"] = time.monotonic()
        except RedisError:
            _answered_at["redis"] = None


def stores() -> dict[str, bool]:
    return {name: at is not None and time.monotonic() - at < STALE_SECONDS for name, at in _answered_at.items()}


def readiness() -> HttpResponse:
    """Chat goes on without Redis, so its loss must not take every server out of the balancer."""
    up = stores()
    if not runner.takes_more:
        return json_response({"status": "stopping", **up}, 503)
    if not up["database"]:
        return json_response({"status": "unavailable", **up}, 503)
    return json_response({"status": "ok" if all(up.values()) else "degraded", **up})
