"""Context from outside the window. `memory` and `knowledge` provide it, named in the CONTEXT_SOURCES setting."""

import asyncio
import logging
import time
from collections.abc import Collection, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple, Protocol

from django.conf import settings
from django.utils.module_loading import import_string

from accounts.models import User
from conversations.context.window import Entry, questions_in
from conversations.models import Conversation
from providers.types import ModelSpec
from retrieval.followups import context_of
from runtime.database import DatabaseThreads

logger = logging.getLogger(__name__)

# {"kind", "id", …}: small, and without any of the source's text, since it is stored with the reply.
Reference = dict[str, Any]
# Known facts go into the system message, so they should seldom change; the others go with the user's message.
Section = Literal["known_facts", "recalled_memory", "reference_documents"]


@dataclass(frozen=True)
class Question:
    user: User
    conversation: Conversation  # With its `scope` and `usable_assistant`.
    model: ModelSpec
    text: str
    seq_id: int  # This message and later ones of the conversation are not to be recalled.
    earlier: Sequence[Entry]  # The turns before it that the prompt holds, oldest first.
    shown: Collection[int]  # The ids of all messages that the prompt holds.
    shows_whole_branch: bool
    tokens: int  # The room for all sources together; what does not fit is left out, each source's last first.

    @property
    def uses_memory(self) -> bool:
        return self.user.memory_enabled and self.conversation.remember

    @cached_property
    def context(self) -> str:
        """The earlier questions that a follow-up leans on."""
        return context_of(self.text, questions_in(self.earlier))


class Found(NamedTuple):
    section: Section
    text: str
    reference: Reference | None = None


class ContextSource(Protocol):
    name: str
    kinds: Collection[str]

    def deadline(self, question: Question) -> float | None:
        """Seconds to wait for `gather`, or None if there is nothing to gather. Makes no query."""

    def gather(self, question: Question) -> list[Found]:
        """Best first. Runs on a thread of its own, beside the other sources."""

    def resolve(self, user: User, conversation: Conversation, references: list[Reference]) -> list[Reference]:
        """Those of its references that still exist and that the user may read, each with its `text` added."""


class Gathering:
    """The sources at work on a question, side by side."""

    def __init__(self, question: Question) -> None:
        started = time.monotonic()
        self._asked = [
            (source.name, started + seconds, _threads_of(source.name).submit(source.gather, question))
            for source in _sources()
            if (seconds := source.deadline(question))
        ]

    async def settle(self) -> None:
        """Waits on the loop, holding no thread, until `findings` would not block."""
        for _name, deadline, answer in self._asked:
            if not answer.done():
                with suppress(Exception):  # `findings` reports it.
                    async with asyncio.timeout(deadline - time.monotonic()):
                        await asyncio.wrap_future(answer)

    def findings(self) -> tuple[list[list[Found]], list[str]]:
        """What each source found, and the names of those that failed or were late."""
        found, failed = [], []
        for name, deadline, answer in self._asked:
            try:
                found.append(answer.result(max(0, deadline - time.monotonic())))
            except Exception as error:
                answer.cancel()
                is_late = isinstance(error, TimeoutError | CancelledError)
                logger.warning("The %s source gave nothing", name, exc_info=not is_late)
                failed.append(name)
        return found, failed


def resolve(user: User, conversation: Conversation, references: Sequence[Reference]) -> list[Reference]:
    resolved: list[Reference] = []
    for source in _sources():
        if own := [reference for reference in references if reference["kind"] in source.kinds]:
            resolved += source.resolve(user, conversation, own)
    return resolved


def _sources() -> list[ContextSource]:
    return [_source(path) for path in settings.CONTEXT_SOURCES]


@cache
def _source(path: str) -> ContextSource:
    return import_string(path)()


@cache
def _threads_of(name: str) -> DatabaseThreads:
    """Each source has its own, so that turns that wait for a slow one do not keep others from theirs."""
    return DatabaseThreads(f"source-{name}", 4)
