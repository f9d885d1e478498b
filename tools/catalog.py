"""Which tools a user and a conversation have."""

from collections.abc import Collection, Sequence
from itertools import groupby

from django.utils.translation import gettext as _

from accounts.models import User
from conversations.models import Conversation
from conversations.toolbox import MCP, Caller, Group, Json, Tool
from tools import documents, memory
from tools.mcp import servers
from tools.models import chosen_engine
from tools.python.tool import RunPython
from tools.web.pages import FetchPage
from tools.web.search import WebSearch

READING_MEMORY = [memory.SearchMemory(), memory.ReadChat()]
MEMORY = [*READING_MEMORY, memory.Remember(), memory.Forget()]
DOCUMENTS = [documents.SearchDocuments(), documents.ReadDocument()]
PYTHON, SEARCH, FETCH = RunPython(), WebSearch(), FetchPage()


class Catalog:
    def groups(self, user: User) -> list[Group]:
        labels = {"memory": _("Memory"), "documents": _("Documents"), "python": _("Python"), "web": _("Web")}
        return [*(Group(*each) for each in labels.items()), *servers.groups_for(user)]

    def tools(self, user: User, conversation: Conversation, groups: Collection[str]) -> list[Tool]:
        tools: list[Tool] = []
        if "memory" in groups and user.memory_enabled and conversation.remember and conversation.scope.shares_memory:
            tools += MEMORY
        if "documents" in groups:
            tools += DOCUMENTS
        if "python" in groups:
            tools.append(PYTHON)
        if "web" in groups:
            tools += [SEARCH, FETCH] if chosen_engine() else [FETCH]
        if any(group.startswith(MCP) for group in groups):
            tools += servers.tools_for(user, groups)
        return tools

    def quote(self, caller: Caller, references: Sequence[Json]) -> list[str]:
        return [
            text
            for is_document, run in groupby(references, lambda each: each["kind"] == documents.DOCUMENT)
            for text in (documents if is_document else memory).quote(caller, list(run))
        ]
