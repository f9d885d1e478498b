"""The three wire formats. The official SDKs' types judge both what we send and what the scripted provider answers."""

import asyncio
import json
import threading
from dataclasses import replace
from functools import cache
from itertools import pairwise

import anthropic
import openai
import pytest
from anthropic.types import RawMessageStreamEvent
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses import ResponseStreamEvent
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter

from providers import caching, chat
from providers.messages import chat_message, image_part
from providers.presets import PRESETS
from providers.types import Finished, ProviderError
from tests.support.fake_formats import marked_prefixes
from tests.support.fake_provider import Reply

pytestmark = pytest.mark.once
HI = [chat_message("user", "Hi")]
SCHEMA = {"type": "object", "properties": {"q": {"type": "string"}}, "required": ["q"], "additionalProperties": False}
TOOLS = [{"type": "function", "function": {"name": "find", "description": "Finds", "parameters": SCHEMA}}]
CALLS = [{"name": "find", "arguments": {"q": "李白"}}, {"name": "find", "arguments": {"q": "杜甫"}}]
USAGE = {
    "prompt_tokens": 900,
    "completion_tokens": 50,
    "total_tokens": 950,
    "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 200},
    "completion_tokens_details": {"reasoning_tokens": 30},
}
STEP = Reply("Let me look. ", "Two poets", tool_calls=CALLS, signature="sealed", usage=USAGE)
REQUEST_TYPES = {
    "completions": CompletionCreateParamsStreaming,
    "responses": ResponseCreateParamsStreaming,
    "messages": MessageCreateParamsStreaming,
}
adapter = cache(TypeAdapter)


def whole(value):
    """Pydantic checks an iterable only as it is read."""
    if isinstance(value, dict):
        return {name: whole(each) for name, each in value.items()}
    return [whole(each) for each in value] if isinstance(value, list) or hasattr(value, "__next__") else value


def assert_is_of_the_sdks_type(wire_format, body):
    """A field that the type does not have would be left out."""
    assert whole(adapter(REQUEST_TYPES[wire_format]).validate_python(body)) == body


def after_step(remote, model, reply=STEP, start=HI, **params):
    remote.queue(reply)
    step = chat.complete(model, start, {"tools": TOOLS, **params})
    results = [chat_message("tool", "found", call_id=call["id"]) for call in step.tool_calls]
    calls = json.loads(json.dumps(step.tool_calls))  # As they come back from a database or a client.
    return [*start, chat_message("assistant", step.text, calls=calls, reasoning=step.reasoning), *results]


@pytest.mark.parametrize(
    "reply", [STEP, Reply("Half", finish_reason="length"), Reply("No", finish_reason="content_filter")]
)
def test_the_scripted_providers_events_are_those_of_the_official_sdks(remote, reply):
    remote.respond = lambda body: reply
    with openai.OpenAI(base_url=remote.url, api_key="k") as gpt:
        chunks = gpt.chat.completions.create(
            model="m", messages=HI, stream=True, stream_options={"include_usage": True}
        )
        streams = {ChatCompletionChunk: list(chunks)}
        streams[ResponseStreamEvent] = list(gpt.responses.create(model="m", input=HI, stream=True))
    with anthropic.Anthropic(base_url=remote.url.removesuffix("/v1"), api_key="k") as claude:
        streams[RawMessageStreamEvent] = list(claude.messages.create(model="m", max_tokens=9, messages=HI, stream=True))
    for kind, events in streams.items():
        assert len(events) > 2
        for event in events:
            sent = event.to_dict(warnings=False)
            assert adapter(kind).validate_python(sent).to_dict() == sent


def test_a_full_request_is_one_that_the_official_sdk_could_send(remote, any_model):
    model = replace(any_model, remote_name="gpt-5.6-sol")
    images = [image_part("data:image/png;base64,AAAA"), image_part("https://example.com/a.png")]
    start = [
        chat_message("system", "Be brief"),
        *HI,
        chat_message("assistant", "Hello"),
        chat_message("user", "Who?", images),
    ]
    messages = after_step(remote, model, replace(STEP, reasoning=""), start)
    shape = {"type": "json_schema", "json_schema": {"name": "answer", "schema": SCHEMA, "strict": True}}
    choice = {"type": "function", "function": {"name": "find"}}
    params = {"tools": TOOLS, "tool_choice": choice, "parallel_tool_calls": False, "response_format": shape}
    chat.complete(model, messages, params | {"reasoning_effort": "low", "temperature": 0.5, "prompt_cache_key": "k"})
    for body in remote.requests:
        assert_is_of_the_sdks_type(model.wire_format, body)
    sent = json.dumps(remote.requests[1], ensure_ascii=False)
    assert all(each in sent for each in ("Be brief", "Hello", "AAAA", "a.png", "杜甫", "found", "json_schema", '"low"'))
    assert remote.requests[1].get("store") is (False if model.wire_format == "responses" else None)


def test_each_format_gives_the_same_reply(remote, any_model):
    remote.queue(STEP)
    reply = chat.complete(any_model, HI)
    assert (reply.text, reply.reasoning) == ("Let me look. ", "Two poets")
    assert [json.loads(call["function"]["arguments"]) for call in reply.tool_calls] == [{"q": "李白"}, {"q": "杜甫"}]
    assert reply.finished == Finished("tool_calls", 900, 50, cached_tokens=600, reasoning_tokens=30, written_tokens=200)


@pytest.mark.parametrize("reason", ["stop", "length", "content_filter", None])
def test_each_format_ends_for_the_same_reasons(remote, any_model, reason):
    remote.queue(Reply("Some text", finish_reason=reason))
    reply = chat.complete(any_model, HI)
    assert (reply.text, reply.finished.reason) == ("Some text", reason)


def test_an_error_in_any_stream_is_retried_only_before_the_first_token(remote, any_model):
    remote.queue(Reply(error="Overloaded"), Reply("Half", error="Overloaded"))
    with pytest.raises(ProviderError, match="Overloaded") as raised:
        chat.complete(any_model, HI)
    assert (raised.value.code, len(remote.requests)) == ("unavailable", 2)
    assert raised.value.spent.completion_tokens


@pytest.mark.parametrize(("wire_format", "opening_events"), [("messages", 3), ("responses", 2)])
def test_a_model_that_has_said_that_it_is_thinking_may_be_silent(remote, model, settings, wire_format, opening_events):
    settings.LONGTHREAD_FIRST_TOKEN_SECONDS = settings.LONGTHREAD_NEXT_TOKEN_SECONDS = 0.4
    chat.complete(model, HI)
    thought = threading.Event()
    remote.queue(Reply("Done", signature="sealed", hold=thought, hold_after=opening_events))
    threading.Timer(0.6, thought.set).start()
    assert chat.complete(replace(model, wire_format=wire_format), HI).text == "Done"


def test_claudes_thinking_goes_back_with_the_results_and_not_in_later_turns(remote, model):
    model = replace(model, wire_format="messages")
    messages = after_step(remote, model)
    chat.complete(model, messages)
    _question, step, results = remote.requests[1]["messages"]
    assert step["content"][0] == {"type": "thinking", "thinking": "Two poets", "signature": "sealed"}
    assert [block["type"] for block in step["content"]] == ["thinking", "text", "tool_use", "tool_use"]
    assert [block["tool_use_id"] for block in results["content"]] == ["call_0", "call_1"]
    chat.complete(model, [*messages, chat_message("assistant", "Both"), *HI])
    assert "Two poets" not in str(remote.requests[2])


def test_thinking_that_claude_no_longer_accepts_is_left_out(remote, model):
    model = replace(model, wire_format="messages")
    messages = after_step(remote, model)
    remote.queue(Reply(status=400, error="The block is bound to a different conversation"), "ok")
    assert chat.complete(model, messages, {"reasoning_effort": "high"}).text == "ok"
    assert "sealed" not in str(remote.requests[2]) and remote.requests[2]["output_config"] == {"effort": "high"}


def test_gpts_encrypted_reasoning_and_phase_go_back_with_the_results(remote, model):
    model = replace(model, wire_format="responses")
    chat.complete(model, after_step(remote, model))
    _question, reasoning, said, *rest = remote.requests[1]["input"]
    assert (reasoning["encrypted_content"], said["phase"], said["content"]) == ("sealed", "commentary", "Let me look. ")
    assert [item["type"] for item in rest] == ["function_call"] * 2 + ["function_call_output"] * 2


def test_what_one_provider_gave_never_goes_to_another(remote, model):
    messages = after_step(remote, replace(model, wire_format="messages"))
    for other in (model, replace(model, wire_format="responses"), replace(model, preset=PRESETS["gemini"])):
        chat.complete(other, messages)
    assert "sealed" not in str(remote.requests[1:])
    stand_in = {"google": {"thought_signature": "skip_thought_signature_validator"}}
    assert remote.requests[-1]["messages"][1]["tool_calls"][0]["extra_content"] == stand_in


def test_geminis_signature_goes_back_and_its_thinking_is_counted(remote, model):
    model, signed = replace(model, preset=PRESETS["gemini"]), {"google": {"thought_signature": "abc"}}
    messages = after_step(remote, model, Reply(tool_calls=[{"name": "find", "extra_content": signed}]))
    remote.queue(Reply("ok", usage={"prompt_tokens": 20, "completion_tokens": 198, "total_tokens": 623}))
    assert chat.complete(model, messages).finished == Finished("stop", 20, 603, reasoning_tokens=405)
    assert remote.requests[1]["messages"][1]["tool_calls"][0]["extra_content"] == signed


def test_openrouters_reasoning_details_go_back_whole(remote, model):
    detail = {"type": "reasoning.text", "index": 0}
    deltas = [{"reasoning_details": [detail | piece]} for piece in ({"text": "a"}, {"text": "b"}, {"signature": "s"})]
    deltas.append({"tool_calls": [{"id": "1", "function": {"name": "find"}}]})
    chunks = [{"choices": [{"delta": delta, "finish_reason": "tool_calls"}]} for delta in deltas]
    chat.complete(
        model, after_step(remote, model, Reply(raw=[f"data: {json.dumps(each)}\n\n".encode() for each in chunks]))
    )
    assert remote.requests[1]["messages"][1]["reasoning_details"] == [detail | {"text": "ab", "signature": "s"}]


def test_an_older_claude_thinks_on_a_budget(remote, model):
    no = Reply(status=400, error="adaptive thinking is not supported on this model")
    remote.respond = lambda body: no if body["thinking"]["type"] == "adaptive" else "ok"
    for effort in ("low", "high", "none"):
        chat.complete(replace(model, wire_format="messages"), HI, {"reasoning_effort": effort, "max_tokens": 8000})
    assert [body["thinking"].get("budget_tokens") for body in remote.requests] == [None, 2048, 6000, None]
    assert not any("output_config" in body for body in remote.requests[1:])


def test_what_only_chat_completions_can_say_goes_there_or_is_refused(remote, model):
    chat.complete(replace(model, wire_format="responses"), HI, {"stop": ["."]})
    chat.complete(replace(model, wire_format="responses"), HI, {"previous_response_id": "resp_of_the_owner"})
    chat.complete(replace(model, wire_format="responses", extra_body={"truncation": "auto"}), HI, {"n": 1})
    assert remote.paths == ["/v1/chat/completions", "/v1/chat/completions", "/v1/responses"]
    assert remote.requests[2]["truncation"] == "auto"
    with pytest.raises(ProviderError, match="logprobs"):
        chat.complete(replace(model, wire_format="messages"), HI, {"logprobs": True})


@pytest.mark.parametrize(
    "fields",
    [
        {"wire_format": "messages"},
        {"wire_format": "responses", "remote_name": "gpt-6-sol"},
        {"preset": PRESETS["openrouter"], "remote_name": "anthropic/claude-sonnet-5"},
    ],
    ids=["anthropic", "openai", "openrouter"],
)
def test_each_call_marks_a_prefix_that_the_call_before_it_wrote(remote, model, fields):
    model, history, file = replace(model, **fields), [chat_message("system", "Rules")], "contract " * 2000
    for turn in range(6):
        question = file if turn == 0 else f"question {turn}"
        messages = [*history, chat_message("user", f"recall {turn} {question}")]
        for step in range(3 if turn == 4 else 0):
            call = {"name": "find", "id": f"call_{step}"}
            messages = after_step(remote, model, Reply(tool_calls=[call]), messages)
        chat.complete(model, messages)
        history += [chat_message("user", question), chat_message("assistant", f"answer {turn}")]
    marks = [marked_prefixes(body) for body in remote.requests]
    assert all(1 <= len(each) <= 4 for each in marks)
    for before, now in pairwise(marks):
        lasting = [prefix for prefix in before if "recall" not in str(prefix) or "recall 4" in str(now)]
        assert max(lasting, key=len) in now
    assert "question 4" in max(marks[-1], key=len) and "recall" not in str(marks[-1])
    assert ("Rules", file) in marks[-1]


def test_a_cache_key_goes_only_to_a_provider_that_takes_one(model):
    keys = [caching.key_for(replace(model, preset=PRESETS["openai"]), number) for number in (1, 1, 2)]
    assert keys[0] == keys[1] != keys[2]
    assert caching.key_for(replace(model, preset=PRESETS["gemini"]), 1) == {}


def test_stopping_ends_the_call_in_any_format(remote, any_model, soon):
    remote.queue(Reply("one two three four", hold=threading.Event(), hold_after=4))

    async def scenario():
        events = chat.stream(any_model, HI)
        await anext(events)
        await events.aclose()
        await soon(lambda: remote.aborted_streams == 1)

    asyncio.run(scenario())
