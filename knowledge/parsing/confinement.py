"""The limits that the child process sets on itself."""

import os
import sys
from contextlib import suppress

# Address space, of which OCR's libraries reserve far more than they use.
OCR_MEMORY_BYTES = 3 * 2**30
SECONDS_PER_OCR_PAGE = 30

_is_confined = False


def confine(memory: int, seconds: int, can_wait: bool = False) -> None:
    """Work that `can_wait` gets only what nobody else wants of the processor, which on a busy server is nothing."""
    global _is_confined
    if sys.platform != "win32":
        import resource

        _is_confined = True
        os.nice(19 if can_wait else 10)
        if can_wait and sys.platform == "linux":  # Any other process then takes the core at once.
            with suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _limit(memory, seconds)


def allow_ocr_page() -> None:
    """More time and memory."""
    if sys.platform != "win32" and _is_confined:
        import resource

        _limit(OCR_MEMORY_BYTES, resource.getrlimit(resource.RLIMIT_CPU)[0] + SECONDS_PER_OCR_PAGE)


def _limit(memory: int, seconds: int) -> None:
    import resource

    limits = {resource.RLIMIT_CPU: seconds} | ({resource.RLIMIT_AS: memory} if sys.platform == "linux" else {})
    for kind, wanted in limits.items():
        most = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (wanted if most == resource.RLIM_INFINITY else min(wanted, most), most))
