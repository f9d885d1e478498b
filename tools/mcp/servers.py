"""An MCP server's tools as the model is offered them, and reading their list."""

from collections.abc import Collection
from dataclasses import dataclass
from hashlib import sha256

from django.db.models import QuerySet

from accounts.models import User
from conversations.toolbox import MCP, Caller, Group, Json, Result, Tool, ToolError, safe_name
from providers.encryption import unseal
from runtime import threads
from runtime.database import writing
from runtime.loops import run_blocking
from runtime.prepared import Prepared
from tools.base import imported
from tools.models import McpServer, McpTool, servers_for

LONGEST_DESCRIPTION = 2000


@dataclass
class RemoteTool:
    name: str
    row: McpTool
    is_foreign: bool = True
    has_effect: bool = True
    only_reads: bool = False

    @property
    def definition(self) -> Json:
        return {"name": self.name, "description": self.row.description, "parameters": self.row.parameters}

    def checked(self, arguments: Json) -> Json:
        """The server checks the rest."""
        if missing := [str(name) for name in self.row.parameters.get("required") or () if name not in arguments]:
            raise ToolError(f"These arguments are required: {', '.join(missing)}.")
        return arguments

    def needs_approval(self, caller: Caller) -> bool:
        return not (self.row.is_safe or (caller.conversation and self.name in caller.conversation.approved_tools))

    async def run(self, caller: Caller, arguments: Json) -> Result:
        server, key = await threads.tools.run(self._access, caller.user)
        return Result(await (await imported("tools.mcp.client")).call_tool(server, key, self.row.name, arguments))

    def _access(self, user: User) -> tuple[McpServer, str]:
        """Read again, since an approval can take minutes."""
        own = {pk: sealed for pk, *_about, sealed in servers_for.all(user.pk)}
        server = McpServer.objects.filter(tools=self.row.pk, tools__is_enabled=True).first()
        if server is None or server.pk not in own:
            raise ToolError("This tool is no longer available.")
        key = _own_key(own[server.pk], server.url) if server.is_per_user else server.key
        if key is None:
            raise ToolError("The server's key is missing, and must be entered again.")
        return server, key


def groups_for(user: User) -> list[Group]:
    return [
        Group(MCP + name, name, is_per_user, bool(_own_key(sealed, url)))
        for _pk, name, is_per_user, url, sealed in servers_for.all(user.pk)
    ]


def tools_for(user: User, groups: Collection[str]) -> list[Tool]:
    return [
        RemoteTool(_name(name, row.name), row, has_effect=not row.is_read_only)
        for pk, name, is_per_user, url, sealed in servers_for.all(user.pk)
        if MCP + name in groups and (not is_per_user or _own_key(sealed, url))
        for row in _enabled.all(pk)
    ]


def listed_tools(server: McpServer, key: str) -> list[McpTool]:
    """Raises ToolError. Call it outside any transaction."""
    from tools.mcp import client  # The SDK takes a second to load.

    return [
        McpTool(
            server=server,
            name=each.name,
            description=(each.description or "")[:LONGEST_DESCRIPTION],
            parameters={"properties": {}} | each.input_schema | {"type": "object"},
            is_read_only=bool(each.annotations and each.annotations.read_only_hint),
        )
        for each in run_blocking(client.list_tools(server, key))
        if len(each.name) <= 128
    ]


def store_tools(server: McpServer, listed: list[McpTool]) -> None:
    """A tool whose words have changed waits for approval again."""
    with writing():
        known = {each.name: each for each in server.tools.all()}
        for tool in {each.name: each for each in listed}.values():
            if old := known.pop(tool.name, None):
                tool.pk, tool.is_enabled = old.pk, old.is_enabled
                tool.is_safe = old.is_safe and (old.description, old.parameters) == (tool.description, tool.parameters)
            tool.save()
        server.tools.filter(pk__in=[each.pk for each in known.values()]).delete()


def _own_key(sealed: str | None, url: str) -> str | None:
    return unseal(sealed, url) if sealed else None


def _name(server: str, tool: str) -> str:
    """With a hash if it had to be changed, or could be mistaken for another server's."""
    name = f"{server}__{tool}"
    if safe_name(name) == name and name.find("__") == name.rfind("__"):
        return name
    return f"{safe_name(name)[:55]}_{sha256(f'{server} {tool}'.encode()).hexdigest()[:8]}"


@Prepared
def _enabled(server_id: int) -> QuerySet[McpTool]:
    return McpTool.objects.filter(server_id=server_id, is_enabled=True)
