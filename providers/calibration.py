"""Corrects the token estimates for each model, from the usage that it reports."""

from collections.abc import Sequence
from hashlib import sha256
from operator import mul

from django.core.cache import caches

from providers.models import TokenRates
from providers.tokens import MESSAGE_OVERHEAD, RATE_BYTES, Rates, bytes_by_kind, content_parts, text_of
from providers.types import Json, ModelSpec
from runtime.database import writing

# Past these no real tokenizer goes.
LOWEST, HIGHEST = Rates(200, 250, 400, 190), Rates(600, 1200, 1500, 1200)
# In a shorter prompt, what the chat template adds would count for too much.
FEWEST_TOKENS = 400
# Estimates stay a little high. They are left alone within this band, since a change can move a prompt's start.
NEAR_ENOUGH, MARGIN = (0.9, 1.0), 1.04
KEPT_SECONDS = 300


def rates_of(model: ModelSpec) -> Rates:
    def stored() -> list[int]:
        return TokenRates.objects.filter(model=_key(model)).values_list("rates", flat=True).first() or []

    return Rates(*caches["local"].get_or_set(_key(model), stored, KEPT_SECONDS) or ())


def learn(model: ModelSpec, messages: Sequence[Json], tools: str, prompt_tokens: int) -> None:
    """The kinds of text that the prompt held most of take most of the correction, so English says little of Chinese."""
    reported = (prompt_tokens - MESSAGE_OVERHEAD * len(messages)) * RATE_BYTES
    has_images = any(part["type"] != "text" for message in messages for part in content_parts(message))
    if prompt_tokens < FEWEST_TOKENS or has_images:
        return
    rates, sizes = rates_of(model), bytes_by_kind(text_of(messages) + tools)
    costs = list(map(mul, rates, sizes))
    # Some servers report only what they did not have in their cache, and some add long instructions of their own.
    is_believable = 0.7 * sum(map(mul, LOWEST, sizes)) <= reported <= 1.3 * sum(map(mul, HIGHEST, sizes))
    if not (is_believable and any(costs)) or NEAR_ENOUGH[0] <= reported / sum(costs) <= NEAR_ENOUGH[1]:
        return
    step = (MARGIN * reported - sum(costs)) / sum(cost * cost for cost in costs)
    corrected = [
        min(highest, max(lowest, round(rate * (1 + step * cost))))
        for rate, cost, lowest, highest in zip(rates, costs, LOWEST, HIGHEST, strict=True)
    ]
    if corrected != list(rates):
        with writing():
            TokenRates.objects.update_or_create(model=_key(model), defaults={"rates": corrected})
        caches["local"].set(_key(model), corrected, KEPT_SECONDS)


def _key(model: ModelSpec) -> str:
    return sha256(f"{model.endpoint.base_url} {model.remote_name or model.name}".encode()).hexdigest()
