"""What the site's tools reach outside it: an MCP server that files tickets, a search engine and a page."""

import asyncio
import sys
from collections import Counter

import httpx2

from benchmarks.harness.server import Server
from benchmarks.harness.service import Service
from benchmarks.harness.texts import Writer

GROUPS = ["memory", "documents", "python", "web", "mcp:desk"]
# Both file a ticket, but the second waits for the user's approval.
FILE_TICKET, ESCALATE = "desk__file_ticket", "desk__escalate"
ADD_SERVER = """
from tools.mcp import servers
from tools.models import McpServer
server = McpServer.objects.update_or_create(name={name!r}, defaults={fields!r})[0]
servers.store_tools(server, servers.listed_tools(server, ""))
server.tools.filter(name="file_ticket").update(is_safe=True)
"""


class Desk(Service):
    health_path = "/tickets"

    def __init__(self, seconds: float = 0) -> None:
        """A call answers that long after it has taken effect."""
        super().__init__()
        self.seconds = seconds
        self.settings = {"LONGTHREAD_SEARXNG_URL": self.url, "LONGTHREAD_FETCH_ALLOW": f"127.0.0.1:{self.port}"}

    def command(self) -> list[str]:
        return [sys.executable, "-m", __name__, str(self.port), str(self.seconds)]

    def add_to(self, server: Server) -> None:
        """As `desk` for everyone, and as `own`, for which each user brings a key."""
        server.evaluate(
            "".join(
                ADD_SERVER.format(name=name, fields={"url": f"{self.url}/mcp", "is_per_user": name == "own"})
                for name in ("desk", "own")
            )
        )

    def tickets(self) -> Counter[str]:
        """How often each title has been filed."""
        return Counter(httpx2.get(f"{self.url}/tickets", trust_env=False).json())


def _serve(port: int, seconds: float) -> None:
    import uvicorn
    from mcp.server.mcpserver import MCPServer
    from starlette.responses import HTMLResponse, JSONResponse

    desk, tickets, writer = MCPServer("Desk", log_level="ERROR"), Counter[str](), Writer("desk")

    @desk.tool()
    @desk.tool(name="escalate")
    async def file_ticket(title: str) -> str:
        tickets[title] += 1
        await asyncio.sleep(seconds)
        return f"Filed {title}."

    def hit(number: int) -> dict[str, str]:
        return {"title": writer.topic(), "url": f"http://127.0.0.1:{port}/page?{number}", "content": writer.question()}

    def article() -> str:
        return f"<article>{''.join(f'<p>{writer.reply()}</p>' for _ in range(50))}</article>"

    app = desk.streamable_http_app(stateless_http=True)
    app.add_route("/tickets", lambda _request: JSONResponse(tickets))
    app.add_route("/search", lambda _request: JSONResponse({"results": [*map(hit, range(10))]}), ["GET", "POST"])
    app.add_route("/page", lambda _request: HTMLResponse(f"<html><body>{article()}</body></html>"))
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="error", timeout_graceful_shutdown=1)


if __name__ == "__main__":
    _serve(int(sys.argv[1]), float(sys.argv[2]))
