import asyncio
import time
from dataclasses import replace

import pytest

from providers import chat, discovery, quirks
from providers.types import Endpoint, ModelSpec


@pytest.fixture
def remote(_fake_provider, settings, monkeypatch):
    """A provider that nothing is configured to use."""
    _fake_provider.reset()
    settings.OPENAI_BASE_URL = settings.OPENAI_API_KEY = settings.LONGTHREAD_MODEL = ""
    settings.LONGTHREAD_UTILITY_MODEL = ""
    settings.LONGTHREAD_CONTEXT_TOKENS = None
    settings.LONGTHREAD_STARTER_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
    monkeypatch.setattr(chat, "RETRY_SECONDS", (0, 0))
    monkeypatch.setattr(quirks, "learned", {})
    monkeypatch.setattr(discovery, "reported", {})
    return _fake_provider


@pytest.fixture
def model(remote):
    return ModelSpec("fake-model", endpoint=Endpoint(remote.url, "sk-very-secret"))


@pytest.fixture(params=["completions", "responses", "messages"])
def any_model(request, model):
    return replace(model, wire_format=request.param)


@pytest.fixture
def ask(model):
    def ask(messages=({"role": "user", "content": "Hi"},), **params):
        return chat.complete(model, list(messages), params)

    return ask


@pytest.fixture
def soon():
    async def soon(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            await asyncio.sleep(0.01)

    return soon
