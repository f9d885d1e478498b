"""Tool calls and their results as a prompt holds them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

from conversations import toolbox
from conversations.context.budget import Budget
from conversations.context.text import defuse, framed, prompt_text
from conversations.models import Step, StepStatus
from conversations.toolbox import Caller
from providers.messages import chat_message
from providers.types import Json

# Of earlier replies. No model has room for more results than these.
MOST_STEPS = 60
# Every turn pays for them again.
MOST_EARLIER_TOKENS = 32_000
LONGEST_ARGUMENTS = 4000

# By the reply's id, oldest first.
EarlierSteps = dict[int, list[tuple[Step, str]]]


def result_message(call_id: str, step: Step, text: str) -> Json:
    is_foreign = step.is_foreign and step.status != StepStatus.DENIED
    text = text or "(Nothing is left of this result.)"
    return chat_message("tool", framed("outside_text", text) if is_foreign else defuse(text), call_id=call_id)


def left_out(message: Json) -> Json:
    note = prompt_text(__file__, "result_left_out")
    return message | {"content": note} if message["role"] == "tool" and len(message["content"]) > len(note) else message


def load(caller: Caller, reply_ids: Sequence[int], tokens: int, since: datetime | None = None) -> EarlierSteps:
    """The newest, and as many of their results as `tokens` could hold."""
    assert caller.conversation
    steps = Step.objects.for_models(caller.conversation).filter(reply__in=reply_ids[-MOST_STEPS:]).defer("file_texts")
    steps = steps.filter(created_at__gt=since) if since else steps
    loaded: EarlierSteps = defaultdict(list)
    for step in steps.order_by("-reply", "-number")[:MOST_STEPS]:
        # The numbers for citing passages by were that reply's own.
        step.quoted = [{name: value for name, value in each.items() if name != "number"} for each in step.quoted]
        if not (caller.user.memory_enabled and caller.conversation.remember):
            step.quoted = [each for each in step.quoted if each["kind"] == "document"]
        text = toolbox.result_of(caller, step) if tokens > 0 else None
        tokens -= caller.count(text or "")
        loaded[step.reply_id].insert(0, (step, prompt_text(__file__, "result_left_out") if text is None else text))
    return dict(sorted(loaded.items()))


def messages_of(steps: Sequence[tuple[Step, str]]) -> list[Json]:
    messages = []
    for _round, group in groupby(steps, lambda each: each[0].round):
        calls = [(_call(step), step, text) for step, text in group]
        messages.append(chat_message("assistant", "", calls=[call for call, _step, _text in calls]))
        messages += [result_message(call["id"], step, text) for call, step, text in calls]
    return messages


def within(earlier: EarlierSteps, room: int, budget: Budget) -> tuple[dict[int, list[Json]], int]:
    """The messages of each reply that fit, newest first and whole before any other, and what they cost."""
    shown, left = {}, room
    for reply_id in reversed(earlier):
        whole = messages_of(earlier[reply_id])
        messages = list(map(left_out, whole))
        if (cost := budget.rates.count_prompt(messages)) > left:
            break
        left -= cost
        for at in reversed(range(len(whole))):
            if whole[at] is not messages[at] and (cost := budget.count(whole[at]["content"])) <= left:
                messages[at], left = whole[at], left - cost
        shown[reply_id] = messages
    return shown, room - left


def call_json(call_id: str, name: str, arguments: str) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _call(step: Step) -> Json:
    """Mistral takes only ids of nine letters and digits."""
    is_sound = len(step.arguments) <= LONGEST_ARGUMENTS and toolbox.parsed(step.arguments) is not None
    return call_json(f"s{step.pk % 10**8:08}", toolbox.safe_name(step.tool), step.arguments if is_sound else "{}")
