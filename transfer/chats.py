"""The one shape that every format is read into."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from conversations.actions.history.trees import PastMessage, Tree


@dataclass(slots=True)
class Native:
    """What only Longthread's own format tells of a conversation."""

    tree: Tree
    scope: dict[str, str]
    # Numbers on the site that made the export.
    assistant: int | None
    collections: list[int]
    # True for the second and later parts of a long conversation.
    continues: bool


@dataclass(slots=True)
class ChatFile:
    """A file of a message, which the export may or may not hold."""

    message: PastMessage
    name: str
    # The service's id for it, with which its name in the zip begins.
    asset: str
    is_image: bool


@dataclass(slots=True)
class Chat:
    source: str
    key: str
    title: str = ""
    created_at: datetime | None = None
    updated_at: datetime | None = None
    tags: list[str] = field(default_factory=list)
    pinned: bool = False
    archived: bool = False
    remember: bool = True
    instructions: str = ""
    # Parents come before their children.
    messages: list[PastMessage] = field(default_factory=list)
    # The key of the last message on the current branch.
    current: str = ""
    # True when the file gave it no id, so that its key is that of its last message.
    keyed_by_content: bool = False
    files: list[ChatFile] = field(default_factory=list)
    warnings: set[str] = field(default_factory=set)
    # The values of its project, of which `key` and `name` are always there.
    project: dict[str, Any] | None = None
    native: Native | None = None
