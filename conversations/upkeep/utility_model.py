"""Asking the utility model about some of a conversation's messages."""

from collections.abc import Sequence
from operator import truediv

from accounts.metering import ask_model
from conversations.actions import summaries
from conversations.context.budget import Budget, model_of
from conversations.context.text import one_line, prompt_text, section, shorten
from conversations.context.window import Entry
from conversations.models import Conversation
from providers import catalog, freshness
from providers.tokens import Rates, estimate_tokens
from providers.types import ModelSpec

# Past this, even large models lose track of the middle.
MOST_TRANSCRIPT_TOKENS = 48_000
INSTRUCTION_TOKENS = 400
LIMITS = {"title": {"max_tokens": 100}}
_TITLE = {"properties": {"title": {"type": "string"}}, "required": ["title"]}
SCHEMAS = {"title": {"type": "object", **_TITLE, "additionalProperties": False}}


def utility_model(conversation: Conversation) -> ModelSpec:
    return catalog.utility_model(model_of(conversation))


def room_for(model: ModelSpec, other_tokens: int = 0) -> int:
    """For a transcript, in tokens as `estimate_tokens` counts them."""
    budget = Budget.of(model)
    room = int(budget.room / max(1, *map(truediv, budget.rates, Rates())))
    return min(MOST_TRANSCRIPT_TOKENS, max(room // 3, room - INSTRUCTION_TOKENS - other_tokens))


def transcript(entries: Sequence[Entry], tokens: int) -> str:
    """One numbered line a message. Only the longest are cut, and only as far as the room demands."""
    texts = [one_line(entry.content) for entry in entries]
    costs, most = sorted(map(estimate_tokens, texts)), tokens
    tokens -= 10 * len(texts)
    for done, cost in enumerate(costs):
        if cost > (most := tokens // (len(costs) - done)):
            break
        tokens -= cost
    lines = (
        f"[{entry.seq_id}] {one_line(entry.name) or entry.role}: {shorten(text, most)}"
        for entry, text in zip(entries, texts, strict=True)
        if text
    )
    return section("transcript", "\n".join(lines))


def ask(conversation: Conversation, model: ModelSpec, purpose: str, material: str, **blanks: int) -> str:
    """Raises Refusal over quota, ProviderError and Outdated."""
    instructions = prompt_text(__file__, purpose).format_map(blanks)
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": material}]
    with freshness.only_while(lambda: summaries.is_unchanged(conversation)):
        return ask_model(conversation.account, purpose, model, messages, LIMITS.get(purpose), SCHEMAS.get(purpose))
