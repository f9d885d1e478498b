"""Context sizes and prices from the data that is installed with genai-prices. Its updater is never started."""

from contextlib import suppress
from typing import Any

from django.utils import timezone

from providers.presets import preset_for
from providers.types import Listing

# Where the same models are listed, for what the provider's own entry lacks.
LISTED_ELSEWHERE = {"qwen": ("openrouter", "qwen/"), "qwen-intl": ("openrouter", "qwen/"), "zai": ("zhipuai", "")}
# OpenRouter resells this one at about its own prices. Those in China are set apart, in yuan.
RESOLD = ("qwen-intl",)
PRICES = {"input_price": "input_mtok", "output_price": "output_mtok", "cached_price": "cache_read_mtok"}


def look_up(base_url: str, name: str) -> Listing:
    if not base_url.startswith("https://"):  # It knows only hosted providers, and holds 9 MB once it is imported.
        return Listing()
    preset, name = preset_for(base_url).id, name.removeprefix("models/")
    provider, prefix = LISTED_ELSEWHERE.get(preset, ("", ""))
    twin = _listing(provider and _model(prefix + name, provider))
    return _listing(_model(name, url=base_url)).over(twin if preset in RESOLD else Listing(twin.context_tokens))


def _listing(model: Any) -> Listing:
    if not model:
        return Listing()
    prices = model.get_prices(timezone.now())
    priced: dict[str, Any] = {ours: _base(getattr(prices, theirs, None)) for ours, theirs in PRICES.items()}
    return Listing(model.context_window, **priced)


def _model(name: str, provider: str | None = None, url: str | None = None) -> Any:
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        return get_snapshot().find_provider_model(name, None, provider, url)[1]
    return None


def _base(price: Any) -> float | None:
    """Of a price that rises with the prompt's length, the first."""
    return None if price is None else float(getattr(price, "base", price))
