"""Anthropic's own SDK against /v1/messages."""

import json
import threading

import anthropic
import pytest
from anthropic.types import Message, ModelInfo, RawMessageStreamEvent
from pydantic import TypeAdapter

from accounts.models import UsageRecord
from conversations.models import Conversation
from providers.formats.anthropic import image_block
from tests.gateway.talk import MODEL, WEATHER, connect, history, image_url, texts
from tests.support.clients import eventually
from tests.support.fake_provider import Reply

pytestmark = pytest.mark.once
TOOL = {"name": "weather", "input_schema": WEATHER["parameters"]}
CALL = {"name": "weather", "arguments": {"city": "Oslo"}}
EVENT = TypeAdapter(RawMessageStreamEvent)
REMINDER = {"type": "text", "text": "<system-reminder>\nThe branch is main.\n</system-reminder>"}


def ask(client, messages, streams=False, **options):
    """The message, once it and its events have passed the SDK's own types."""
    asked = {"model": MODEL, "max_tokens": 2000, "messages": messages, **options}
    if not streams:
        return Message.model_validate(client.messages.create(**asked).to_dict())
    with client.messages.stream(**asked) as stream:
        for event in stream:
            if event.type.startswith(("message_", "content_block_")):
                EVENT.validate_python(event.to_dict(warnings=False))
        return stream.get_final_message()


def after(step, *content):
    result = {"type": "tool_result", "tool_use_id": step.content[-1].id, "content": list(content) or "-3"}
    return [*history("Oslo?"), {"role": "assistant", "content": step.content}, {"role": "user", "content": [result]}]


@pytest.mark.parametrize("streams", [False, True])
def test_a_message_is_answered_metered_and_not_stored(claude, provider, streams):
    usage = {"prompt_tokens": 11, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 4}}
    provider.queue(Reply("你好 there", reasoning="Hm", usage=usage, finish_reason="length"))
    message = ask(claude(), history("Hi"), streams, system="Be brief.", stop_sequences=["END"])
    assert ([block.text for block in message.content], message.stop_reason) == (["你好 there"], "max_tokens")
    assert (message.usage.input_tokens, message.usage.cache_read_input_tokens, message.usage.output_tokens) == (7, 4, 7)
    sent = provider.requests[0]
    assert sent["messages"] == [{"role": "system", "content": "Be brief."}, *history("Hi")]
    assert (sent["max_tokens"], sent["stop"]) == (2000, ["END"])
    assert UsageRecord.objects.get().prompt_tokens == 11 and not Conversation.objects.exists()


@pytest.mark.parametrize("remember", [False, True])
@pytest.mark.parametrize("wire_format", ["completions", "responses", "messages"])
def test_a_round_of_tools_brings_its_thinking_back_to_any_provider(claude, provider, wire_format, remember):
    client = claude(personal=True, remember=remember)
    asked = {"model": connect(provider, wire_format), "tools": [TOOL], "thinking": {"type": "adaptive"}}
    provider.queue(Reply("Looking.", reasoning="Cold?", signature="sealed", tool_calls=[CALL]), "It is cold")
    step = ask(client, history("Oslo?"), True, **asked)
    assert (step.content[0].thinking, step.content[1].text) == ("Cold?", "Looking.")
    assert (step.content[-1].input, step.stop_reason) == ({"city": "Oslo"}, "tool_use")
    assert ask(client, after(step), **asked).content[0].text == "It is cold"
    sent = json.dumps(provider.requests[1])
    assert "-3" in sent and ("Cold?" if wire_format == "completions" else "sealed") in sent
    assert Conversation.objects.count() == remember


def test_thinking_that_is_not_shown_still_returns_with_its_call(claude, provider):
    client = claude()
    provider.queue(Reply(reasoning="Cold?", tool_calls=[CALL]))
    step = ask(client, history("Oslo?"), tools=[TOOL], tool_choice={"type": "any"})
    assert [block.type for block in step.content] == ["redacted_thinking", "tool_use"]
    ask(client, after(step), tools=[TOOL], thinking={"type": "enabled", "budget_tokens": 1024})
    first, second = provider.requests
    assert first["tool_choice"] == "required" and first["tools"] == [{"type": "function", "function": WEATHER}]
    assert (second["messages"][1]["reasoning_content"], second["reasoning_effort"]) == ("Cold?", "low")


def test_images_reach_the_model_from_the_user_and_from_a_tool(claude, provider):
    client, model, red = claude(), connect(provider, "completions"), image_url("red")
    provider.queue(Reply(tool_calls=[CALL]))
    step = ask(client, history([image_block(red), {"type": "text", "text": "Where?"}]), model=model, tools=[TOOL])
    ask(client, after(step, image_block(red)), model=model, tools=[TOOL])
    for sent in provider.requests:
        assert sent["messages"][-1]["content"][-1] == {"type": "image_url", "image_url": {"url": red}}
    assert [each["role"] for each in sent["messages"]] == ["user", "assistant", "tool", "user"]
    ask(claude(remember=True), after(step, image_block(red)), tools=[TOOL])
    assert "cannot see" in provider.requests[-1]["messages"][-1]["content"]


def test_each_user_id_has_a_memory_of_its_own(claude, provider, site):
    client = claude()
    for user, conversation, text in [
        ("ann", "a", "My ferret is Zanzibar"),
        ("ann", "b", "My ferret?"),
        ("bo", "c", "My ferret?"),
    ]:
        ask(client, history(text), metadata={"user_id": user}, extra_headers={"X-Conversation-Id": conversation})
        site.settle()
    assert ["Zanzibar" in str(sent) for sent in provider.requests[1:]] == [True, False]


@pytest.mark.parametrize("remember", [False, True])
def test_what_claude_code_adds_reaches_the_model_but_is_not_remembered_as_the_users(claude, alice, provider, remember):
    messages = [*history([REMINDER, {"type": "text", "text": "Fix it"}]), {"role": "system", "content": "In /src."}]
    answer = claude(personal=True, remember=remember).beta.messages.with_raw_response.create(
        model=MODEL,
        max_tokens=128_000,
        system=[{"type": "text", "text": text} for text in ("x-anthropic-billing-header: 1", "You are an agent.")],
        messages=messages,
        tools=[TOOL, TOOL | {"name": "later", "defer_loading": True}],
        metadata={"user_id": json.dumps({"device_id": "d" * 64, "account_uuid": "", "session_id": "s" * 64})},
        thinking={"type": "adaptive", "display": "omitted"},
        context_management={"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        output_config={"effort": "medium"},
    )
    (sent,) = provider.requests
    assert all(words in str(sent["messages"]) for words in ("branch is main", "Fix it", "In /src."))
    assert sent["messages"][0]["content"].startswith("You are an agent.") and sent["max_tokens"] < 32_000
    assert (len(sent["tools"]), sent["reasoning_effort"]) == (1, "medium")
    if remember:
        assert texts(alice.messages(answer.headers["X-Conversation-Id"]))[0] == "Fix it"
    else:
        assert sent["messages"][0]["content"] == "You are an agent."


def test_what_a_subagent_asks_is_not_remembered(claude):
    for mark in ({"x-claude-code-agent-id": "a1"}, {"x-claude-code-request-class": "compaction"}):
        ask(claude(personal=True, remember=True), history("Count the files"), extra_headers=mark)
    assert not Conversation.objects.exists()


def test_a_tools_image_and_a_reminder_do_not_cost_the_model_its_thinking(claude, provider):
    client, model = claude(), connect(provider, "messages")
    provider.queue(Reply(reasoning="Cold?", signature="sealed", tool_calls=[CALL]))
    step = ask(client, history("Oslo?"), model=model, tools=[TOOL])
    for messages in (after(step, image_block(image_url("red"))), [*after(step), *history([REMINDER])]):
        ask(client, messages, model=model, tools=[TOOL])
        assert "sealed" in str(provider.requests[-1])
    assert "branch is main" in str(provider.requests[-1])


def test_a_tools_image_does_not_cost_a_remembered_turn_its_recall(claude, provider, site):
    client, model = claude(personal=True, remember=True), connect(provider, "completions")
    ask(client, history("My hotel in Oslo is the Zanzibar"), model=model)
    site.settle()
    provider.queue(Reply(tool_calls=[CALL]))
    step = ask(client, history("Oslo?"), model=model, tools=[TOOL])
    ask(client, after(step, image_block(image_url("red"))), model=model, tools=[TOOL])
    asking, shown = (sent["messages"] for sent in provider.requests[1:])
    assert "Zanzibar" in str(asking) and shown[: len(asking)] == asking
    assert [part["type"] for part in shown[-1]["content"]] == ["image_url"]


@pytest.mark.parametrize("remember", [False, True])
def test_claude_is_sent_a_strict_tool_and_its_stop_sequence_comes_back(claude, provider, remember):
    provider.queue(Reply("Cold", stop_sequence="END"))
    asked = {"model": connect(provider, "messages"), "tools": [TOOL | {"strict": True}], "stop_sequences": ["END"]}
    message = ask(claude(personal=True, remember=remember), history("Oslo?"), True, **asked)
    assert (message.stop_reason, message.stop_sequence) == ("stop_sequence", "END")
    assert provider.requests[0]["tools"][0]["strict"]


def test_a_deferred_tool_is_offered_once_a_result_names_it(claude, provider):
    client, tools = claude(), [TOOL, TOOL | {"name": "later", "defer_loading": True}]
    provider.queue(Reply(tool_calls=[CALL]))
    step = ask(client, history("Oslo?"), tools=tools)
    ask(client, after(step, {"type": "tool_reference", "tool_name": "later"}), tools=tools)
    assert [len(sent["tools"]) for sent in provider.requests] == [1, 2]


def test_tokens_are_counted_and_models_listed_without_asking_a_model(claude, provider):
    client = claude()
    counts = [
        client.messages.count_tokens(model=MODEL, messages=history(text), tools=tools).input_tokens
        for text, tools in [("Hi", []), ("Hi", [TOOL]), ("word " * 1000, [])]
    ]
    assert 0 < counts[0] < counts[1] < 1000 < counts[2] < 1500 and not provider.requests
    assert next(ModelInfo.model_validate(each.to_dict()).id for each in client.models.list()) == MODEL


def test_failures_come_in_anthropics_shape(claude, provider):
    client = claude()
    too_long = {"error": {"message": "Too many tokens", "code": "context_length_exceeded"}}
    provider.queue(Reply(status=400, error=too_long), Reply("half a", cut=True))
    with pytest.raises(anthropic.BadRequestError, match="prompt is too long"):
        ask(client, history("Hi"), True)
    with pytest.raises(anthropic.APIStatusError, match="api_error"):
        ask(client, history("Hi"), True)
    with pytest.raises(anthropic.AuthenticationError) as refused:
        ask(client.with_options(api_key="lt-wrong"), history("Hi"))
    assert (refused.value.body["type"], refused.value.body["error"]["type"]) == ("error", "authentication_error")
    with pytest.raises(anthropic.NotFoundError, match="not_found_error"):
        ask(client, history("Hi"), model="claude-unknown")
    for cause, odd in {
        "web_search": {"tools": [{"type": "web_search_20250305", "name": "web_search"}]},
        "mcp_servers": {"mcp_servers": [{"url": "https://a.example"}]},
        "source.type: url": {"messages": history([{"type": "document", "source": {"type": "url"}}])},
        r"content\[0\].text": {"messages": history([{"type": "text"}])},
        "budget_tokens": {"thinking": {"type": "enabled"}},
    }.items():
        with pytest.raises(anthropic.BadRequestError, match=cause):
            ask(client, history("Hi"), extra_body=odd)
    assert len(provider.requests) == 2


def test_a_quiet_stream_is_kept_alive_and_hanging_up_ends_the_call(alice, provider, monkeypatch):
    monkeypatch.setattr("gateway.replies.QUIET_SECONDS", 0.05)
    provider.queue(Reply("one two", hold=threading.Event(), hold_after=1))
    asked = {"messages": history("Hi"), "stream": True}
    with alice.with_key().request("POST", "/v1/messages", asked, stream=True) as answer:
        lines = answer.iter_lines(1)
        assert any(b"one" in line for line in lines) and b"event: ping" in lines
    eventually(lambda: provider.aborted_streams == 1 and UsageRecord.objects.exists())
