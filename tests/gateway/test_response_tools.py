"""What Codex and current SDKs send to /v1/responses."""

import json

import pytest
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from tests.gateway.talk import MODEL, WEATHER, connect, history, image_url
from tests.support.fake_provider import Reply

pytestmark = pytest.mark.once
EVENT = TypeAdapter(ResponseStreamEvent)
FUNCTION = {"type": "function", "strict": False, **WEATHER}
PATCH = {
    "type": "custom",
    "name": "patch",
    "format": {"type": "grammar", "syntax": "lark", "definition": "start: /.+/"},
}
SKY = {"type": "namespace", "name": "sky", "description": "The sky", "tools": [FUNCTION]}
SEARCH = {"type": "tool_search", "execution": "client", "parameters": {"type": "object"}}


def offered(sent):
    return [tool["function"]["name"] for tool in sent["tools"]]


def test_fields_that_cannot_change_the_answer_are_accepted_and_not_passed_on(sdk, provider):
    harmless = {
        "client_metadata": {"turn_id": "1"},
        "prompt_cache_options": {"mode": "implicit"},
        "top_logprobs": 0,
        "max_tool_calls": 3,
        "reasoning": {"summary": "detailed", "context": "all_turns"},
        "include": ["reasoning.encrypted_content", "web_search_call.results"],
        "tools": [{"type": "web_search", "external_web_access": False}],
        "truncation": "auto",
    }
    caller = sdk().caller
    assert caller.post("/v1/responses", {"input": "Hi", "store": False, **harmless})["tools"] == []
    assert not harmless.keys() & provider.requests[0].keys()
    for odd in ({"top_logprobs": 2}, {"prompt_cache_options": {"prewarm": True}}, {"reasoning": {"mode": "pro"}}):
        assert next(iter(odd)) in caller.post("/v1/responses", {"input": "Hi", **odd}, 400)["error"]["message"]


@pytest.mark.parametrize("store", [False, True])
def test_custom_namespaced_and_searched_tools_go_round_as_they_were_declared(sdk, provider, store):
    create = sdk().responses.create
    asked = {"model": connect(provider, "completions"), "store": store, "tools": [PATCH, SEARCH]}
    calls = {"patch": {"input": '+ "a"\n'}, "sky__weather": {"city": "Oslo"}, "tool_search": {"query": "sea"}}
    provider.queue(Reply(tool_calls=[{"name": name, "arguments": given} for name, given in calls.items()]))
    opening = [{"type": "additional_tools", "role": "developer", "tools": [SKY]}, *history("Go")]
    events = [EVENT.validate_python(event.to_dict()) for event in create(**asked, input=opening, stream=True)]
    patch, weather, search = output = [each.item for each in events if each.type == "response.output_item.done"]
    assert (patch.type, patch.input) == ("custom_tool_call", '+ "a"\n')
    assert (weather.namespace, weather.name, search.arguments) == ("sky", "weather", {"query": "sea"})
    assert output == events[-1].response.output

    seen = [{"type": "input_image", "image_url": image_url("red")}]
    results = [
        {"type": "custom_tool_call_output", "call_id": patch.call_id, "output": "Done"},
        {"type": "function_call_output", "call_id": weather.call_id, "output": seen},
        {"type": "tool_search_output", "call_id": search.call_id, "tools": [SKY | {"name": "sea"}]},
    ]
    create(**asked, input=[*opening, *(item.to_dict() for item in output), *results])
    first, second = provider.requests
    assert offered(first) == ["patch", "tool_search", "sky__weather"] == offered(second)[:-1]
    assert "start: /.+/" in str(first["tools"]) and offered(second)[-1] == "sea__weather"
    step, *_results, shown = second["messages"][-5:]
    assert {call["function"]["name"]: json.loads(call["function"]["arguments"]) for call in step["tool_calls"]} == calls
    assert shown["role"] == "user" and "image_url" in str(shown)


def test_a_choice_of_tools_is_kept(sdk, provider):
    allowed = {"type": "allowed_tools", "mode": "required", "tools": [{"type": "custom", "name": "patch"}]}
    for choice in (allowed, allowed["tools"][0]):
        sdk().responses.create(model=MODEL, input="Go", tools=[FUNCTION, PATCH], tool_choice=choice, store=False)
    first, second = provider.requests
    assert (offered(first), first["tool_choice"]) == (["patch"], "required")
    assert second["tool_choice"] == {"type": "function", "function": {"name": "patch"}}


def test_a_long_history_reaches_the_model_whole_at_every_door(alice, provider, settings):
    settings.LONGTHREAD_HISTORY_TOKENS = 0
    caller, said = alice.with_key(personal=True, remember=True), history(*(f"Line {at}." for at in range(121)))
    for path, field in (("/v1/chat/completions", "messages"), ("/v1/messages", "messages"), ("/v1/responses", "input")):
        caller.post(path, {field: said, "user": path})
        assert all(each["content"] in str(provider.requests[-1]["messages"]) for each in said), path
