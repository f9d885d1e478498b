"""A reply's tool calls in SQL: their start, the user's approval, and their end."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from conversations import events
from conversations.actions.locks import changing
from conversations.models import UNFINISHED, Conversation, Message, Step, StepStatus
from runtime import prepared
from runtime.errors import Refusal

DENIED = "The user did not allow this call. Do not try it another way."
NOT_ANSWERED = "The user did not answer in time, so this call was not made."
NOT_STARTED = "The reply ended before the user had answered, so this call was not made."
CUT_SHORT = "The reply ended while this call was running. It may or may not have taken effect."


def begin(conversation: Conversation, reply: Message, steps: Sequence[Step]) -> None:
    """Like the next two, call it with the scope locked."""
    _insert(conversation, steps)
    events.announce_steps(conversation, reply.seq_id, steps)


def end(conversation: Conversation, reply: Message, step: Step, result: str) -> None:
    """`result` has the text that the step only refers to."""
    prepared.save(step, "status", "result", "quoted", "file_names", "file_texts")
    events.announce_steps(conversation, reply.seq_id, [step], result)


def end_unfinished(reply: Message) -> None:
    """Watchers learn of it with the reply's ending."""
    steps = Step.objects.filter(reply=reply)
    if steps.filter(status__in=UNFINISHED).exists():
        steps.filter(status=StepStatus.WAITING).update(status=StepStatus.DENIED, result=NOT_STARTED)
        steps.filter(status=StepStatus.RUNNING).update(status=StepStatus.FAILED, result=CUT_SHORT)


def answer(conversation: Conversation, seq_id: int, number: int, approve: bool, always: bool = False) -> Step:
    """With `always`, its tool no longer waits in this conversation."""
    with changing(conversation) as conversation:
        step = conversation.steps.get(reply__seq_id=seq_id, number=number)
        if step.status != StepStatus.WAITING:
            raise Refusal("not_waiting", _("This step is no longer waiting for an answer."), 409)
        if approve and always and step.tool not in conversation.approved_tools:
            conversation.approved_tools.append(step.tool)
            conversation.save(update_fields=["approved_tools"])
        _decide(conversation, seq_id, step, "" if approve else DENIED)
    return step


def lapse(conversation: Conversation, seq_id: int, step_id: int) -> None:
    with changing(conversation) as conversation:
        if step := conversation.steps.filter(pk=step_id, status=StepStatus.WAITING).first():
            _decide(conversation, seq_id, step, NOT_ANSWERED)


def withhold(reply: Message, is_withheld: bool = True) -> None:
    """All of them: arguments and results have no spans of their own."""
    reply.steps.update(is_withheld=is_withheld)


def erase(reply: Message) -> None:
    reply.steps.update(arguments="{}", result="", file_names=[], file_texts=[], is_withheld=True)


def restore_steps(conversation: Conversation, seq_id: int, records: Sequence[dict[str, Any]]) -> None:
    """From an export, in the transaction that stores their reply."""
    reply = conversation.messages.only("conversation").get(seq_id=seq_id)
    _insert(conversation, [Step(conversation=conversation, reply=reply, **each) for each in records])


def _insert(conversation: Conversation, steps: Sequence[Step]) -> None:
    if not conversation.has_steps:
        conversation.has_steps = True
        prepared.save(conversation, "has_steps")
    for step in steps:
        prepared.insert(step)


def _decide(conversation: Conversation, seq_id: int, step: Step, denial: str) -> None:
    step.status, step.result = StepStatus.DENIED if denial else StepStatus.RUNNING, denial
    step.save(update_fields=["status", "result"])
    events.announce_steps(conversation, seq_id, [step])
    events.announce_answer(step.pk)
