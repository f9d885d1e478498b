"""Gathers all that goes into one turn's prompt."""

from dataclasses import dataclass, replace

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import User
from conversations.context import images, prompt, sources
from conversations.context.prompt import Plan, TooLong
from conversations.context.selection import Policy, split, tokens_of
from conversations.context.sources import Question, Reference
from conversations.context.text import prompt_text
from conversations.context.window import Window
from conversations.models import Conversation, Role, ScopeKind
from providers.tokens import MESSAGE_OVERHEAD, estimate_tokens
from providers.types import Json, ModelSpec
from runtime.errors import Refusal

# A reply that turns the last turn into a past one adds to it; upkeep starts early enough to be ready in time.
UPKEEP_PRESSURE = 0.7


@dataclass(frozen=True)
class Setting:
    """Who asks which model, where."""

    user: User
    conversation: Conversation
    model: ModelSpec
    instructions: str = ""  # The caller's own, in place of the assistant's or the default ones.
    reserved_tokens: int = 0  # What else the request holds, such as tool definitions.

    @property
    def budget(self) -> int:
        return self.model.context_tokens - self.model.max_output_tokens - self.reserved_tokens


@dataclass(frozen=True)
class Context:
    messages: list[Json]
    tokens: int
    sources: list[Reference]
    seen: Json
    needs_upkeep: bool


def make_plan(setting: Setting, window: Window) -> Plan:
    try:
        return prompt.make_plan(window, Policy.of(setting.conversation), _instructions(setting), setting.budget)
    except TooLong as error:
        raise _too_long(setting, window, error) from None


def check_fits(setting: Setting, window: Window) -> None:
    """Refuses, before anything is stored, a last turn that no prompt could hold."""
    asked = tokens_of(split(window)[1])
    if 2 * (asked + sum(map(len, [_instructions(setting), *window.instructions]))) > setting.budget:
        make_plan(setting, window)


def halved(setting: Setting, window: Window, tokens: int) -> Setting:
    """For a prompt of half of `tokens`, or as near as its last turn allows."""
    plan = make_plan(setting, window)
    least = tokens_of(plan.current) + estimate_tokens(plan.instructions) + 3 * MESSAGE_OVERHEAD
    return replace(setting, reserved_tokens=setting.reserved_tokens + setting.budget - max(least, tokens // 2))


class Assembly:
    """Making it sets the sources to work, and `finish` makes the prompt of what they found."""

    def __init__(self, setting: Setting, window: Window) -> None:
        self.setting, self.window = setting, window
        self._plan = plan = make_plan(setting, window)
        asked = plan.current[0] if plan.current else None
        shown = {entry.id for entry in (*plan.earlier, *plan.notes, *plan.current)} - plan.selection.digested
        question = Question(
            setting.user,
            setting.conversation,
            setting.model,
            text=asked.content if asked and asked.role == Role.USER else "",
            seq_id=asked.seq_id if asked else setting.conversation.last_seq + 1,
            earlier=plan.earlier,
            shown=shown,
            shows_whole_branch=not (window.summarized_until or window.has_gap)
            and all(entry.id in shown or entry.role == Role.SYSTEM for entry in window.entries),
            tokens=plan.source_tokens,
        )
        self.gathering = sources.Gathering(question)
        self._images = images.read(setting.conversation, [*plan.earlier, *plan.current], setting.model.accepts_images)

    def finish(self) -> Context:
        """Makes no query, and does not block once `gathering` has settled."""
        plan, policy = self._plan, Policy.of(self.setting.conversation)
        findings, failed = self.gathering.findings()
        built = prompt.build(plan, findings)
        seen = {
            "checkpoint": self.window.checkpoint if plan.summary else None,
            "notes": [entry.seq_id for entry in plan.notes],
            "window": [entry.seq_id for entry in (*plan.earlier, *plan.current)],
            "digested": [entry.seq_id for entry in plan.earlier if entry.id in plan.selection.digested],
            "tokens": built.tokens,
            "budget": self.setting.budget,
            "strategy": policy.strategy,
            "failed_sources": failed,
            "overflowed": bool(plan.selection.forced_until),
        }
        return Context(
            images.inline(built.messages, self._images),
            built.tokens,
            [each.reference for each in built.found if each.reference],
            seen,
            needs_upkeep=policy.summarises and plan.selection.pressure >= UPKEEP_PRESSURE,
        )


def _instructions(setting: Setting) -> str:
    user, assistant = setting.user, setting.conversation.usable_assistant
    default = prompt_text(__file__, "starter_instructions" if setting.model.is_starter else "instructions")
    parts = [setting.instructions or (assistant and assistant.instructions) or default]
    if user.custom_instructions and setting.conversation.scope.kind == ScopeKind.OWN:
        parts.append(f"{prompt_text(__file__, 'custom_instructions')}\n{user.custom_instructions}")
    if not setting.model.is_starter:
        parts.append(f"Today is {timezone.now().astimezone(user.zone):%A, %d %B %Y}.")
    return "\n\n".join(parts)


def _too_long(setting: Setting, window: Window, error: TooLong) -> Refusal:
    """Blames the message only if it is the largest part, and a shorter one would fit."""
    instructions = sum(map(estimate_tokens, {_instructions(setting), *window.instructions}))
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
