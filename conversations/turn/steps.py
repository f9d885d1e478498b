"""Takes a round's tool calls: stores them, waits for any approval, and runs them side by side."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import orjson
from django.db.models import Max

from conversations import events, toolbox
from conversations.actions import replies, steps
from conversations.actions.locks import changing_if_there
from conversations.context.assembly import Context
from conversations.context.coverage import grown
from conversations.context.steps import result_message
from conversations.context.text import head_of, storable
from conversations.models import Message, Step, StepStatus
from conversations.toolbox import Caller, Numbering, Result, Tool, ToolError
from conversations.turn import finish
from conversations.turn.claim import ReplyClaim
from conversations.turn.finish import ModelCall
from providers.types import Json
from runtime import bus
from runtime.errors import Refusal
from runtime.rest import refusal_for
from runtime.threads import in_thread

APPROVAL_SECONDS = 600
# In case the news of an answer is lost between processes.
LOOK_SECONDS = 1
MOST_CALLS = 16
LONGEST_ARGUMENTS = 100_000
NOTE_TOKENS = 60

MORE = "(The result goes on for {} more characters. Repeat this very call for the next page: it is not run again.)"
REPEATED = "This very call was asked for earlier in this reply, and was not made again. See how that one ended."

_waiting: dict[int, asyncio.Event] = {}


@dataclass
class ToolCall:
    id: str
    step: Step
    tool: Tool | None = None  # None if it is not to run.
    arguments: Json | None = None
    rest: str = ""  # Of an earlier call's result, which is this one's.
    head_start: asyncio.Task[tuple[Result, StepStatus]] | None = None


class Steps:
    """Those of one run of a reply."""

    def __init__(self, claim: ReplyClaim) -> None:
        self._claim = claim
        self._number, self._round = len(claim.shown["steps"]), 0
        # A reply that is continued has made these before.
        allowed = (each for each in claim.shown["steps"] if each["status"] != StepStatus.DENIED)
        self._made = {_key(each["tool"], each["arguments"]) for each in allowed}
        self._unread: dict[bytes, str] = {}
        self._sources: list[Json] = []
        self._numbering = Numbering()
        self._kept: Json = {}
        self._proposal: Json | None = None
        self._quoting: list[tuple[Json, Step]] = []  # The messages for the model that hold memories or documents.
        self._endings: list[asyncio.Task[None]] = []  # They are stored while the model reads their results.

    async def take(self, call: ModelCall, calls: list[ToolCall], room: int, sources: Sequence[Json]) -> list[Json]:
        """Returns a message for each of the call's tool calls."""
        self._number_from(call.request.context, sources)
        caller = replace(call.request.setting.caller, reply=self._claim.reply, room=room, kept=self._kept)
        caller = replace(caller, numbering=self._numbering, sources=[*sources, *self._sources])
        for each in calls:
            if each.tool and each.tool.only_reads:
                each.head_start = asyncio.create_task(_run(each, caller))
        try:
            call.is_recorded = True
            if not await asyncio.shield(in_thread(self._begin, call, calls, caller)):
                raise asyncio.CancelledError
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self._take(each, replace(caller, step_id=each.step.pk))) for each in calls]
        finally:
            for task in filter(None, (each.head_start for each in calls)):
                task.cancel()
        told = [result_message(each.id, each.step, task.result()) for each, task in zip(calls, tasks, strict=True)]
        self._quoting += [(message, each.step) for message, each in zip(told, calls, strict=True) if each.step.quoted]
        return told

    async def wait_until_stored(self) -> None:
        await asyncio.shield(asyncio.gather(*self._endings))
        self._endings.clear()

    def quote_again(self, caller: Caller) -> None:
        """Without whatever has been forgotten since. Call it on a thread."""
        for message, step in self._quoting:
            message.update(result_message(message["tool_call_id"], step, toolbox.result_of(caller, step)))

    def add_to(self, reply: Message, context: Context) -> None:
        if self._sources:
            given = {(each["kind"], each["id"]): each for each in reply.sources or ()}
            for each in self._sources:
                given.setdefault((each["kind"], each["id"]), each)
            reply.sources = list(given.values())
            coverage = grown(context.seen["coverage"], context.files, reply.sources)
            reply.seen = (reply.seen or context.seen) | {"coverage": coverage}
        if self._proposal:
            reply.seen = (reply.seen or {}) | {"proposal": self._proposal}

    def _number_from(self, context: Context, sources: Sequence[Json]) -> None:
        numbering = self._numbering
        numbering.first_of_file = {file.id: file.numbers.start for file in context.files if file.numbers}
        numbering.given |= {each["id"]: each["number"] for each in sources if "number" in each}
        numbering.last = max([numbering.last, *numbering.given.values(), *(f.numbers.stop - 1 for f in context.files)])

    def calls_in(self, call: ModelCall) -> list[ToolCall]:
        """Checks each. Call it on a thread."""
        reply, tools = self._claim.reply, {tool.name: tool for tool in call.request.setting.tools}
        if self._number and not self._round:
            self._round = reply.steps.aggregate(last=Max("round", default=0))["last"]
        self._round += 1
        return [self._checked(each, at, tools) for at, each in enumerate(call.completion.tool_calls)]

    def _begin(self, call: ModelCall, calls: list[ToolCall], caller: Caller) -> bool:
        """False if the reply has ended or been deleted, or another process has taken it for dead."""
        reply = self._claim.reply
        with changing_if_there(self._claim.conversation) as conversation:
            finish.record(self._claim, call)
            if not (conversation and replies.owns(reply)):
                return False
            for each in calls:
                if each.tool and each.tool.needs_approval(replace(caller, conversation=conversation)):
                    each.step.status = StepStatus.WAITING
            steps.begin(conversation, reply, [each.step for each in calls[: MOST_CALLS + 1]])
        return True

    def _checked(self, asked: Json, position: int, tools: dict[str, Tool]) -> ToolCall:
        name, written = storable(asked["function"]["name"]), storable(asked["function"]["arguments"].strip()) or "{}"
        self._number += position <= MOST_CALLS
        step = Step(conversation_id=self._claim.conversation.pk, reply_id=self._claim.reply.pk, number=self._number)
        step.round, step.tool, step.arguments = self._round, name[:200], written[:LONGEST_ARGUMENTS]
        call, step.status = ToolCall(asked["id"], step), StepStatus.RUNNING
        try:
            if position >= MOST_CALLS:
                raise ToolError(f"Make at most {MOST_CALLS} calls at once.")
            if (tool := tools.get(name)) is None:
                raise ToolError(f"There is no such tool. There are: {', '.join(tools)}.")
            if len(written) > LONGEST_ARGUMENTS or (arguments := toolbox.parsed(written)) is None:
                raise ToolError(f"The arguments must be one JSON object of at most {LONGEST_ARGUMENTS} characters.")
            call.arguments, key = tool.checked(arguments), _key(name, arguments)
            step.is_foreign, call.rest = tool.is_foreign, self._unread.pop(key, "")
            if tool.has_effect and key in self._made and not call.rest:
                raise ToolError(REPEATED)
            call.tool = None if call.rest else tool
            self._made.add(key)
        except ToolError as error:
            step.status, step.result = StepStatus.FAILED, str(error)
        return call

    async def _take(self, call: ToolCall, caller: Caller) -> str:
        step = call.step
        if step.status == StepStatus.WAITING:
            await self._wait_for_answer(step)
        if step.status != StepStatus.RUNNING:
            return step.result
        result, step.status = await (call.head_start or _run(call, caller))
        text = storable(result.text)
        step.result = (
            text if caller.count(text) <= caller.room else head_of(text, caller.room - NOTE_TOKENS, caller.count)
        )
        if rest := text[len(step.result) :]:
            self._unread[_key(step.tool, toolbox.parsed(step.arguments))] = rest
            step.result += f"\n{MORE.format(len(rest))}"
        step.quoted, step.file_names, step.file_texts = result.quoted, [*result.files], [*result.files.values()]
        self._proposal = result.proposal or self._proposal
        self._sources += [each for each in (*result.quoted, *result.sources) if "name_only" not in each]
        text = await in_thread(toolbox.result_of, caller, step) if step.quoted else step.result
        self._endings.append(asyncio.create_task(in_thread(self._end, step, text)))
        return text

    def _end(self, step: Step, text: str) -> None:
        with changing_if_there(self._claim.conversation) as conversation:
            if conversation and replies.owns(self._claim.reply):
                steps.end(conversation, self._claim.reply, step, text)

    async def _wait_for_answer(self, step: Step) -> None:
        lapses_at = time.monotonic() + APPROVAL_SECONDS
        answered = _waiting[step.pk] = asyncio.Event()
        try:
            while step.status == StepStatus.WAITING:
                with suppress(TimeoutError):
                    await asyncio.wait_for(answered.wait(), min(LOOK_SECONDS, lapses_at - time.monotonic()))
                if time.monotonic() >= lapses_at:
                    await in_thread(steps.lapse, self._claim.conversation, self._claim.reply.seq_id, step.pk)
                step.status, step.result = await in_thread(_state_of, step.pk)
        finally:
            del _waiting[step.pk]


async def _run(call: ToolCall, caller: Caller) -> tuple[Result, StepStatus]:
    """No failure of a tool fails the reply."""
    try:
        result = await call.tool.run(caller, call.arguments or {}) if call.tool else Result(call.rest)
    except (ToolError, Refusal) as error:
        return Result(str(error)), StepStatus.FAILED
    except Exception as error:
        return Result(refusal_for(error).message), StepStatus.FAILED
    return result, StepStatus.DONE


def _key(name: str, arguments: object) -> bytes:
    return orjson.dumps([name, arguments], option=orjson.OPT_SORT_KEYS)


def _state_of(step_id: int) -> tuple[str, str]:
    return Step.objects.filter(pk=step_id).values_list("status", "result").first() or (StepStatus.DENIED, "")


def _wake(event: bus.Event) -> None:
    if answered := _waiting.get(event["step"]):
        answered.set()


bus.listen(events.ANSWER, _wake)
