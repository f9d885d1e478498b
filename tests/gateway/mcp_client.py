"""The official MCP client, for tests that are not asynchronous."""

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.gateway.talk import finish


def with_client(caller, use, query="", **options):
    async def session():
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {caller.key}"}, trust_env=False) as http:
            transport = streamable_http_client(f"{caller.url}/mcp{query}", http_client=http)
            async with Client(transport, **options) as client:
                return await use(client)

    return finish(session())


def call(caller, tool, query_string="", **arguments):
    """The tool's result, or the text of its error."""
    result = with_client(caller, lambda client: client.call_tool(tool, arguments), query_string)
    return result.structured_content or result.content[0].text
