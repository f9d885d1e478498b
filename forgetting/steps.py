"""The text of a reply's steps, in which something forgotten may be retold."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from conversations.models import Message, Step
from conversations.toolbox import parsed
from runtime.database import batches


class StepText(NamedTuple):
    own: str = ""  # The model wrote it, or its code did.
    foreign: str = ""  # Pages and other servers' results, which retell nothing unless they use its very words.


def replies_with_steps(ids: Collection[int]) -> set[int]:
    """No index holds their steps' words."""
    replies = Step.objects.values_list("reply", flat=True).distinct()
    return {pk for batch in batches(ids) for pk in replies.filter(reply__in=batch)}


def text_of(reply: Message, with_withheld: bool) -> StepText:
    """What a step quotes is stored as references, and is left to its own source."""
    own, foreign = list[str](), list[str]()
    for step in reply.steps.all() if with_withheld else reply.steps.filter(is_withheld=False):
        own += _values(parsed(step.arguments) or step.arguments)
        (own if step.tool == "run_python" else foreign).append(step.result)
        foreign += step.file_texts
    return StepText("\n".join(own), "\n".join(foreign))


def _values(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _values(each)
    else:
        yield str(value)
