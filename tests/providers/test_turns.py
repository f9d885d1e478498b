"""What a turn of a chat asks of each kind of provider."""

from dataclasses import replace

import pytest

from accounts.models import UsageRecord
from providers import catalog
from providers.models import ChatModel, Provider
from providers.presets import PRESETS
from tests.support.fake_provider import Reply

pytestmark = pytest.mark.once


def test_the_effort_is_the_conversations_or_else_the_assistants_or_else_the_models_own(alice, provider):
    assistant = alice.post("/api/assistants/", {"name": "Careful", "reasoning_effort": "high"})
    assert alice.post("/api/conversations/", {"id": "chat"})["reasoning_effort"] is None
    for changes in ({}, {"assistant": assistant["id"]}, {"reasoning_effort": "none"}, {"reasoning_effort": None}):
        assert alice.patch("/api/conversations/chat/", changes).items() >= changes.items()
        alice.ask("chat", "Hello")
    assert [body.get("reasoning_effort") for body in provider.requests] == [None, "high", "none", "high"]
    alice.patch("/api/conversations/chat/", {"reasoning_effort": "extreme"}, 400)


def test_each_conversation_keeps_its_own_cache_key(alice, provider, monkeypatch):
    monkeypatch.setattr(catalog, "preset_for", lambda *_: replace(PRESETS["openai"], wire_format="completions"))
    for chat in ("one", "one", "two"):
        alice.ask(chat, "Hello")
    first, second, other = (body["prompt_cache_key"] for body in provider.requests)
    assert first == second != other


def test_a_token_that_is_written_to_the_cache_costs_a_quarter_more(alice, provider):
    stored = Provider.objects.create(name="Near", base_url=provider.url)
    ChatModel.objects.create(provider=stored, name="priced", input_price=1e6, cached_price=0)
    details = {"cached_tokens": 20, "cache_write_tokens": 40}
    provider.queue(Reply("Hi", usage={"prompt_tokens": 100, "completion_tokens": 1, "prompt_tokens_details": details}))
    alice.ask("chat", "Hello", settings={"model": "priced"})
    assert UsageRecord.objects.get(purpose="chat").cost == 90
