"""Talks to an MCP server, in a session for each call, so that no user's key or state outlasts it."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
import orjson
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from conversations.toolbox import Json, ToolError
from providers.clients import LOOPBACK
from tools.models import McpServer

SECONDS = 120
LISTING_SECONDS = 20
MOST_TOOLS = 200
LONGEST_RESULT = 2**20


async def list_tools(server: McpServer, key: str) -> list[Any]:
    tools: list[Any] = []
    async with _session(server, key, LISTING_SECONDS) as client:
        cursor = None
        while len(tools) <= MOST_TOOLS:
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                return tools
    raise ToolError(f"The server has more than {MOST_TOOLS} tools.")


async def call_tool(server: McpServer, key: str, name: str, arguments: Json) -> str:
    async with _session(server, key, SECONDS) as client:
        result = await client.call_tool(name, arguments)
    text = "\n".join(map(_text, result.content)) or orjson.dumps(result.structured_content or "Done.").decode()
    if len(text) > LONGEST_RESULT:
        text = f"{text[:LONGEST_RESULT]}\n(The rest is too long to read.)"
    if len(key) >= 8:
        text = text.replace(key, "[key]")
    if result.is_error:
        raise ToolError(text)
    return text


def _text(part: Any) -> str:
    if part.type == "resource_link":
        return f"{part.name} <{part.uri}>"
    return getattr(getattr(part, "resource", part), "text", None) or f"({part.type} that cannot be shown)"


@asynccontextmanager
async def _session(server: McpServer, key: str, seconds: float) -> AsyncIterator[Client]:
    headers = {server.key_header: key} if server.key_header else {"Authorization": f"Bearer {key}"}
    statuses: list[int] = []

    async def note(response: httpx2.Response) -> None:
        statuses.append(response.status_code)

    try:
        async with (
            asyncio.timeout(seconds),
            httpx2.AsyncClient(
                headers=headers if key else {},
                timeout=None,
                verify=await asyncio.to_thread(_certificates),
                trust_env=urlsplit(server.url).hostname not in LOOPBACK,
                event_hooks={"response": [note]},
            ) as http,
            Client(streamable_http_client(server.url, http_client=http)) as client,
        ):
            yield client
    except TimeoutError:
        raise ToolError(f"The server did not answer within {seconds} s. The call may have taken effect.") from None
    except Exception as error:
        raise ToolError(_explained(error, statuses).replace(key or "\0", "[key]")) from None


def _explained(error: BaseException, statuses: list[int]) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if statuses[-1:] in ([401], [403]):
        return "The server refused the key."
    if isinstance(error, MCPError):
        return f"The server failed: {str(error)[:2000]}"
    return f"The server {'failed' if statuses else 'could not be reached'} ({type(error).__name__})."


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them would hold up every running reply."""
    return httpx2.create_ssl_context()
