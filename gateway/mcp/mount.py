"""Lets a caller with an API key or an OAuth token in to the MCP server."""

import asyncio
from functools import cache
from importlib import import_module
from types import ModuleType
from urllib.parse import parse_qsl

from django.utils.translation import gettext as _

from accounts import tokens
from accounts.gate import Receive, Scope, Send, headers_of
from accounts.principal import Principal, identify, signed_out
from conversations import access
from conversations.api.inputs import EndUserInput
from gateway.oauth import grants
from runtime.errors import Refusal
from runtime.rest import refusal_for, validated
from runtime.threads import in_thread


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    try:
        query = dict(parse_qsl(scope["query_string"].decode(errors="replace")))
        end_user = validated(EndUserInput, query).get("end_user", "")
        principal = await in_thread(_caller, headers_of(scope).get("authorization", ""), end_user)
    except Exception as error:
        raise refusal_for(error) from None
    if principal is None:
        raise signed_out()
    access.chosen_scope(principal, end_user)
    server = await asyncio.to_thread(_server)
    await server.serve({**scope, "caller": (principal, end_user)}, receive, send)


def _caller(authorization: str, end_user: str) -> Principal | None:
    """Never by cookies, which a browser would also send on behalf of another site."""
    if not (principal := grants.principal_for(tokens.bearer(authorization))):
        return identify(authorization, {})
    if end_user:
        raise Refusal("permission_denied", _("A connected app reaches your own memory, not an end user's."), 403)
    return principal


@cache
def _server() -> ModuleType:
    """Importing the SDK takes long enough to hold up every running reply."""
    return import_module("gateway.mcp.server")
