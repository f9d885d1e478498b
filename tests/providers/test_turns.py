"""What a turn of a chat asks of each kind of provider."""

from dataclasses import replace
from itertools import pairwise

import pytest

from accounts.models import UsageRecord
from providers import catalog, discovery
from providers.models import ChatModel, Provider
from providers.presets import PRESETS
from tests.gateway.talk import image_url
from tests.support.fake_formats import marked_prefixes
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


def test_a_thinking_level_that_the_model_refuses_is_named_on_every_reply(alice, provider):
    refusal = Reply(status=400, error="Unsupported value: 'reasoning_effort' does not support 'high'")
    provider.respond = lambda body: refusal if body.get("reasoning_effort") == "high" else "Fine"
    alice.post("/api/conversations/", {"id": "chat"})
    for effort, left_out in (("high", ["reasoning_effort"]), ("high", ["reasoning_effort"]), ("low", []), (None, [])):
        alice.patch("/api/conversations/chat/", {"reasoning_effort": effort})
        assert alice.ask("chat", "Hello")["left_out"] == left_out
    assert "thinking level" in alice.get("/api/conversations/chat/messages/2/prompt/")["warnings"][0]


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


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"),
        (404, "No endpoints found that support image input"),
    ],
)
def test_a_model_that_cannot_see_is_found_out_once_and_its_chat_goes_on(alice, provider, status, words):
    def show(text, expect):
        parts = [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": image_url("red")}}]
        body = {"conversation": "chat", "messages": [{"role": "user", "content": parts}]}
        return alice.post("/v1/chat/completions", body, expect)

    discovery.reported.clear()  # Its server has not said, so it is assumed to see.
    provider.respond = lambda body: Reply(status=status, error=words) if "image_url" in str(body) else "I see nothing"
    show("Look", 200)
    assert alice.ask("chat", "Never mind")["status"] == "complete" and len(provider.requests) == 3
    assert [each["left_out"] for each in alice.messages("chat")] == [[], ["images"]] * 2
    assert "images" in show("Look again", 400)["error"]["message"]


@pytest.mark.parametrize(("wire_format", "name"), [("messages", "claude-sonnet-5"), ("responses", "gpt-6-sol")])
def test_a_file_is_cached_from_the_turn_that_brings_it(alice, provider, settings, wire_format, name):
    settings.LONGTHREAD_MODEL, settings.LONGTHREAD_MODEL_API = name, wire_format
    settings.LONGTHREAD_CONTEXT_TOKENS = 100_000
    alice.post("/api/conversations/", {"id": "chat"})
    for turn in range(5):
        if turn in (0, 3):
            text = "".join(f"Clause {number} of part {turn} binds the tenant.\n" for number in range(300))
            alice.post("/api/conversations/chat/documents/", files={"file": (f"lease{turn}.txt", text.encode())})
        alice.ask("chat", f"What does clause {turn} say?")
    marks = [marked_prefixes(body) for body in provider.requests]
    assert "Clause 299 of part 0" in str(marks[0]) and "Clause 299 of part 3" in str(marks[3])
    assert all(max(before, key=len) in now and len(now) <= 4 for before, now in pairwise(marks))
