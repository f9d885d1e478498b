"""After a restore, all that a running process holds in memory is of another site, so it starts afresh."""

import logging
import multiprocessing
import os
import sys
from datetime import timedelta

from django.utils import timezone

from accounts.models import AuditEvent

RESTORED = "site_restored"
# Keeps the query short, and allows for a slow commit and for clocks that differ.
LOOK_BACK = timedelta(minutes=5)

logger = logging.getLogger(__name__)
_looked_at = timezone.now()
_known: set[object] | None = None


def restart_if_restored() -> None:
    global _known, _looked_at
    now = timezone.now()
    recent = AuditEvent.objects.filter(action=RESTORED, created_at__gt=_looked_at - LOOK_BACK)
    found: set[object] = set(recent.values_list("created_at", flat=True))
    if _known is not None and found - _known:
        logger.warning("The site was restored from a backup, so this process starts again")
        if multiprocessing.parent_process():
            os._exit(0)  # uvicorn replaces a worker that ends.
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    _known, _looked_at = found, now
