import pytest

from providers import discovery, model_data
from providers.presets import OTHER, PRESETS, preset_for
from providers.types import Listing

pytestmark = pytest.mark.once


def described(model, name):
    return discovery.describe(model.endpoint, name, discovery.list_models(model.endpoint))


@pytest.mark.parametrize(
    ("entry", "listing"),
    [
        (
            {
                "context_length": 9000,
                "architecture": {"input_modalities": ["text", "image"]},
                "supported_parameters": ["tools"],
                "pricing": {"prompt": "0.000003", "completion": "-1", "input_cache_read": "0.0000003"},
            },
            Listing(9000, True, True, False, input_price=3, cached_price=0.3),
        ),
        (
            {
                "max_input_tokens": 9000,
                "capabilities": {each: {"supported": True} for each in ("image_input", "thinking")},
            },
            Listing(9000, accepts_images=True, can_reason=True),
        ),
        ({"context_length": 9000, "supports_image_in": False}, Listing(9000, accepts_images=False)),
        ({"context_length": "many", "capabilities": [], "pricing": 3, "owned_by": {}}, Listing()),
    ],
    ids=["openrouter", "anthropic", "kimi", "odd"],
)
def test_a_list_of_models_gives_sizes_abilities_and_prices(remote, model, entry, listing):
    remote.models = [{"id": "m", **entry}]
    assert described(model, "m") == listing


def test_llama_cpp_is_asked_on_its_own_route(remote, model):
    remote.models = [{"id": "m", "owned_by": "llamacpp", "meta": {"n_ctx_train": 8192}}]
    remote.pages["/props"] = {
        "default_generation_settings": {"n_ctx": 2048},
        "modalities": {"vision": True},
        "chat_template_caps": {"supports_tools": False},
        "chat_template": "{% if enable_thinking %}",
    }
    assert described(model, "m") == Listing(2048, True, False, True, server="llamacpp")


def test_ollamas_window_is_the_one_that_it_loads_the_model_with(remote, model):
    loaded, remote.models = [], [{"id": "m:latest"}]
    remote.pages = {
        "/api/show": {"capabilities": ["completion", "tools"], "model_info": {"llama.context_length": 131072}},
        "/api/generate": lambda body: loaded.append({"name": "m:latest", "context_length": 32768}) or {},
        "/api/ps": lambda body: {"models": loaded},
    }
    assert described(model, "m") == Listing(32768, False, True, False, server="ollama")


@pytest.mark.parametrize(
    ("preset", "name", "has_price"),
    [
        ("anthropic", "claude-haiku-4-5", True),
        ("azure", "gpt-5.5", True),
        ("moonshot-intl", "kimi-k2.6", True),
        ("zai", "glm-4.7", True),
        ("gemini", "models/gemini-2.5-flash", True),
        ("qwen", "qwen3-max", False),
        ("qwen-intl", "qwen-plus", True),
    ],
)
def test_a_hosted_model_is_looked_up_without_the_network(monkeypatch, preset, name, has_price):
    with monkeypatch.context() as patch:
        patch.setattr("socket.socket.connect", lambda *_: pytest.fail("It connected"))
        patch.setattr("socket.getaddrinfo", lambda *_: pytest.fail("It looked up a host"))
        listing = model_data.look_up(PRESETS[preset].base_url, name)
    assert listing.context_tokens >= 200_000
    assert bool(listing.input_price and listing.output_price) is has_price


def test_a_provider_is_known_by_its_host_and_a_server_by_what_it_was_seen_to_be():
    assert all(preset_for(preset.base_url) is preset for preset in PRESETS.values())
    assert preset_for("https://acme.services.ai.azure.com/openai/v1").id == "azure"
    assert preset_for("https://api.openai.com.example.com/v1") is OTHER
    assert preset_for("http://gpu:8000/v1", "ollama").id == "ollama"
