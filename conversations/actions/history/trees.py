"""A conversation from elsewhere. A message is known by its key, so storing a tree again adds only what is new."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from conversations.models import Conversation


@dataclass(slots=True)
class PastMessage:
    role: str
    content: str
    reasoning: str = ""
    created_at: datetime | None = None
    status: str = "complete"
    model: str = ""
    key: str = ""
    parent: str | None = None
    # Values for any of Message's other fields.
    extra: dict[str, Any] = field(default_factory=dict)
    # Kept if it is still free.
    seq_id: int = 0
    importance_score: float = 0


@dataclass(slots=True)
class Tree:
    public_id: str
    # Conversation's fields, used if it is new.
    settings: dict[str, Any]
    # Parents first. A parent that is not among them may be stored already.
    messages: list[PastMessage]
    # The keys on the current branch.
    branch: set[str]
    recallable: bool = True
    last_seq: int = 0
    summary: str = ""
    summarized_until: int = 0


def key_of(client_id: str | None, seq_id: int, created_at: datetime | None) -> str:
    return client_id or f"{seq_id}@{created_at and created_at.timestamp()}"


def stored_keys(conversation: Conversation) -> dict[str, int]:
    return {key_of(*row): row[1] for row in conversation.messages.values_list("client_id", "seq_id", "created_at")}
