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
from conversations.turn.claim import ReplyClaim
from conversations.turn.prepare import Request
from conversations.turn.rounds import Rounds
from providers import chat, freshness
from providers.messages import chat_message
from providers.presets import LLAMA_CPP
from providers.types import Json, ProviderError
from runtime import loops

# By conversation and model.
_under_way: dict[tuple[int, str], asyncio.Task[None]] = {}


def begin(request: Request, reply: Message, rounds: Rounds) -> None:
    """After a reply that was not continued."""
    if request.model.server != LLAMA_CPP.id or not (request.context.passing or reply.reasoning):
        return
    *earlier, asked = request.messages
    is_plain = (
        rounds.is_first and asked["role"] == "user" and isinstance(asked["content"], str) and not reply.tool_calls
    )
    lost_no_source = all(each in (reply.sources or ()) for each in request.context.sources)
    if is_plain and lost_no_source and reply.status == Status.COMPLETE and reply.on_branch:
        asked = asked | {"content": asked["content"].replace(request.context.passing, "", 1)}
        messages = [*earlier, asked, chat_message("assistant", defuse(reply.content)), chat_message("user", OPENING)]
        key = reply.conversation_id, request.model.name
        _under_way[key] = loops.spawn(_read(request, messages, rounds.is_current))
        _under_way[key].add_done_callback(lambda _task: _under_way.pop(key, None))


async def wait_for(claim: ReplyClaim) -> bool:
    """A request that came meanwhile would get another of the server's slots, and be read from its start."""
    task = _under_way.get((claim.conversation.pk, claim.reply.model))
    return bool(task and await asyncio.wait([task]))


async def _read(request: Request, messages: list[Json], is_current: Callable[[], bool]) -> None:
    with suppress(ProviderError, freshness.Outdated), freshness.only_while(is_current):
        await freshness.require_current()
        await chat.collect(request.model, messages, request.parameters | {"max_tokens": 1})
