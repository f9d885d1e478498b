"""What a provider says about its models, on /models and on the routes that Ollama and llama.cpp have of their own.

All of it blocks on the network.
"""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from providers import model_data
from providers.errors import failure
from providers.presets import ANTHROPIC, GEMINI, LLAMA_CPP, OLLAMA, VLLM, preset_for
from providers.transport import fetch_json
from providers.types import Endpoint, Json, Listing, ProviderError
from runtime.loops import run_blocking

SECONDS = 15
LOADING_SECONDS = 120
# vLLM; OpenRouter, Kimi and Together; Groq; Mistral; Anthropic; llama.cpp, whose n_ctx_train is not the size that it
# runs with.
CONTEXT_FIELDS = (
    "max_model_len",
    "context_length",
    "context_window",
    "max_context_length",
    "max_input_tokens",
    "n_ctx",
)
OPENROUTER_PRICES = {"input_price": "prompt", "output_price": "completion", "cached_price": "input_cache_read"}

reported: dict[Endpoint, dict[str, Listing]] = {}  # For the environment's provider, which has no row to keep it in.


def list_models(endpoint: Endpoint) -> dict[str, Listing]:
    """Raises ProviderError."""
    preset = preset_for(endpoint.base_url)
    body = _get(endpoint, "/models?limit=1000" if preset is ANTHROPIC else "/models")
    entries = body.get("data", False) if isinstance(body, dict) else body
    if not isinstance(entries, list | None):  # Ollama gives null until a model is pulled.
        raise failure("bad_response")
    named = [entry for entry in entries or () if isinstance(entry, dict) and isinstance(entry.get("id"), str)]
    named.sort(key=lambda entry: entry["id"].lower())
    return {entry["id"].removeprefix("models/" if preset is GEMINI else ""): _listing(entry) for entry in named}


def listed(listings: dict[str, Listing], name: str) -> Listing | None:
    return listings.get(name) or listings.get(f"{name}:latest") or listings.get(name.removeprefix("models/"))


def describe(endpoint: Endpoint, name: str, listings: dict[str, Listing]) -> Listing:
    """All that can be found out about a model: from its server, else from the package of model data."""
    listing = listed(listings, name) or Listing(server=next((each.server for each in listings.values()), ""))
    preset = preset_for(endpoint.base_url, listing.server)
    root = replace(endpoint, base_url=endpoint.base_url.removesuffix("/v1"))
    with suppress(ProviderError, AttributeError, LookupError, TypeError):  # It may be another server at that port.
        if listing.server == LLAMA_CPP.id:
            return _from_llama_cpp(root, name).over(listing)
        # Ollama does not say who it is, but its names have tags.
        if preset is OLLAMA or (not preset.needs_key and listings and all(":" in each for each in listings)):
            return _from_ollama(root, name)
    return listing.over(model_data.look_up(endpoint.base_url, name))


def _listing(entry: Json) -> Listing:
    facts = dict(entry)
    for section in ("meta", "architecture"):
        if isinstance(entry.get(section), dict):
            facts |= entry[section]
    inputs, parameters = facts.get("input_modalities"), facts.get("supported_parameters")
    return Listing(
        next(filter(None, (_size(facts.get(name)) for name in CONTEXT_FIELDS)), None),
        _has(
            inputs,
            "image",
            _flag(facts, "supports_image_in", "capabilities.image_input.supported", "capabilities.vision"),
        ),
        _has(parameters, "tools", _flag(facts, "capabilities.function_calling")),
        _has(parameters, "reasoning", _flag(facts, "supports_reasoning", "capabilities.thinking.supported")),
        **{name: _price(facts.get("pricing"), field) for name, field in OPENROUTER_PRICES.items()},
        server=facts["owned_by"] if facts.get("owned_by") in (LLAMA_CPP.id, VLLM.id) else "",
    )


def _from_llama_cpp(root: Endpoint, name: str) -> Listing:
    props = _get(root, f"/props?{urlencode({'model': name})}")
    return Listing(
        _size(props["default_generation_settings"].get("n_ctx")),
        _flag(props, "modalities.vision"),
        _flag(props, "chat_template_caps.supports_tools"),
        bool(re.search("think|reason", props["chat_template"])) if props.get("chat_template") else None,
    )


def _from_ollama(root: Endpoint, name: str) -> Listing:
    shown = _get(root, "/api/show", {"model": name})
    abilities = [_has(shown.get("capabilities"), each) for each in ("vision", "tools", "thinking")]
    size = None
    if shown.get("remote_host"):  # One of its cloud's, which runs at its full size.
        size = next((size for key, size in shown["model_info"].items() if key.endswith(".context_length")), None)
    else:
        with suppress(ProviderError):
            # The window depends on the server's settings and memory, and shows only once the model is loaded.
            if (size := _ollama_window(root, name)) is None:
                _get(root, "/api/generate", {"model": name}, LOADING_SECONDS)
                size = _ollama_window(root, name)
    return Listing(_size(size), *abilities, server=OLLAMA.id)  # type: ignore[arg-type, misc]


def _ollama_window(root: Endpoint, name: str) -> int | None:
    loaded = {each["name"]: each.get("context_length") for each in _get(root, "/api/ps")["models"] or ()}
    return loaded.get(name) or loaded.get(f"{name}:latest")


def _get(endpoint: Endpoint, path: str, body: Json | None = None, seconds: float = SECONDS) -> Any:
    return run_blocking(fetch_json(endpoint, path, body, seconds))


def _size(value: object) -> int | None:
    return value if type(value) is int and 0 < value < 2**31 else None


def _has(names: object, name: str, otherwise: bool | None = None) -> bool | None:
    return name in names if isinstance(names, list) else otherwise


def _flag(facts: Json, *paths: str) -> bool | None:
    for path in paths:
        value: Any = facts
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if isinstance(value, bool):
            return value
    return None


def _price(prices: Any, field: str) -> float | None:
    """It is given for one token, and is -1 where it varies."""
    with suppress(LookupError, TypeError, ValueError):
        if 0 <= (price := float(prices[field])) < 1:
            return round(price * 1e6, 6)
    return None
