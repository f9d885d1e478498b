import asyncio
from dataclasses import replace

import pytest

from providers import chat
from providers.relay import relay
from providers.shaping import alternate
from providers.tokens import estimate_tokens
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
        (lambda body: body["max_tokens"] > 8192, "Range of max_tokens should be [1, 8192]", 4),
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


def test_a_model_that_turns_out_not_to_see_is_told_of_the_image_in_words(remote, ask):
    remote.queue(Reply(status=400, error="This is not a multimodal model"), Reply("I cannot see it"))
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
