"""Context sizes and prices from the data that is installed with genai-prices. Its updater is never started."""

from contextlib import suppress
from typing import Any

from django.utils import timezone

from providers.presets import preset_for
from providers.types import Listing

# Where the same models are listed, for a size that the provider's own entry lacks. Prices there are another's.
LISTED_ELSEWHERE = {"qwen": ("openrouter", "qwen/"), "qwen-intl": ("openrouter", "qwen/"), "zai": ("zhipuai", "")}
PRICES = {"input_price": "input_mtok", "output_price": "output_mtok", "cached_price": "cache_read_mtok"}


def look_up(base_url: str, name: str) -> Listing:
    if not base_url.startswith("https://"):  # It knows only hosted providers, and holds 9 MB once it is imported.
        return Listing()
    own, name = Listing(), name.removeprefix("models/")
    if model := _model(name, url=base_url):
        prices = model.get_prices(timezone.now())
        priced: dict[str, Any] = {ours: _base(getattr(prices, theirs, None)) for ours, theirs in PRICES.items()}
        own = Listing(model.context_window, **priced)
    provider, prefix = LISTED_ELSEWHERE.get(preset_for(base_url).id, ("", ""))
    twin = provider and _model(prefix + name, provider)
    return own.over(Listing(twin.context_window)) if twin else own


def _model(name: str, provider: str | None = None, url: str | None = None) -> Any:
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        return get_snapshot().find_provider_model(name, None, provider, url)[1]
    return None


def _base(price: Any) -> float | None:
    """Of a price that rises with the prompt's length, the first."""
    return None if price is None else float(getattr(price, "base", price))
