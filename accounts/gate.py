"""The first check on every connection: no signed credential, no entry. It reads no body and makes no query."""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from django.conf import settings
from django.http import HttpResponse, HttpResponseRedirect, parse_cookie
from django.http.request import split_domain_port, validate_host
from django.utils.translation import gettext as _

from accounts import tokens
from accounts.principal import signed_out
from runtime.errors import Refusal
from runtime.responses import refusal_response

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]

PROGRAM_PATHS = re.compile(r"/(api|v1|ws|mcp|metrics)(/|$)")
MCP_PATHS = ("/mcp", "/mcp/")
MCP_METADATA_PATH = "/.well-known/oauth-protected-resource"
_PUBLIC_PATHS = re.compile("|".join(settings.PUBLIC_PATHS))


def headers_of(scope: Scope) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}


def is_public(path: str) -> bool:
    return _PUBLIC_PATHS.fullmatch(path) is not None


class Gate:
    """Everything is protected unless PUBLIC_PATHS lists it. Views and the socket check again, against SQL."""

    def __init__(self, application: Application) -> None:
        self.application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].startswith("/v1/"):
            _take_anthropic_key(scope)
        if (response := _turn_away(scope)) is None:
            await self.application(scope, receive, send)
        else:
            await send_early(scope, send, response)


async def send_early(scope: Scope, send: Send, response: HttpResponse) -> None:
    """Answers without Django, on either protocol."""
    if response.status_code == 401 and scope["path"] in MCP_PATHS:  # Tells the client how to ask the user.
        site = settings.LONGTHREAD_URL or f"{scope['scheme']}://{quote(headers_of(scope).get('host', ''), ':[]')}"
        response["WWW-Authenticate"] = f'Bearer resource_metadata="{site}{MCP_METADATA_PATH}/mcp"'
    kind = "websocket.http.response" if scope["type"] == "websocket" else "http.response"
    headers = [(name.lower().encode(), value.encode()) for name, value in response.items()]
    headers.append((b"content-length", b"%d" % len(response.content)))
    await send({"type": f"{kind}.start", "status": response.status_code, "headers": headers})
    await send({"type": f"{kind}.body", "body": response.content})


def _take_anthropic_key(scope: Scope) -> None:
    """Anthropic's clients send the key in a header of their own. From here on it is a Bearer token."""
    headers = dict(scope["headers"])
    if b"x-api-key" in headers and b"authorization" not in headers:
        scope["headers"] = [*scope["headers"], (b"authorization", b"Bearer " + headers[b"x-api-key"])]


def _turn_away(scope: Scope) -> HttpResponse | None:
    path, is_socket = scope["path"], scope["type"] == "websocket"
    if not is_socket and is_public(path):
        return None
    headers = headers_of(scope)
    if key := tokens.bearer(headers.get("authorization", "")):
        is_signed = tokens.is_our_api_key(key) or (path in MCP_PATHS and tokens.claims(key, "mcp"))
        return None if is_signed else refusal_response(signed_out(), path)
    cookies = parse_cookie(headers.get("cookie", ""))
    is_page = not is_socket and not PROGRAM_PATHS.match(path)
    if tokens.claims(cookies.get(tokens.ACCESS_COOKIE), "access") or (
        is_page and tokens.claims(cookies.get(tokens.REFRESH_COOKIE), "refresh")
    ):
        if is_socket and not _is_our_origin(headers):
            return refusal_response(Refusal("bad_origin", _("This socket was opened by another site."), 403), path)
        return None
    if is_page and scope["method"] in ("GET", "HEAD"):
        wanted = f"{path}?{scope['query_string'].decode('latin-1')}".rstrip("?")
        return HttpResponseRedirect(settings.LOGIN_URL + ("" if wanted == "/" else "?" + urlencode({"next": wanted})))
    return refusal_response(signed_out(), path)


def _is_our_origin(headers: dict[str, str]) -> bool:
    origin, host = headers.get("origin", ""), headers.get("host", "")
    if origin in settings.CSRF_TRUSTED_ORIGINS:
        return True
    try:
        same_site = urlsplit(origin).netloc == host
    except ValueError:
        return False
    return same_site and validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
