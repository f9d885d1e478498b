"""From a reply's claim to the request for the model."""

import asyncio
import time
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import orjson

from accounts import quotas
from accounts.models import User
from accounts.principal import signed_out
from conversations import events, toolbox
from conversations.actions.conversations import named_model
from conversations.actions.withheld_spans import still_checking
from conversations.context import assembly, sources, steps, window
from conversations.context.assembly import Assembly, Context, Setting
from conversations.context.material import File
from conversations.context.prompt import OPENING
from conversations.context.text import defuse, prompt_text, shorten
from conversations.context.window import Entry, Window
from conversations.models import Conversation
from conversations.turn.claim import ReplyClaim, ReplyOptions
from conversations.upkeep import extractive
from providers import caching
from providers.calibration import rates_of
from providers.types import Json, ModelSpec
from runtime import threads
from runtime.errors import Refusal
from runtime.turn_priority import starting_turn

LOOK_SECONDS = 0.03
FRAME_SECONDS = 0.5
# After this long, a reply goes on without the messages that are withheld whole, unless its question is one.
HELD_SECONDS = 20
# Of the room. A smaller model could not also read their results.
MOST_FOR_TOOLS = 1 / 3
MOST_TOOLS = 128  # OpenAI's limit.


@dataclass(frozen=True)
class Request:
    model: ModelSpec
    messages: list[Json]
    parameters: Json
    # What it was made from.
    window: Window
    context: Context
    setting: Setting
    tokens: int  # Of the messages.
    free: int  # What they leave of the budget.

    @property
    def offers_tools(self) -> bool:
        return (
            bool(self.setting.tools and self.parameters.get("tools")) and self.parameters.get("tool_choice") != "none"
        )


def setting_for(user: User, conversation: Conversation, model: ModelSpec, options: ReplyOptions) -> Setting:
    tools = tools_text(options.parameters)
    return Setting(user, conversation, model, options.instructions, rates_of(model).count(tools) if tools else 0)


def tools_text(parameters: Json) -> str:
    return orjson.dumps(parameters["tools"]).decode() if parameters.get("tools") else ""


async def prepare(claim: ReplyClaim, refused_tokens: int = 0, kept_free: int = 0, with_tools: bool = True) -> Request:
    """`refused_tokens` is the size of a prompt that the provider has just found too long."""
    if claim.conversation.has_documents or claim.conversation.held_from is not None:
        claim = await _after_waiting(claim)
    with starting_turn():
        begun, current, resumption = await threads.prompts.run(_begin, claim, refused_tokens, kept_free, with_tools)
        await begun.gathering.settle()
        context, setting, conversation = begun.finish(), begun.setting, claim.conversation
    parameters = caching.key_for(setting.model, conversation.pk) | conversation.chosen_parameters
    parameters |= claim.options.parameters | (_offer(setting.tools) if setting.tools else {})
    messages, free = context.messages + resumption, setting.budget.room - context.tokens + kept_free
    return Request(setting.model, messages, parameters, current, context, setting, context.tokens, free)


async def _after_waiting(claim: ReplyClaim) -> ReplyClaim:
    """For its files to be read, and for forgetting to be narrowed. The reader has limits of its own."""
    began = told_at = time.monotonic()
    waited, tells_watchers = 0.0, True
    while not (ready := await threads.prompts.run(_if_ready, claim, waited, tells_watchers)):
        # Ever less often, or many replies that wait would keep the processor from what they wait for.
        await asyncio.sleep(min(FRAME_SECONDS, max(LOOK_SECONDS, waited / 20)))
        waited = (now := time.monotonic()) - began
        if tells_watchers := now - told_at >= FRAME_SECONDS:
            told_at = now
    return ready


def _if_ready(claim: ReplyClaim, waited: float, tells_watchers: bool) -> ReplyClaim | None:
    if waited or claim.conversation.held_from is not None:
        conversation = copy(claim.conversation)
        conversation.refresh_from_db(fields=["revision", "held_from", "held_through"])
        claim = replace(claim, conversation=conversation, window=None)
        if waited < HELD_SECONDS and conversation.held_from is not None and conversation.held_from < claim.reply.seq_id:
            return None
        if conversation.holds(claim.reply.parent_seq or 0):  # The model would answer a blank.
            raise still_checking()
    return None if claim.conversation.has_documents and _is_reading(claim, tells_watchers) else claim


def _is_reading(claim: ReplyClaim, tells_watchers: bool) -> bool:
    conversation = claim.conversation
    unread = [file for file in sources.file_source().chat_files(conversation) if file.progress is not None]
    sent = conversation.sent_files.filter(message__on_branch=True, message__seq_id__lt=claim.reply.seq_id)
    needed = set(sent.values_list("document", flat=True)) if unread else set()
    if (awaited := [file._asdict() for file in unread if file.id in needed]) and tells_watchers:
        events.announce_reading(conversation, claim.reply.seq_id, awaited)
    return bool(awaited)


def _begin(
    claim: ReplyClaim, refused_tokens: int, kept_free: int, with_tools: bool
) -> tuple[Assembly, Window, list[Json]]:
    setting = setting_for(claim.user, claim.conversation, claim.model or _model_after_waiting(claim), claim.options)
    wanted = _tools_for(claim, setting.model) if with_tools else []
    # Servers' tools give way first.
    for tools in filter(None, (wanted, [each for each in wanted if "__" not in each.name])):
        cost = setting.budget.rates.count(tools_text(_offer(tools)))
        try:
            if cost <= MOST_FOR_TOOLS * setting.budget.room and len(tools) <= MOST_TOOLS:
                return _assemble(claim, replace(setting, tools=tools, reserved_tokens=cost + kept_free), refused_tokens)
        except Refusal:  # The question needs their room.
            if kept_free:
                raise
        setting = replace(setting, lacks_room_for_tools=True)
    return _assemble(claim, setting, refused_tokens)


def _tools_for(claim: ReplyClaim, model: ModelSpec) -> list[toolbox.Tool]:
    """A caller that sends tools of its own gets only those."""
    groups = claim.conversation.tools
    if groups is None:
        groups = () if claim.options.by_key else toolbox.BUILT_IN
    if not groups or model.is_starter or not model.takes_tools or claim.options.parameters.get("tools"):
        return []
    return toolbox.catalog().tools(claim.user, claim.conversation, groups)


def _offer(tools: Sequence[toolbox.Tool]) -> Json:
    return {"tools": [{"type": "function", "function": tool.definition} for tool in tools]}


def _assemble(claim: ReplyClaim, setting: Setting, refused_tokens: int) -> tuple[Assembly, Window, list[Json]]:
    conversation, reply = claim.conversation, claim.reply
    current = extractive.without_gap(
        setting, claim.window or window.load(conversation, reply.parent_seq, setting.reach)
    )
    if resumption := _resumption(claim, setting):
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


def _model_after_waiting(claim: ReplyClaim) -> ModelSpec:
    """Much may have changed since the reply was admitted."""
    if not claim.user.is_active or (claim.options.by_key and claim.key is None):
        raise signed_out()
    quotas.check_tokens(claim.user, claim.key)
    return named_model(claim.options.model or claim.conversation.model_name)


def _resumption(claim: ReplyClaim, setting: Setting) -> list[Json]:
    so_far, budget, taken = claim.reply.for_models, setting.budget, []
    if claim.shown["steps"] and setting.tools:
        earlier = steps.load(setting.caller, [claim.reply.pk], budget.room // 4)
        taken = steps.within(earlier, budget.room // 4, budget)[0].get(claim.reply.pk, [])
    if not (so_far or taken):
        return []
    return [
        *taken,
        {"role": "assistant", "content": defuse(shorten(so_far, budget.room // 2, budget.count)) or OPENING},
        {"role": "user", "content": prompt_text(assembly.__file__, "continue")},
    ]
