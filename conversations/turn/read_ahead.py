"""Has llama.cpp read the start of a chat's next prompt while its user reads the reply.

That prompt lacks this turn's passages and reasoning, so the server's cache ends before the question. A provider that
bills for reading is never asked.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from conversations.context.prompt import OPENING
from conversations.context.text import defuse
from conversations.models import Message, Status
from conversations.turn.prepare import Request
from providers import chat, freshness
from providers.messages import chat_message
from providers.presets import LLAMA_CPP
from providers.types import Json, ProviderError
from runtime import loops

_under_way: dict[int, asyncio.Task[None]] = {}


def begin(request: Request, reply: Message, is_current: Callable[[], bool]) -> None:
    *earlier, asked = request.messages
    passing, chat_id = request.context.passing, reply.conversation_id
    is_plain = asked["role"] == "user" and isinstance(asked["content"], str) and not reply.tool_calls
    if request.model.server != LLAMA_CPP.id or reply.status != Status.COMPLETE or not is_plain:
        return
    if reply.on_branch and (passing or reply.reasoning):
        asked = asked | {"content": asked["content"].replace(passing, "", 1)}
        messages = [*earlier, asked, chat_message("assistant", defuse(reply.content)), chat_message("user", OPENING)]
        task = _under_way[chat_id] = loops.spawn(_read(request, messages, is_current))
        task.add_done_callback(lambda _task: _under_way.pop(chat_id, None))


async def wait_for(conversation_id: int) -> None:
    """A request that came meanwhile would get another of the server's slots, and be read from its start."""
    if task := _under_way.get(conversation_id):
        await asyncio.wait([task])


async def _read(request: Request, messages: list[Json], is_current: Callable[[], bool]) -> None:
    with suppress(ProviderError, freshness.Outdated), freshness.only_while(is_current):
        await freshness.require_current()
        await chat.collect(request.model, messages, request.parameters | {"max_tokens": 1})
