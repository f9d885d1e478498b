"""From a reply's ticket to the request for the model."""

from dataclasses import replace

import orjson

from accounts import quotas
from accounts.models import User
from accounts.principal import signed_out
from conversations.actions.conversations import named_model
from conversations.actions.replies import ReplyOptions, Ticket
from conversations.context import assembly, window
from conversations.context.assembly import Assembly, Context, Setting
from conversations.context.text import defuse, prompt_text, shorten
from conversations.models import Conversation
from conversations.upkeep import extractive
from providers.tokens import estimate_prompt_tokens, estimate_tokens
from providers.types import Json, ModelSpec
from runtime.database import DatabaseThreads

# Apart from the turn's own threads, which may all be waiting to write.
_threads = DatabaseThreads("prompt", 3)


def setting_for(user: User, conversation: Conversation, model: ModelSpec, options: ReplyOptions) -> Setting:
    tools = options.parameters.get("tools")
    reserved = estimate_tokens(orjson.dumps(tools).decode()) if tools else 0
    return Setting(user, conversation, model, options.instructions, reserved)


async def prepare(ticket: Ticket, refused_tokens: int = 0) -> tuple[ModelSpec, Context, Json]:
    """`refused_tokens` is the size of a prompt that the provider has just found too long."""
    begun, resumption = await _threads.run(_begin, ticket, refused_tokens)
    await begun.gathering.settle()
    context, assistant = begun.finish(), ticket.conversation.usable_assistant
    parameters = {**(assistant.parameters if assistant else {}), **ticket.options.parameters}
    return begun.setting.model, replace(context, messages=context.messages + resumption), parameters


def _begin(ticket: Ticket, refused_tokens: int) -> tuple[Assembly, list[Json]]:
    conversation, reply = ticket.conversation, ticket.reply
    if ticket.model is None:  # It has waited, and much may have changed meanwhile.
        if not ticket.user.is_active or (ticket.options.by_key and ticket.key is None):
            raise signed_out()
        quotas.check_tokens(ticket.user, ticket.key)
        ticket.model = named_model(ticket.options.model or conversation.model_name)
    loaded = ticket.window or window.load(conversation, reply.parent_seq)
    ticket.window = extractive.without_gap(conversation, loaded)
    setting = setting_for(ticket.user, conversation, ticket.model, ticket.options)
    resumption = _resumption(reply.content, setting.budget // 2) if reply.content else []
    setting = replace(setting, reserved_tokens=setting.reserved_tokens + estimate_prompt_tokens(resumption))
    if refused_tokens:
        setting = assembly.halved(setting, ticket.window, refused_tokens)
    return Assembly(setting, ticket.window), resumption


def _resumption(so_far: str, tokens: int) -> list[Json]:
    return [
        {"role": "assistant", "content": defuse(shorten(so_far, tokens))},
        {"role": "user", "content": prompt_text(assembly.__file__, "continue")},
    ]
