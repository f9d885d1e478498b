"""From a reply's claim to the request for the model."""

import asyncio
from copy import copy
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import orjson

from accounts import quotas
from accounts.models import User
from accounts.principal import signed_out
from conversations import events
from conversations.actions.conversations import named_model
from conversations.context import assembly, sources, window
from conversations.context.assembly import Assembly, Context, Setting
from conversations.context.budget import Budget
from conversations.context.material import File
from conversations.context.text import defuse, prompt_text, shorten
from conversations.context.window import Entry, Window
from conversations.models import Conversation
from conversations.turn.claim import Claim, ReplyOptions
from conversations.upkeep import extractive
from providers import caching
from providers.calibration import rates_of
from providers.types import Json, ModelSpec
from runtime.database import DatabaseThreads

LOOK_SECONDS = 0.03
LOOKS_PER_FRAME = 15
# After this many, a reply goes on without the messages that are withheld whole.
LOOKS_WHILE_HELD = 600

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
    tools = tools_text(options.parameters)
    return Setting(user, conversation, model, options.instructions, rates_of(model).count(tools) if tools else 0)


def tools_text(parameters: Json) -> str:
    return orjson.dumps(parameters["tools"]).decode() if parameters.get("tools") else ""


async def prepare(claim: Claim, refused_tokens: int = 0) -> Request:
    """`refused_tokens` is the size of a prompt that the provider has just found too long."""
    if claim.conversation.has_documents or claim.conversation.held_from is not None:
        claim = await _after_waiting(claim)
    begun, current, resumption = await _threads.run(_begin, claim, refused_tokens)
    await begun.gathering.settle()
    context, model, conversation = begun.finish(), begun.setting.model, claim.conversation
    parameters = caching.key_for(model, conversation.pk) | conversation.chosen_parameters | claim.options.parameters
    return Request(model, context.messages + resumption, parameters, current, context)


async def _after_waiting(claim: Claim) -> Claim:
    """For its files to be read, and for forgetting to be narrowed. The reader has limits of its own."""
    looks = count()
    while not (ready := await _threads.run(_if_ready, claim, next(looks))):  # noqa: ASYNC110  SQL tells.
        await asyncio.sleep(LOOK_SECONDS)
    return ready


def _if_ready(claim: Claim, look: int) -> Claim | None:
    if look or claim.conversation.held_from is not None:
        conversation = copy(claim.conversation)
        conversation.refresh_from_db(fields=["revision", "held_from", "held_through"])
        claim = replace(claim, conversation=conversation, window=None)
        if (
            look < LOOKS_WHILE_HELD
            and conversation.held_from is not None
            and conversation.held_from < claim.reply.seq_id
        ):
            return None
    return None if claim.conversation.has_documents and _is_reading(claim, look % LOOKS_PER_FRAME == 0) else claim


def _is_reading(claim: Claim, tells_watchers: bool) -> bool:
    conversation = claim.conversation
    unread = [file for file in sources.file_source().chat_files(conversation) if file.progress is not None]
    sent = conversation.sent_files.filter(message__on_branch=True, message__seq_id__lt=claim.reply.seq_id)
    needed = set(sent.values_list("document", flat=True)) if unread else set()
    if (awaited := [file._asdict() for file in unread if file.id in needed]) and tells_watchers:
        events.announce_reading(conversation, claim.reply.seq_id, awaited)
    return bool(awaited)


def _begin(claim: Claim, refused_tokens: int) -> tuple[Assembly, Window, list[Json]]:
    conversation, reply = claim.conversation, claim.reply
    setting = setting_for(claim.user, conversation, claim.model or _model_after_waiting(claim), claim.options)
    current = extractive.without_gap(
        setting, claim.window or window.load(conversation, reply.parent_seq, setting.reach)
    )
    if resumption := _resumption(reply.for_models, setting.budget):
        reserved = setting.reserved_tokens + setting.budget.rates.count_prompt(resumption)
        setting = replace(setting, reserved_tokens=reserved)
    if refused_tokens:
        setting = assembly.halved(setting, current, refused_tokens)
    files = assembly.files_in(setting, current)
    if claim.options.turns > 1 or claim.options.resent:
        return _with_turns(setting, current, files, claim.options), current, resumption
    return Assembly(setting, current, files), current, resumption


def _with_turns(setting: Setting, current: Window, files: list[File], options: ReplyOptions) -> Assembly:
    """With the history that a client has sent, whole, unless that is more than the model can read."""
    longer, turns = current, options.turns
    if len(window.questions_in(current.entries)) < turns and (current.has_gap or current.summarized_until):
        longer = window.wake(setting.conversation, current.through, current.reach, turns)
    if len(window.questions_in(longer.entries)) <= turns and longer.entries[0].seq_id == 1:
        longer = replace(longer, summary="")
    longer = _with_resent(longer, options.resent)
    if (planned := assembly.make_plan(setting, longer, files, turns)).selection.pressure <= 1:
        return Assembly(setting, longer, files, planned)
    return Assembly(setting, current, files, replace(assembly.make_plan(setting, current, files), falls_short=True))


def _with_resent(stored: Window, resent: list[list[Any]]) -> Window:
    """For this prompt alone, so that nothing is made from them."""
    entries, held = list(stored.entries), {(entry.role, entry.content) for entry in stored.entries}
    for following, role, text in reversed(resent):
        if (role, text) not in held and (at := max(0, len(stored.entries) - following)) < len(stored.entries):
            entries.insert(at, Entry(-len(entries), stored.entries[at].seq_id, role, text))
    return replace(stored, entries=tuple(entries))


def _model_after_waiting(claim: Claim) -> ModelSpec:
    """Much may have changed since the reply was admitted."""
    if not claim.user.is_active or (claim.options.by_key and claim.key is None):
        raise signed_out()
    quotas.check_tokens(claim.user, claim.key)
    return named_model(claim.options.model or claim.conversation.model_name)


def _resumption(so_far: str, budget: Budget) -> list[Json]:
    if not so_far:
        return []
    return [
        {"role": "assistant", "content": defuse(shorten(so_far, budget.room // 2, budget.count))},
        {"role": "user", "content": prompt_text(assembly.__file__, "continue")},
    ]
