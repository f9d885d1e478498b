"""From a reply's claim to the request for the model."""

from dataclasses import dataclass, replace

import orjson

from accounts import quotas
from accounts.models import User
from accounts.principal import signed_out
from conversations.actions.conversations import named_model
from conversations.context import assembly, window
from conversations.context.assembly import Assembly, Context, Setting
from conversations.context.text import defuse, prompt_text, shorten
from conversations.context.window import Window
from conversations.models import Conversation
from conversations.turn.claim import Claim, ReplyOptions
from conversations.upkeep import extractive
from providers.tokens import estimate_prompt_tokens, estimate_tokens
from providers.types import Json, ModelSpec
from runtime.database import DatabaseThreads

# Apart from the turn's own threads, which may all be waiting to write.
_threads = DatabaseThreads("prompt", 3)


@dataclass(frozen=True)
class Request:
    model: ModelSpec
    messages: list[Json]
    parameters: Json
    # What it was made from.
    window: Window
    context: Context


def setting_for(user: User, conversation: Conversation, model: ModelSpec, options: ReplyOptions) -> Setting:
    tools = options.parameters.get("tools")
    reserved = estimate_tokens(orjson.dumps(tools).decode()) if tools else 0
    return Setting(user, conversation, model, options.instructions, reserved)


async def prepare(claim: Claim, refused_tokens: int = 0) -> Request:
    """`refused_tokens` is the size of a prompt that the provider has just found too long."""
    begun, resumption = await _threads.run(_begin, claim, refused_tokens)
    await begun.gathering.settle()
    context, assistant = begun.finish(), claim.conversation.usable_assistant
    parameters = {**(assistant.parameters if assistant else {}), **claim.options.parameters}
    return Request(begun.setting.model, context.messages + resumption, parameters, begun.window, context)


def _begin(claim: Claim, refused_tokens: int) -> tuple[Assembly, list[Json]]:
    conversation, reply = claim.conversation, claim.reply
    setting = setting_for(claim.user, conversation, claim.model or _model_after_waiting(claim), claim.options)
    current = extractive.without_gap(conversation, claim.window or window.load(conversation, reply.parent_seq))
    resumption = _resumption(reply.content, setting.budget // 2) if reply.content else []
    setting = replace(setting, reserved_tokens=setting.reserved_tokens + estimate_prompt_tokens(resumption))
    if refused_tokens:
        setting = assembly.halved(setting, current, refused_tokens)
    return Assembly(setting, current), resumption


def _model_after_waiting(claim: Claim) -> ModelSpec:
    """Much may have changed since the reply was admitted."""
    if not claim.user.is_active or (claim.options.by_key and claim.key is None):
        raise signed_out()
    quotas.check_tokens(claim.user, claim.key)
    return named_model(claim.options.model or claim.conversation.model_name)


def _resumption(so_far: str, tokens: int) -> list[Json]:
    return [
        {"role": "assistant", "content": defuse(shorten(so_far, tokens))},
        {"role": "user", "content": prompt_text(assembly.__file__, "continue")},
    ]
