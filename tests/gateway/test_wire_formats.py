"""Clients of either OpenAI API, over a model that speaks something else."""

import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from accounts.models import UsageRecord
from tests.gateway.talk import WEATHER, connect, history
from tests.support.fake_provider import Reply

pytestmark = pytest.mark.once
TOOLS = [{"type": "function", "function": WEATHER}]
CALL = {"name": "weather", "arguments": {"city": "Oslo"}}


@pytest.mark.parametrize("wire_format", ["responses", "messages"])
def test_the_relay_translates_a_round_of_tools_and_meters_it(sdk, provider, wire_format):
    create, model = sdk().chat.completions.create, connect(provider, wire_format)
    provider.queue(Reply(reasoning="Cold?", signature="sealed", tool_calls=[CALL]), "It is cold")
    step = ChatCompletion.model_validate(create(model=model, messages=history("Oslo?"), tools=TOOLS).to_dict())
    said = step.choices[0].message
    result = {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": "-3"}
    stream = create(model=model, messages=[*history("Oslo?"), said, result], tools=TOOLS, stream=True)
    chunks = [ChatCompletionChunk.model_validate(chunk.to_dict()).choices[0] for chunk in stream]
    assert ("".join(each.delta.content or "" for each in chunks), chunks[-1].finish_reason) == ("It is cold", "stop")
    assert provider.paths == [f"/v1/{wire_format}"] * 2 and "sealed" in str(provider.requests[1])
    assert list(UsageRecord.objects.values_list("prompt_tokens", "completion_tokens")) == [(11, 7)] * 2


def test_a_translated_relay_fails_with_a_status_or_else_an_event(sdk, provider):
    client, model = sdk(), connect(provider, "messages")
    provider.queue(Reply(status=429, headers={"Retry-After": "60"}), Reply("half a", cut=True))
    with pytest.raises(openai.RateLimitError) as refused:
        client.chat.completions.create(model=model, messages=history("hi"), stream=True)
    assert refused.value.response.headers["Retry-After"] == "60"
    with pytest.raises(openai.APIError, match="broke off"):
        list(client.chat.completions.create(model=model, messages=history("hi"), stream=True))
    for odd in ({"n": 2}, {"tools": [7]}, {"response_format": "json"}, {"reasoning_effort": [1]}, {"tool_calls": 1}):
        client.caller.post("/v1/chat/completions", {"model": model, "messages": history("hi"), **odd}, 400)
    assert len(provider.requests) == 2


@pytest.mark.parametrize("streams", [False, True])
def test_a_signature_survives_responses_that_are_not_stored(sdk, provider, streams):
    client, signed = sdk(), {"google": {"thought_signature": "abc"}}
    provider.queue(Reply(tool_calls=[CALL | {"extra_content": signed}]))
    asked = {"model": "fake-model", "store": False, "tools": [{"type": "function", **WEATHER}]}
    answer = client.responses.create(**asked, input="Oslo?", stream=streams)
    output = [each.item for each in answer if each.type == "response.output_item.done"] if streams else answer.output
    result = {"type": "function_call_output", "call_id": output[-1].call_id, "output": "-3"}
    client.responses.create(**asked, input=[*history("Oslo?"), *output, result])
    assert provider.requests[1]["messages"][1]["tool_calls"][0]["extra_content"] == signed
