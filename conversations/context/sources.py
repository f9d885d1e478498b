"""Context from outside the window. `memory` and `knowledge` provide it, named in the CONTEXT_SOURCES setting."""

import asyncio
import logging
import time
from collections.abc import Collection, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from django.conf import settings
from django.utils.module_loading import import_string

from accounts.models import User
from conversations.context.budget import Budget
from conversations.context.material import File, Material
from conversations.context.window import Entry, questions_in
from conversations.models import Conversation
from conversations.visibility import Visibility
from providers.types import ModelSpec
from retrieval.followups import context_of
from runtime import threads

logger = logging.getLogger(__name__)

# {"kind", "id", …}: small, and without any of the source's text, since it is stored with the reply.
Reference = dict[str, Any]
# Known facts go into the system message, so they should seldom change; the others go with the user's message.
Section = Literal["known_facts", "recalled_memory", "excerpts", "reference_documents", "memory_notice"]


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
    budget: Budget  # With the shares that this turn has room for, less the frames of their sections.
    # Since then the prompt's start has stayed the same, so what is newer should come with recall.
    steady_since: datetime
    files: Sequence[File] = ()
    material: Material = field(default_factory=Material)
    runs_code: bool = False  # The model can query spreadsheets.

    @property
    def uses_memory(self) -> bool:
        return self.user.memory_enabled and self.conversation.remember

    @cached_property
    def visibility(self) -> Visibility:
        return Visibility.of(self.conversation)

    @cached_property
    def context(self) -> str:
        """The earlier questions that a follow-up leans on."""
        return context_of(self.text, questions_in(self.earlier))


class Found(NamedTuple):
    section: Section
    text: str
    reference: Reference | None = None
    # The id of the long file or message that it is from, and how much of that it is.
    covers: tuple[int, float] | None = None
    # What the user is to be offered to forget: `{"items": references}`.
    proposal: Reference | None = None


class ContextSource(Protocol):
    name: str
    kinds: Collection[str]

    def deadline(self, question: Question) -> float | None:
        """Seconds to wait for `gather`, or None if there is nothing to gather. Makes no query."""

    def gather(self, question: Question) -> list[Found]:
        """Best first. Runs on a thread of its own, beside the other sources."""

    def resolve(self, user: User, conversation: Conversation, references: list[Reference]) -> list[Reference]:
        """Those of its references that still exist and that the user may read, each with its `text` added."""


class ChatFile(NamedTuple):
    id: int
    name: str
    progress: float | None  # From 0 to 1 while it is being read.


@runtime_checkable
class FileSource(Protocol):
    """A context source that also keeps the files that are dropped into a chat."""

    def chat_files(self, conversation: Conversation) -> list[ChatFile]:
        """On every branch, oldest first."""

    def files(self, user: User, conversation: Conversation, budget: Budget) -> list[File]:
        """The chat's own, and those of its collections if they are few enough to be given whole."""

    def readable_collections(self, user: User, ids: Collection[int]) -> set[int]: ...


@runtime_checkable
class DraftReader(Protocol):
    """A context source that can do some of its work on a question that is still being typed."""

    def foresee(self, question: Question) -> None:
        """Stores nothing, and sends nothing to a provider."""


def foresee(question: Question) -> None:
    for source in _sources():
        if isinstance(source, DraftReader) and source.deadline(question):
            # A callback that raises is logged.
            threads.of_source(source.name).submit(source.foresee, question).add_done_callback(Future.result)


class Gathering:
    """The sources at work on a question, side by side."""

    def __init__(self, question: Question) -> None:
        started = time.monotonic()
        self._asked = [
            (source.name, started + seconds, threads.of_source(source.name).submit(source.gather, question))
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


def resolve(
    user: User, conversation: Conversation, references: Sequence[Reference], in_full: bool = False
) -> list[Reference]:
    """One with a `count` stands for that many passages from it on, which only `in_full` lists."""
    resolved: list[Reference] = []
    if not in_full:
        references = [{name: value for name, value in each.items() if name != "count"} for each in references]
    for source in _sources():
        if own := [reference for reference in references if reference["kind"] in source.kinds]:
            resolved += source.resolve(user, conversation, own)
    return resolved


def file_source() -> FileSource:
    return next(source for source in _sources() if isinstance(source, FileSource))


def _sources() -> list[ContextSource]:
    return [_source(path) for path in settings.CONTEXT_SOURCES]


@cache
def _source(path: str) -> ContextSource:
    return import_string(path)()
