"""Which part of the site answers a connection, and how much it may send."""

import re
from contextlib import suppress
from functools import cache, partial
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestAborted
from django.http import HttpResponsePermanentRedirect
from django.template.defaultfilters import filesizeformat
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from accounts import pacing, tokens
from accounts.gate import Application, Gate, Receive, Scope, Send, headers_of, is_public, send_early
from accounts.principal import identify, signed_out
from chatsite import lifespan, static_files
from chatsite.handler import Handler
from conversations.socket.consumer import ChatSocket
from runtime.errors import Refusal, not_found
from runtime.responses import json_response, refusal_response
from runtime.rest import refusal_for
from runtime.threads import in_thread

PUBLIC_BODY_BYTES = 64 * 1024
# A revoked key keeps its signature, and so passes the gate. Past this, its body would fill the disk before the view.
UNCHECKED_BODY_BYTES = 2**20

_django = Handler()
_socket = ChatSocket.as_asgi()


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":
        return await lifespan.serve(receive, send)
    if scope["type"] == "http":
        # Ahead of the host check, since a load balancer asks by address.
        if scope["path"] == "/healthz":
            return await send_early(scope, send, json_response({"status": "ok"}))
        if scope["path"] == "/favicon.ico":
            return await send_early(scope, send, HttpResponsePermanentRedirect(f"{settings.STATIC_URL}logo.svg"))
        if scope["path"].startswith(settings.STATIC_URL):
            return await send_early(scope, send, await static_files.respond(scope))
        # TLS ends at the proxy, which need not say so; only its saying "http" leads to a redirect.
        if settings.IS_HTTPS and headers_of(scope).get("x-forwarded-proto") != "http":
            scope["scheme"] = "https"
    await _gate(scope, receive, send)


async def _behind_gate(scope: Scope, receive: Receive, send: Send) -> None:
    path = scope["path"]
    try:
        if scope["type"] == "websocket":
            if path != "/ws/chat/":
                raise not_found()
            return await _socket(scope, receive, send)
        target = _mounted(settings.ASGI_MOUNTS[path]) if path in settings.ASGI_MOUNTS else _django
        with suppress(RequestAborted):
            await target(scope, _limited(scope, receive), send)
    except Refusal as refusal:
        await send_early(scope, send, refusal_response(refusal, path))


def _limited(scope: Scope, receive: Receive) -> Receive:
    path = scope["path"]
    limits = (size for pattern, size in settings.BODY_LIMITS.items() if re.fullmatch(pattern, path, re.DOTALL))
    limit, received = PUBLIC_BODY_BYTES if is_public(path) else next(limits), 0

    def check(size: int) -> None:
        if size > limit:
            message = _("The request is too large. This route takes up to %(size)s.")
            raise Refusal("too_large", message % {"size": filesizeformat(limit)}, 413)

    async def counting() -> Any:
        nonlocal received
        message = await receive()
        before, received = received, received + len(message.get("body", b""))
        check(received)
        if before <= UNCHECKED_BODY_BYTES < received:
            await _require_live_key(scope)
        return message

    check(int(headers_of(scope).get("content-length") or 0))
    return counting


async def _require_live_key(scope: Scope) -> None:
    authorization = headers_of(scope).get("authorization", "")
    try:
        if tokens.is_our_api_key(tokens.bearer(authorization)) and not await in_thread(identify, authorization, {}):
            raise signed_out()
    except Exception as error:
        raise refusal_for(error) from None


@cache
def _mounted(path: str) -> Application:
    return import_string(path)


_gate = Gate(partial(pacing.pace, _behind_gate))
