"""The request for each round of a reply: its prompt, then its tool calls and their results, within the budget."""

from contextlib import suppress
from dataclasses import replace

from accounts import quotas
from conversations import signals, toolbox
from conversations.context.steps import left_out
from conversations.context.text import prompt_text
from conversations.context.window import revision_of
from conversations.models import Conversation
from conversations.turn.claim import ReplyClaim
from conversations.turn.prepare import Request, prepare
from providers.completion import Completion
from providers.messages import chat_message, without
from providers.types import Json, ProviderError
from runtime.errors import Refusal
from runtime.threads import in_thread

MOST_ROUNDS = 12
MOST_RESULT_TOKENS = 24_000
FEWEST_RESULT_TOKENS = 150
FRAME_TOKENS = 40
# A prompt that leaves results less than this, and less than a quarter of the room, is made again.
WANTED_TOKENS = 16_000


class Rounds:
    def __init__(self, claim: ReplyClaim, first: Request) -> None:
        self._claim, self._base = claim, first
        self._taken = 0
        self._refused_tokens = self._kept_free = 0
        # The messages of each round, and what each of them costs.
        self._rounds: list[list[tuple[Json, int]]] = []

    @property
    def is_first(self) -> bool:
        return not self._taken

    def next_request(self) -> Request:
        if self.is_first:
            return self._base
        base, is_last = self._base, self._taken + 1 >= MOST_ROUNDS
        self._make_room()
        messages = [message for each in self._rounds for message, _cost in each]
        parameters = without(base.parameters, "tool_choice")
        if is_last:
            # Many servers of chat completions ignore `tool_choice`. The other APIs obey it, and keep their cache.
            is_obeyed = base.model.wire_format != "completions"
            parameters = (
                parameters | {"tool_choice": "none"}
                if is_obeyed
                else without(parameters, "tools", "parallel_tool_calls")
            )
        if is_last and messages:
            note = prompt_text(__file__, "last_round")
            messages[-1] = messages[-1] | {"content": f"{messages[-1]['content']}\n\n{note}"}
        return replace(base, messages=base.messages + messages, parameters=parameters, tokens=base.tokens + self._cost)

    async def avoid(self, error: ProviderError) -> bool:
        """Changes the next request so that the provider may take it, if there is a way."""
        if error.code == "no_tools" and self._base.offers_tools and self.is_first:
            self._base = await prepare(self._claim, self._refused_tokens, with_tools=False)
        elif error.code != "context_length" or self._refused_tokens:
            return False
        elif self.is_first:
            self._refused_tokens = self._base.tokens
            self._base = await prepare(self._claim, self._refused_tokens, with_tools=self._base.offers_tools)
        else:
            self._refused_tokens = self._base.tokens + self._cost
            self._base = replace(self._base, free=self._cost // 2)
        return True

    async def room_for_results(self, asking: Completion) -> int:
        """For each. A round takes half of what is free, so that the model still has the one before it."""
        wanted = min(WANTED_TOKENS, self._base.setting.budget.room // 4)
        if self.is_first and self._base.free < wanted and not self._refused_tokens:
            with suppress(Refusal):  # The question itself fills the prompt.
                self._base = await prepare(self._claim, kept_free=wanted)
                self._kept_free = wanted
        free = (self._base.free - self._count(_asking(asking))) // 2
        return max(FEWEST_RESULT_TOKENS, min(MOST_RESULT_TOKENS, free // len(asking.tool_calls) - FRAME_TOKENS))

    def add(self, asking: Completion, results: list[Json]) -> None:
        self._rounds.append([(each, self._count(each)) for each in (_asking(asking), *results)])
        self._taken += 1

    async def catch_up(self) -> toolbox.Caller | None:
        """Checks the quota. Makes the prompt again if the chat's past has changed, as any forgetting makes it."""
        if (conversation := await in_thread(self._checked)) is None:
            return None
        self._claim = replace(self._claim, conversation=conversation, window=None)
        self._base = await prepare(self._claim, kept_free=self._kept_free)
        return self._base.setting.caller

    def is_current(self) -> bool:
        known = self._base.setting.conversation
        return revision_of.first(known.pk) == known.revision

    def drop_retellings(self) -> None:
        """The model's own words and calls, too, may repeat what has been forgotten since. Call it on a thread."""
        conversation = self._claim.conversation
        if self._rounds and conversation.held_from is not None:
            texts = ["\n".join(_text_of(message) for message, _cost in each) for each in self._rounds]
            answers = signals.rounds_resending.send(Conversation, conversation=conversation, texts=texts)
            retold = {text for _receiver, found in answers for text in found or ()}
            self._rounds = [each for each, text in zip(self._rounds, texts, strict=True) if text not in retold]

    def _checked(self) -> Conversation | None:
        quotas.check_tokens(self._claim.user, self._claim.key)
        if self.is_current():
            return None
        return Conversation.objects.select_related("scope", "assistant", "project").get(pk=self._claim.conversation.pk)

    @property
    def _cost(self) -> int:
        return sum(cost for each in self._rounds for _message, cost in each)

    def _make_room(self) -> None:
        """Older results go first, then older rounds, and last the newest results."""
        while self._cost > self._base.free:
            for each in self._rounds[:-1] or self._rounds:
                if (at := next((at for at, (one, _cost) in enumerate(each) if left_out(one) is not one), 0)) > 0:
                    each[at] = (note := left_out(each[at][0])), self._count(note)
                    break
            else:
                if len(self._rounds) == 1:
                    return
                del self._rounds[0]

    def _count(self, message: Json) -> int:
        rates = self._base.setting.budget.rates
        return rates.count_prompt([message]) + rates.count(message.get("reasoning_content", ""))


def _text_of(message: Json) -> str:
    calls = (toolbox.parsed(call["function"]["arguments"]) or {} for call in message.get("tool_calls", ()))
    arguments = (str(value) for call in calls for value in call.values())
    return "\n".join([message["content"] or "", message.get("reasoning_content", ""), *arguments])


def _asking(completion: Completion) -> Json:
    """Providers refuse a call that is not well formed, even one of their own making."""

    def sound(call: Json) -> Json:
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        arguments = "{}" if toolbox.parsed(arguments) is None else arguments
        return call | {"function": {"name": toolbox.safe_name(name), "arguments": arguments}}

    calls = list(map(sound, completion.tool_calls))
    return chat_message("assistant", completion.text, calls=calls, reasoning=completion.reasoning)
