"""What a model can call. The `tools` package provides it, named in the TOOL_CATALOG setting."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, Protocol

import orjson
from django.conf import settings
from django.utils.module_loading import import_string

from accounts.models import User
from conversations.models import Conversation, Message, Project, Scope, Step
from conversations.visibility import Visibility
from providers.tokens import estimate_tokens

Json = dict[str, Any]

BUILT_IN = ("memory", "documents", "python", "web")
MCP = "mcp:"
GROUP_PATTERN = rf"{'|'.join(BUILT_IN)}|{MCP}[a-z0-9_-]{{1,24}}"


@dataclass
class Numbering:
    """The numbers that a reply cites passages by."""

    first_of_file: dict[int, int] = field(default_factory=dict)  # By document.
    given: dict[int, int] = field(default_factory=dict)  # By passage.
    last: int = 0


@dataclass(frozen=True)
class Caller:
    """For whom a tool runs: a reply or, with no conversation, a client of /mcp."""

    user: User
    scope: Scope
    conversation: Conversation | None = None
    reply: Message | None = None
    step_id: int = 0
    room: int = 8000  # The tokens that the result may take.
    count: Callable[[str], int] = estimate_tokens
    numbering: Numbering = field(default_factory=Numbering)
    sources: Sequence[Json] = ()  # What the reply has been given so far.
    kept: dict[str, Any] = field(default_factory=dict)  # For the reply's later steps.
    project: Project | None = None  # That a client of /mcp is bound to.

    @property
    def visibility(self) -> Visibility:
        if self.conversation:
            return Visibility.of(self.conversation)
        return Visibility.confined_to(self.scope, self.project)


@dataclass
class Result:
    text: str = ""  # It is stored, so it holds no text of memories or documents.
    quoted: list[Json] = field(default_factory=list)  # References to such text, which the model gets first.
    sources: list[Json] = field(default_factory=list)  # What else it drew on.
    files: dict[str, str] = field(default_factory=dict)  # For the user, by name.
    proposal: Json | None = None  # Of what to forget.


class ToolError(Exception):
    """Its text is the result that the model gets."""


class Tool(Protocol):
    name: str
    is_foreign: bool  # Its results are text that anyone may have written.
    has_effect: bool  # So a reply never runs the same call twice.
    only_reads: bool  # The site's own data, with no approval. So it may start before its step is stored.

    @property
    def definition(self) -> Json:
        """OpenAI's `function`: a name, a description and parameters."""

    def checked(self, arguments: Json) -> Json:
        """Raises ToolError."""

    def needs_approval(self, caller: Caller) -> bool: ...

    async def run(self, caller: Caller, arguments: Json) -> Result:
        """Cancelling it ends the work."""


class Group(NamedTuple):
    id: str
    label: str
    needs_secret: bool = False  # Each user has their own,
    has_secret: bool = False  # and this one has given it.


class Catalog(Protocol):
    def groups(self, user: User) -> list[Group]:
        """Those that the site offers this user."""

    def tools(self, user: User, conversation: Conversation, groups: Collection[str]) -> list[Tool]:
        """In one order, so that the prompt's start stays the same."""

    def quote(self, caller: Caller, references: Sequence[Json]) -> list[str]:
        """The text of those that are still there, and that a model may still be shown."""


@cache
def catalog() -> Catalog:
    return import_string(settings.TOOL_CATALOG)()


def parsed(arguments: str) -> Json | None:
    """None unless they are a JSON object."""
    try:
        value = orjson.loads(arguments)
    except orjson.JSONDecodeError:
        return None
    return value if isinstance(value, dict) else None


def safe_name(name: str) -> str:
    """One that every provider takes."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed"


def caller_in(conversation: Conversation) -> Caller:
    return Caller(conversation.account, conversation.scope, conversation)


def result_of(caller: Caller, step: Step, most_quotes: int | None = None) -> str:
    quotes = catalog().quote(caller, step.quoted[:most_quotes]) if step.quoted else []
    return "\n".join(filter(None, [*quotes, step.result]))
