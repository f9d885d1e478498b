"""Gathers all that goes into one turn's prompt."""

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.days import midnight
from accounts.models import User
from conversations import toolbox
from conversations.context import excerpts, images, plan, prompt, sources, steps
from conversations.context.budget import Budget
from conversations.context.coverage import coverage_of
from conversations.context.material import File
from conversations.context.plan import Plan, TooLong
from conversations.context.selection import Policy, split, tokens_of
from conversations.context.sources import Question, Reference, Section
from conversations.context.text import framed, prompt_text
from conversations.context.window import Reach, Window
from conversations.models import Conversation, Role, ScopeKind
from providers.tokens import MESSAGE_OVERHEAD
from providers.types import Json, ModelSpec
from runtime.errors import Refusal

# A reply that turns the last turn into a past one adds to it; upkeep starts early enough to be ready in time.
UPKEEP_PRESSURE = 0.7

_CITATION = re.compile(r"[\[【][\d,，、 ]{1,60}[\]】]")


@dataclass(frozen=True)
class Setting:
    """Who asks which model, where."""

    user: User
    conversation: Conversation
    model: ModelSpec
    instructions: str = ""  # The caller's own, in place of the assistant's or the default ones.
    reserved_tokens: int = 0  # What else the request holds, such as tool definitions.
    tools: Sequence[toolbox.Tool] = ()  # The site's own, which the model is offered.
    lacks_room_for_tools: bool = False

    @cached_property
    def budget(self) -> Budget:
        """With no share for a source that the chat does not use."""
        budget, conversation = Budget.of(self.model, self.reserved_tokens), self.conversation
        remembers = self.user.memory_enabled and conversation.remember
        return replace(
            budget,
            facts=budget.facts if remembers and conversation.scope.facts_version else 0,
            recall=budget.recall if remembers else 0,
            passages=budget.passages if conversation.chosen_collections else 0,
        )

    @property
    def caller(self) -> toolbox.Caller:
        return toolbox.Caller(self.user, self.conversation.scope, self.conversation, count=self.budget.count)

    @property
    def runs_code(self) -> bool:
        return any(tool.name == "run_python" for tool in self.tools)

    @property
    def policy(self) -> Policy:
        return Policy.of(self.conversation, self.budget)

    @property
    def reach(self) -> Reach:
        return Reach.of(self.conversation, Budget.of(self.model))


@dataclass(frozen=True)
class Context:
    messages: list[Json]
    tokens: int
    sources: list[Reference]
    seen: Json
    needs_upkeep: bool
    policy: Policy
    whole_files: Sequence[File]
    files: Sequence[File]
    passing: str

    def cited_in(self, text: str) -> list[Reference]:
        """The passages of whole files that a reply cites."""
        citations = _CITATION.findall(text) if self.whole_files else ()
        numbers = sorted({int(number) for citation in citations for number in re.findall(r"\d+", citation)})
        return [file.reference(number) for number in numbers for file in self.whole_files if number in file.numbers]


def make_plan(setting: Setting, window: Window, files: Sequence[File] = (), turns: int = 0) -> Plan:
    """With `turns`, at least that many stay in the history."""
    policy = setting.policy
    if turns:
        policy = replace(policy, turns=max(policy.turns, turns), allowance=setting.budget.room)
    try:
        return plan.make_plan(window, policy, _instructions(setting), setting.budget, files)
    except TooLong as error:
        raise _too_long(setting, window, error) from None


def check_fits(setting: Setting, window: Window) -> None:
    """Refuses, before anything is stored, a last turn that no prompt could hold."""
    asked = tokens_of(split(window)[1], setting.budget.rates)
    if 3 * (asked + sum(map(len, [_instructions(setting), *window.instructions]))) > setting.budget.room:
        make_plan(setting, window)


def halved(setting: Setting, window: Window, tokens: int) -> Setting:
    """For a prompt of half of `tokens`, or as near as its last turn allows."""
    planned, budget = make_plan(setting, window), setting.budget
    least = tokens_of(planned.current, budget.rates) + budget.count(planned.instructions) + 3 * MESSAGE_OVERHEAD
    return replace(setting, reserved_tokens=setting.reserved_tokens + budget.room - max(least, tokens // 2))


def files_in(setting: Setting, window: Window) -> list[File]:
    """Those of the window's branch, each at its message. One that no message has yet goes with the last question."""
    conversation = setting.conversation
    if not (conversation.has_documents or conversation.chosen_collections):
        return []
    files = sources.file_source().files(setting.user, conversation, setting.budget)
    sent = conversation.sent_files.values_list("document", "message__seq_id", "message__on_branch")
    places: dict[int, int] = {}
    for document, seq_id, on_branch in sent.order_by("message__seq_id") if conversation.has_documents else ():
        places[document] = seq_id if on_branch and seq_id <= window.through else places.get(document, 0)
    asked = next((entry.seq_id for entry in split(window)[1] if entry.role == Role.USER), window.through + 1)
    for file in files:
        file.tables = file.tables if setting.runs_code else ""
        file.seq_id = 0 if file.in_collection else places.get(file.id, asked)
    return [file for file in files if file.seq_id or file.in_collection]


def question_in(setting: Setting, window: Window, planned: Plan, files: Sequence[File] = ()) -> Question:
    conversation, asked = setting.conversation, planned.current[0] if planned.current else None
    shown = {entry.id for entry in (*planned.earlier, *planned.notes, *planned.carried, *planned.current)}
    shown -= planned.selection.digested
    return Question(
        setting.user,
        conversation,
        setting.model,
        asked.content if asked and asked.role == Role.USER else "",
        seq_id=asked.seq_id if asked else conversation.last_seq + 1,
        earlier=planned.earlier,
        shown=shown,
        shows_whole_branch=not (window.summarized_until or window.has_gap)
        and all(entry.id in shown or entry.role == Role.SYSTEM for entry in window.entries),
        budget=_less_frames(planned.budget),
        # The instructions have the date in them, so they change at midnight anyway.
        steady_since=max(window.stepped_at or conversation.created_at, midnight(setting.user.zone)),
        files=files,
        material=planned.material,
        runs_code=setting.runs_code,
    )


class Assembly:
    """Making it sets the sources to work, and `finish` makes the prompt of what they found."""

    def __init__(self, setting: Setting, window: Window, files: Sequence[File], planned: Plan | None = None) -> None:
        self.setting, self._window, self._files = setting, window, files
        self._plan = planned = planned or make_plan(setting, window, files)
        conversation, material = setting.conversation, planned.material
        question = question_in(setting, window, planned, files)
        budget = question.budget
        room = budget.excerpts * len(material.long) // max(1, len(material.long) + len(material.long_files))
        self._excerpts = excerpts.of_messages(list(material.long.values()), question.text, room, budget)
        if taken := sum(budget.cost(each.text) for each in self._excerpts):
            question = replace(question, budget=replace(budget, excerpts=budget.excerpts - taken))
        self.gathering = sources.Gathering(question)
        self._images = images.read(conversation, [*planned.earlier, *planned.current], setting.model.accepts_images)
        self._steps = _earlier_steps(setting, window, planned) if setting.tools and conversation.has_steps else {}

    def finish(self) -> Context:
        """Makes no query, and does not block once `gathering` has settled."""
        planned, policy, whole_files = self._plan, self._plan.policy, self._plan.material.whole_files
        findings, failed = self.gathering.findings()
        if self.setting.conversation.holds(self._window.summarized_until or self._window.through - 1):
            failed.append("recall")  # The turn has waited for a forgetting as long as it could.
        built = prompt.build(planned, [*findings, self._excerpts], self._steps)
        seen: Json = {
            "at": time.time(),
            "checkpoint": self._window.checkpoint if planned.summary else None,
            "notes": sorted(entry.seq_id for entry in (*planned.notes, *planned.carried)),
            "window": _runs(entry.seq_id for entry in (*planned.earlier, *planned.current)),
            "digested": [entry.seq_id for entry in planned.earlier if entry.id in planned.selection.digested],
            "tokens": built.parts.total(),
            "parts": built.parts,
            "coverage": coverage_of(planned, self._files, built.found),
            "budget": self.setting.budget.room,
            "strategy": policy.strategy,
            "failed_sources": failed,
            "overflowed": planned.falls_short or bool(planned.selection.forced_until) or planned.selection.is_cut,
        }
        lost = {"images": self._has_images and not self.setting.model.accepts_images, "messages": seen["overflowed"]}
        if left_out := [name for name, is_lost in lost.items() if is_lost]:
            seen["left_out"] = left_out
        if self.setting.lacks_room_for_tools:
            seen["lacked_tools"] = True
        if proposal := next((each.proposal for found in findings for each in found if each.proposal), None):
            seen["proposal"] = proposal
        given = {
            (each.reference["kind"], each.reference["id"]): each.reference for each in built.found if each.reference
        }
        for file in whole_files:
            first = file.reference(file.numbers.start)
            given[first["kind"], first["id"]] = first | {"count": len(file.numbers)}
        return Context(
            images.inline(built.messages, self._images) if self._has_images else built.messages,
            built.parts.total(),
            list(given.values()),
            seen,
            policy.summarises and planned.selection.pressure >= UPKEEP_PRESSURE,
            policy,
            whole_files,
            self._files,
            built.passing,
        )

    @property
    def _has_images(self) -> bool:
        return any(entry.attachments for entry in (*self._plan.earlier, *self._plan.current))


def _earlier_steps(setting: Setting, window: Window, planned: Plan) -> steps.EarlierSteps:
    """They stay until the summary next advances, when the prompt's start changes anyway."""
    replies = [entry.id for entry in planned.earlier if entry.role == Role.ASSISTANT]
    return steps.load(
        setting.caller, replies, min(steps.MOST_EARLIER_TOKENS, setting.budget.room // 2), window.stepped_at
    )


def _less_frames(budget: Budget) -> Budget:
    def within(tokens: int, *tags: Section) -> int:
        return max(0, tokens - sum(budget.cost(framed(tag, "")) for tag in tags)) if tokens else 0

    return replace(
        budget,
        facts=within(budget.facts, "known_facts"),
        excerpts=within(budget.excerpts, "excerpts", "reference_documents"),
        passages=within(budget.passages, "reference_documents"),
        recall=within(budget.recall, "recalled_memory"),
    )


def _runs(numbers: Iterable[int]) -> list[int | list[int]]:
    """Each a number or [first, last], since a history is hundreds of numbers with few gaps."""
    runs = (
        [number for _at, number in run] for _key, run in groupby(enumerate(numbers), lambda each: each[1] - each[0])
    )
    return [[run[0], run[-1]] if len(run) > 1 else run[0] for run in runs]


def _instructions(setting: Setting) -> str:
    user, assistant = setting.user, setting.conversation.usable_assistant
    default = prompt_text(__file__, "starter_instructions" if setting.model.is_starter else "instructions")
    parts = [setting.instructions or (assistant and assistant.instructions) or default]
    if user.custom_instructions and setting.conversation.scope.kind == ScopeKind.OWN:
        parts.append(f"{prompt_text(__file__, 'custom_instructions')}\n{user.custom_instructions}")
    if (project := setting.conversation.project) and project.instructions:
        parts.append(f"{prompt_text(__file__, 'project_instructions')}\n{project.instructions}")
    if not setting.model.is_starter:
        parts.append(f"Today is {timezone.now().astimezone(user.zone):%A, %d %B %Y}.")
    return "\n\n".join(parts)


def _too_long(setting: Setting, window: Window, error: TooLong) -> Refusal:
    """Blames the message only if it is the largest part, and a shorter one would fit."""
    instructions = sum(map(setting.budget.count, {_instructions(setting), *window.instructions}))
    tokens, room = max(instructions, setting.reserved_tokens), error.room
    if room and error.tokens >= tokens:
        tokens = error.tokens
        message = _(
            "This message is too long for %(model)s: it has about %(tokens)d tokens, and there is room for %(room)d. "
            "Shorten it, attach it as a file, or choose a larger model."
        )
    elif instructions >= setting.reserved_tokens:
        message = _(
            "The instructions are too long for %(model)s: they have about %(tokens)d tokens, which leaves too little "
            "room for this message. Shorten the system messages, the assistant's instructions or your custom ones, or "
            "choose a larger model."
        )
    else:
        message = _(
            "The tool definitions are too long for %(model)s: they have about %(tokens)d tokens, which leaves too "
            "little room for this message. Send fewer tools, or choose a larger model."
        )
    return Refusal("too_long", message % {"model": setting.model.label, "tokens": tokens, "room": room}, 413)
