"""A caller who keeps asking past a limit is served slowly, since even a refusal takes threads and locks from others."""

import asyncio
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.http import parse_cookie
from django.utils.translation import gettext as _

from accounts import tokens
from accounts.gate import Application, Receive, Scope, Send, headers_of, is_public, send_early
from runtime.errors import Refusal
from runtime.responses import refusal_response

# This many refusals within that time make a caller insistent.
REFUSALS = 10
WITHIN_SECONDS = 4
STEP_SECONDS = 0.2
LONGEST_WAIT_SECONDS = 30


@dataclass
class _Caller:
    refused_at: deque[float] = field(default_factory=lambda: deque(maxlen=REFUSALS))
    next_turn: float = 0


# By credential, with the one refused longest ago first.
_callers: dict[str, _Caller] = {}


async def pace(application: Application, scope: Scope, receive: Receive, send: Send) -> None:
    """Reads are never held up. A socket's frames wait in the same line as requests."""
    if scope.get("method") in ("GET", "HEAD") or is_public(scope["path"]):
        return await application(scope, receive, send)

    async def receiving() -> Mapping[str, Any]:
        if (message := await receive())["type"] == "websocket.receive" and (wait := _take_turn(scope)):
            await asyncio.sleep(wait)
        return message

    async def sending(message: Mapping[str, Any]) -> None:
        if message.get("status") == 429:
            _note_refusal(scope)
        await send(message)

    if scope["type"] == "websocket":
        return await application(scope, receiving, send)
    if wait := _take_turn(scope):
        await asyncio.sleep(min(wait, LONGEST_WAIT_SECONDS))
    if wait > LONGEST_WAIT_SECONDS:
        refusal = Refusal("rate_limited", _("Too many requests were refused. Wait before sending more."), 429, 5)
        return await send_early(scope, send, refusal_response(refusal, scope["path"]))
    await application(scope, receive, sending)


def note_refused_frame(scope: Scope, refusal: Refusal) -> None:
    """A frame has no status for `pace` to see."""
    if refusal.status == 429:
        _note_refusal(scope)


def _take_turn(scope: Scope) -> float:
    """Returns how long to wait."""
    now = time.monotonic()
    caller = _callers.get(_credential(scope)) if _callers else None
    if caller is None or len(caller.refused_at) < REFUSALS or now - caller.refused_at[0] > WITHIN_SECONDS:
        return 0
    wait = max(0, caller.next_turn - now)
    if wait <= LONGEST_WAIT_SECONDS:
        caller.next_turn = now + wait + STEP_SECONDS
    return wait


def _note_refusal(scope: Scope) -> None:
    now, credential = time.monotonic(), _credential(scope)
    _callers[credential] = caller = _callers.pop(credential, None) or _Caller()
    caller.refused_at.append(now)
    while now - _callers[oldest := next(iter(_callers))].refused_at[-1] > WITHIN_SECONDS:
        del _callers[oldest]


def _credential(scope: Scope) -> str:
    headers = headers_of(scope)
    cookies = parse_cookie(headers.get("cookie", ""))
    return tokens.digest(tokens.bearer(headers.get("authorization", "")) or cookies.get(tokens.ACCESS_COOKIE, ""))
