import asyncio
from dataclasses import replace

import pytest

from providers import chat
from providers.presets import PRESETS
from providers.relay import relay
from providers.request_body import alternate
from providers.tokens import estimate_tokens
from providers.types import ProviderError
from tests.support.fake_provider import Reply

pytestmark = pytest.mark.once


def said(*pairs):
    return [{"role": role, "content": content} for role, content in pairs]


def test_there_is_one_leading_system_message_and_roles_alternate():
    messages = said(("system", "A"), ("user", "1"), ("assistant", ""), ("system", "B"), ("user", "2"))
    assert alternate(messages) == said(("system", "A\n\nB"), ("user", "1\n\n2"))


def test_merging_keeps_images_and_speakers():
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    merged = alternate([{"role": "user", "name": "李 白", "content": "看"}, {"role": "user", "content": [image]}])
    assert merged == said(("user", [{"type": "text", "text": "李 白: 看"}, image]))


def test_each_tool_result_stays_its_own_message():
    messages = [{"role": "assistant", "content": None, "tool_calls": [{}]}, *said(("tool", ""), ("tool", "b"))]
    assert alternate(messages) == messages


def test_a_models_own_fields_shape_the_request(remote, model):
    extra = {"enable_thinking": False, "max_completion_tokens": 50}
    model = replace(model, remote_name="real", token_limit_field="max_completion_tokens", extra_body=extra)
    chat.complete(model, said(("user", "Hi")), {"max_tokens": 900, "temperature": None})
    assert remote.requests == [
        {"model": "real", "messages": said(("user", "Hi")), "stream": True, "stream_options": {"include_usage": True}}
        | extra
    ]


@pytest.mark.parametrize(
    ("offends", "error", "calls"),
    [
        (lambda body: "max_tokens" in body, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.", 3),
        (lambda body: "stream_options" in body, 'Unknown name "stream_options"', 3),
        (lambda body: body["messages"][0]["role"] == "system", "System role not supported", 3),
        (lambda body: body["messages"][1]["role"] != "user", "Conversation roles must alternate", 3),
        (lambda body: "reasoning_content" in body["messages"][1], "'reasoning_content' is unsupported", 3),
        (lambda body: "temperature" in body, "Temperature should be in [0.0, 2.0)", 4),
        (lambda body: body["max_tokens"] > 8192, "Range of max_tokens should be [1, 8192]", 3),
        (lambda body: body["max_tokens"] > 8192, "max_tokens参数非法：限制数值范围[1,8192]", 3),
        (lambda body: body["max_tokens"] > 4096, "API 调用参数有误，请检查文档。", 4),
    ],
)
def test_a_request_is_adapted_to_what_the_model_refuses(remote, ask, offends, error, calls):
    remote.respond = lambda body: Reply(status=400, error=error) if offends(body) else "ok"
    messages = said(("system", "Be brief"), ("assistant", "Welcome"), ("user", "Hi"))
    messages[1]["reasoning_content"] = "hm"
    assert [ask(messages, max_tokens=9000, temperature=2).text for _ in range(2)] == ["ok", "ok"]
    assert len(remote.requests) == calls
    assert "Be brief" in remote.requests[-1]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("text", "least", "most"),
    [("", 0, 0), ("the quick brown fox jumps over the lazy dog", 9, 12), ("床前明月光", 5, 6), ("3141592653", 10, 10)],
)
def test_token_estimates_follow_the_kind_of_text(text, least, most):
    assert least <= estimate_tokens(text) <= most


@pytest.mark.parametrize(("status", "error"), [(400, "Could not process image"), (500, "Failed to load image")])
def test_an_image_that_is_refused_is_told_of_in_words(remote, ask, status, error):
    remote.queue(Reply(status=status, error=error), Reply("I cannot see it"))
    parts = [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    assert ask([{"role": "user", "content": parts}]).text == "I cannot see it"
    assert remote.requests[1]["messages"][0]["content"] == "Look\n[an image that you cannot see]"


@pytest.mark.parametrize(("asked", "sent"), [(5000, 100), (20, 20), (-1, 100)])
def test_a_caller_can_only_lower_the_models_longest_reply(remote, model, asked, sent):
    model, messages = replace(model, extra_body={"max_tokens": 100}), said(("user", "Hi"))

    async def relayed():
        async with relay(model, {"messages": messages, "max_tokens": asked}):
            pass

    chat.complete(model, messages, {"max_tokens": asked})
    asyncio.run(relayed())
    assert [request["max_tokens"] for request in remote.requests] == [sent, sent]


@pytest.mark.parametrize(("preset", "field"), [("ollama", "max_tokens"), ("azure", "max_completion_tokens")])
def test_a_relayed_limit_gets_the_name_that_the_provider_reads(remote, model, preset, field):
    model = replace(model, preset=PRESETS[preset], token_limit_field=PRESETS[preset].token_limit_field)

    async def relayed():
        async with relay(model, {"messages": said(("user", "Hi")), "max_completion_tokens": 20}):
            pass

    asyncio.run(relayed())
    assert {name: value for name, value in remote.requests[0].items() if "max" in name} == {field: 20}


@pytest.mark.parametrize(
    ("context", "words", "least", "most"),
    [(4096, 1, 3900, 4096), (4096, 2400, 1024, 1024), (10**6, 2400, 32_000, 32_000)],
)
def test_every_call_has_a_limit_which_is_what_the_prompt_leaves(remote, any_model, context, words, least, most):
    chat.complete(replace(any_model, context_tokens=context, max_output_tokens=1024), said(("user", "word " * words)))
    assert least <= (remote.requests[0].get("max_tokens") or remote.requests[0]["max_output_tokens"]) <= most


def test_a_limit_that_the_credit_does_not_cover_is_lowered_for_that_call(remote, ask):
    words = (
        "This request requires more credits, or fewer max_tokens. You requested up to 8000, but can only afford 1454"
    )
    remote.queue(Reply(status=402, error=words))
    for _ in range(2):
        ask(max_tokens=8000)
    assert [request["max_tokens"] for request in remote.requests] == [8000, 1454, 8000]


@pytest.mark.parametrize(
    ("preset", "effort", "fields"),
    [
        ("gemini", "low", {"reasoning_effort": "low"}),
        ("ollama", "none", {"reasoning_effort": "none"}),
        ("openrouter", "high", {"reasoning": {"effort": "high"}}),
        ("deepseek", "none", {"thinking": {"type": "disabled"}}),
        ("zai", "medium", {"thinking": {"type": "enabled"}, "reasoning_effort": "high"}),
        ("moonshot", "none", {"thinking": {"type": "disabled"}}),
        ("moonshot-intl", "low", {"reasoning_effort": "low"}),
        ("qwen", "none", {"enable_thinking": False}),
        ("siliconflow", "low", {"enable_thinking": True, "thinking_budget": 2048}),
        ("llamacpp", "none", {"chat_template_kwargs": {"enable_thinking": False}}),
        ("vllm", None, {}),
    ],
)
def test_the_effort_goes_in_each_providers_own_field(remote, model, preset, effort, fields):
    chat.complete(replace(model, preset=PRESETS[preset]), said(("user", "Hi")), {"reasoning_effort": effort})
    always = ("model", "messages", "max_tokens", "stream", "stream_options")
    assert {name: value for name, value in remote.requests[0].items() if name not in always} == fields


@pytest.mark.parametrize(
    ("refused", "sent"),
    [({"none"}, ["none", "low", "low"]), ({"none", "low"}, ["none", "low", None, None])],
    ids=["always-thinks", "never-thinks"],
)
def test_an_effort_that_is_refused_gives_way_to_the_nearest_for_good(remote, ask, refused, sent):
    no = Reply(status=400, error='That thinking is not supported for this model. Use "budget_tokens" instead.')
    remote.respond = lambda body: no if body.get("reasoning_effort") in refused else "ok"
    for _ in range(2):
        ask(reasoning_effort="none")
    assert [request.get("reasoning_effort") for request in remote.requests] == sent


def test_a_remedy_that_did_not_help_is_not_kept(remote, ask):
    remote.queue(*[Reply(status=400, error="You said: stream_options")] * 2)
    with pytest.raises(ProviderError):
        ask()
    ask()
    assert ["stream_options" in request for request in remote.requests] == [True, False, True]


def test_a_model_that_takes_tools_only_without_reasoning_gets_them_so(remote, ask):
    no = Reply(status=400, error="Function tools with reasoning_effort are not supported for gpt-5.6-luna")
    remote.respond = lambda body: no if "tools" in body and body.get("reasoning_effort") != "none" else "ok"
    ask(tools=[{"type": "function", "function": {"name": "now"}}])
    ask(reasoning_effort="high")
    assert [request.get("reasoning_effort") for request in remote.requests] == [None, "none", "high"]
