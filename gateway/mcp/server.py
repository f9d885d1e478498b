"""The tools as the MCP SDK offers them."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp_types import CallToolResult, TextContent, Tool, ToolAnnotations
from pydantic import Field

from conversations.context.text import prompt_text
from gateway.mcp.tools import SHARED, Memory
from memory.api import DEEPEST_OFFSET, QUERY_CHARACTERS
from providers.types import Json
from runtime import threads
from runtime.rest import refusal_for

T = TypeVar("T")
Query = Annotated[str, Field(min_length=1, max_length=QUERY_CHARACTERS)]
Limit = Annotated[int, Field(ge=1, le=50)]
Offset = Annotated[int, Field(ge=0, le=DEEPEST_OFFSET)]
Id = Annotated[int | None, Field(ge=0, lt=2**53)]

# The SDK's guard is for servers without credentials. A page that rebinds a host name still has no key.
ANY_HOST = TransportSecuritySettings(enable_dns_rebinding_protection=False)


class Server(MCPServer[Any]):
    """With the tools that a chat's model has for reading, as well as those below."""

    async def list_tools(self) -> list[Tool]:
        reading = ToolAnnotations(open_world_hint=False, read_only_hint=True)
        definitions = (each.definition for each in SHARED.values())
        return await super().list_tools() + [
            Tool(name=one["name"], description=one["description"], input_schema=one["parameters"], annotations=reading)
            for one in definitions
        ]

    async def call_tool(self, name: str, arguments: Json, context: Any = None) -> Any:
        if (tool := SHARED.get(name)) is None:
            return await super().call_tool(name, arguments, context)
        text = await _run(context, Memory.read_with, tool, arguments)
        return CallToolResult(content=[TextContent(text=text)])


_server = Server("Longthread", instructions=prompt_text(__file__, "server"), log_level=None, subscriptions=False)


async def serve(scope: Any, receive: Any, send: Any) -> None:
    """Nothing outlasts a request, so any process can answer the next one."""
    _server.streamable_http_app(stateless_http=True, json_response=True, transport_security=ANY_HOST)
    manager = _server.session_manager
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _tool(name: str, **hints: Any) -> Callable[..., Any]:
    annotations = ToolAnnotations(open_world_hint=False, **hints)
    return _server.tool(name, description=prompt_text(__file__, name), annotations=annotations)


async def _run(context: Context[Any, Any], action: Callable[..., T], *arguments: object) -> T:
    request: Any = context.request_context.request
    try:
        return await threads.requests.run(action, Memory(*request.scope["caller"]), *arguments)
    except Exception as error:
        raise ToolError(refusal_for(error).message) from None


@_tool("recall", read_only_hint=True)
async def recall(context: Context, query: Query, limit: Limit = 10) -> Json:
    return await _run(context, Memory.recall, query, limit)


@_tool("search", read_only_hint=True)
async def search(context: Context, query: Query, limit: Limit = 10, offset: Offset = 0) -> Json:
    return await _run(context, Memory.search, query, limit, offset)


@_tool("remember", destructive_hint=False, idempotent_hint=True)
async def remember(context: Context, text: str, pinned: bool = False) -> Json:
    return await _run(context, Memory.remember, text, pinned)


@_tool("forget", destructive_hint=True, idempotent_hint=True)
async def forget(context: Context, fact_id: Id = None, message_id: Id = None) -> Json:
    return await _run(context, Memory.forget, fact_id, message_id)


@_tool("preview_forgetting", read_only_hint=True)
async def preview_forgetting(context: Context, topic: Annotated[str, Field(min_length=1, max_length=1000)]) -> Json:
    return await _run(context, Memory.preview_forgetting, topic)


@_tool("forget_items", destructive_hint=True)
async def forget_items(context: Context, items: list[Json], erase: bool = False) -> Json:
    return await _run(context, Memory.forget_items, items, erase)
