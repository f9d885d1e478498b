"""Gives each request an id, counts it and logs it."""

import logging
import re
import secrets
import time
from collections.abc import Mapping
from http import HTTPMethod
from typing import Any

from django.http import HttpRequest, HttpResponseBase

from accounts.gate import Application, Receive, Scope, Send, send_early
from monitoring import health, instruments, logs
from runtime.responses import View

PROXYS_ID = re.compile(rb"[\w-]{8,64}")
ANSWERS = {"http.response.start", "websocket.http.response.start", "websocket.accept"}

logger = logging.getLogger("chatsite.monitoring.requests")  # Operators filter by this name.


def observed(application: Application) -> Application:
    async def observe(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await application(scope, receive, send)
        if scope["path"] == "/readyz":
            return await send_early(scope, send, health.readiness())
        given = next((value for name, value in scope["headers"] if name == b"x-request-id"), b"")
        request_id = given.decode() if PROXYS_ID.fullmatch(given) else secrets.token_hex(16)
        logs.request_id.set(request_id)
        began = time.perf_counter()

        async def sending(message: Mapping[str, Any]) -> None:
            if message["type"] in ANSWERS:
                headers = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
                message = {**message, "headers": headers}
                _record(scope, message.get("status", 101), time.perf_counter() - began)
            await send(message)

        await application(scope, receive, sending)

    return observe


def note_route(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        getattr(request, "scope", {})["route"] = logs.route_of(request)
        return response

    return middleware


def _record(scope: Scope, status: int, seconds: float) -> None:
    route = scope.get("route") or (scope["path"] if scope["path"] in ("/ws/chat/", "/mcp", "/healthz") else "other")
    method = method if (method := scope.get("method", "GET")) in HTTPMethod.__members__ else "other"
    instruments.requests.labels(method, route, status).inc()
    instruments.answer_seconds.labels(route).observe(seconds)
    if logger.isEnabledFor(logging.INFO):
        fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
        logger.info("Answered", extra={"fields": fields})
