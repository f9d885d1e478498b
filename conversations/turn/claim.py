"""The right of this process to run a reply."""

from dataclasses import dataclass, field
from typing import Any

from accounts.models import ApiKey, User
from conversations import events
from conversations.actions import replies
from conversations.context.window import Window
from conversations.models import Conversation, Message
from providers.types import Json, ModelSpec


@dataclass(frozen=True)
class ReplyOptions:
    """What a caller may set for one reply. It is stored while the reply waits."""

    model: str = ""  # In place of the conversation's.
    instructions: str = ""  # In place of the assistant's or the default ones.
    parameters: Json = field(default_factory=dict)  # OpenAI request fields, such as `tools`.
    turns: int = 0  # The caller has sent this many itself, and they all reach the model if they fit.
    # What the caller has sent again although it was deleted here: [messages after it, role, text].
    resent: list[list[Any]] = field(default_factory=list)
    language: str = ""  # Of its error messages.
    by_key: bool = False  # If its claim then has no key, that has been revoked.


@dataclass(frozen=True)
class ReplyClaim:
    user: User
    key: ApiKey | None
    conversation: Conversation
    reply: Message  # As it is stored. Nothing changes this object.
    options: ReplyOptions
    shown: Json  # The reply as watchers were told of it.
    # A reply that did not wait brings what its turn has already read.
    model: ModelSpec | None = None
    window: Window | None = None


def claim_next(conversation: Conversation) -> ReplyClaim | None:
    """The first reply in line, unless it is running. Call it with the scope locked."""
    if (active := replies.take_next(conversation)) is None:
        return None
    (shown,) = events.announce_messages(conversation, [active.message])
    return ReplyClaim(active.account, active.key, conversation, active.message, ReplyOptions(**active.options), shown)
