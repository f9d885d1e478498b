import asyncio
import json
import threading
from contextlib import aclosing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from providers import chat
from providers.sse import EventParser
from providers.types import Endpoint, Finished, ModelSpec, Reasoning, Text
from tests.support.fake_provider import Reply

pytestmark = pytest.mark.once
HI = [{"role": "user", "content": "Hi"}]
DONE = b"data: [DONE]\n\n"


def event(value):
    return f"data: {json.dumps(value, ensure_ascii=False)}\n\n".encode()


def delta(reason=None, **fields):
    return event({"choices": [{"delta": fields, "finish_reason": reason}], "usage": None})


def test_a_reply_comes_with_its_reasoning_and_usage(remote, ask):
    usage = {"prompt_tokens": 90, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 64}}
    remote.queue(Reply("你好 a\u2028b", reasoning="Let me see", usage=usage))
    reply = ask()
    assert (reply.text, reply.reasoning, reply.finished) == ("你好 a\u2028b", "Let me see", Finished("stop", 90, 5, 64))


def test_usage_is_estimated_when_the_provider_gives_none(remote, ask):
    remote.queue(Reply("床前明月光", usage=None))
    assert ask().finished == Finished("stop", 5, 5)


@pytest.mark.parametrize(
    "writes",
    [
        [event({"choices": [], "id": ""}), delta(content="ok"), delta("stop"), event({"choices": [{}]}), DONE],
        [b": OPENROUTER PROCESSING\n\n", b"\n", delta("stop", content="ok")],
        [delta("stop", content="ok").replace(b"\n", b"\r\n").replace(b"data: ", b"event: message\r\ndata:"), DONE],
        [delta(content="o")[:-1], delta("stop", content="k")[:-2]],
        [b'data: {"choices": [{"finish_reason": "stop",\ndata: "delta": {"content": "ok"}}]\ndata: }\n\n'],
        [b'{"choices": [{"message": {"content": "ok"},\n "finish_reason": "stop"}]}'],
        [delta(content=[{"type": "thinking", "thinking": [{"text": "hm"}]}, {"text": "ok"}]), delta("stop")],
    ],
    ids=["azure", "comments", "crlf", "no-blank-lines", "several-lines", "not-streamed", "typed-parts"],
)
def test_each_way_of_framing_gives_the_same_reply(remote, ask, writes):
    remote.queue(Reply(raw=writes))
    reply = ask()
    assert (reply.text, reply.finished.reason) == ("ok", "stop")


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(), max_size=5), st.integers(1, 30))
def test_events_survive_being_cut_at_any_byte(texts, size):
    body, parser = b"".join(event({"text": text}) for text in texts), EventParser()
    payloads = [payload for at in range(0, len(body), size) for payload in parser.feed(body[at : at + size])]
    assert [json.loads(payload)["text"] for payload in payloads + parser.finish()] == texts


def test_half_a_character_does_not_end_the_reply(remote, ask):
    remote.queue(Reply(raw=[b'data: {"choices": [{"delta": {"content": "a\\ud83d\xe4"}}]}\n\n', delta("stop")]))
    assert ask().text == "a?\ufffd"


@pytest.mark.parametrize(
    "reply",
    [
        Reply("half", cut=True),
        Reply("half", finish_reason=None),
        Reply(raw=[delta(content="half"), b'data: {"choices": [{"delta": {"content": "x"}']),
    ],
)
def test_a_stream_that_just_stops_keeps_its_text_and_is_not_complete(remote, ask, reply):
    remote.queue(reply)
    completion = ask()
    assert (completion.text, completion.finished.reason, len(remote.requests)) == ("half", None, 1)


def test_tool_calls_are_put_together(remote, ask):
    remote.queue(Reply(tool_calls=[{"name": "find", "arguments": {"q": "李白"}}, {"name": "now"}]))
    assert [(call["id"], *call["function"].values()) for call in ask().tool_calls] == [
        ("call_0", "find", '{"q": "李白"}'),
        ("call_1", "now", "{}"),
    ]


def test_tool_calls_without_index_or_id_stay_apart_and_keep_their_signature(remote, ask):
    signature = {"google": {"thought_signature": "abc"}}
    call = {"id": "", "function": {"name": "find", "arguments": "{}"}, "extra_content": signature}
    remote.queue(Reply(raw=[delta(tool_calls=[call, call]), delta("stop")]))
    reply = ask()
    assert len({call["id"] for call in reply.tool_calls}) == 2
    assert (reply.tool_calls[0]["extra_content"], reply.finished.reason) == (signature, "tool_calls")


def test_a_tool_call_that_was_cut_short_is_not_offered(remote, ask):
    remote.queue(Reply(tool_calls=[{"name": "find", "arguments": '{"q": "'}], finish_reason="length"))
    assert ask().tool_calls == []


@pytest.mark.parametrize("how", ["close", "cancel"])
def test_stopping_ends_the_providers_call(remote, model, soon, how):
    remote.queue(Reply("one two", hold=threading.Event(), hold_after=1))

    async def scenario():
        events = chat.stream(model, HI)
        assert await anext(events) == Text("one ")
        if how == "close":
            await events.aclose()
        else:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(events), 0.01)
        await soon(lambda: remote.aborted_streams == 1)

    asyncio.run(scenario())


def test_a_slow_reader_is_not_taken_for_a_silent_model(remote, model, settings):
    settings.LONGTHREAD_NEXT_TOKEN_SECONDS = 0.5
    remote.queue(Reply("one two", delay=0.01))

    async def scenario():
        async with aclosing(chat.stream(model, HI)) as events:
            await anext(events)
            await asyncio.sleep(0.6)
            return [event async for event in events]

    assert asyncio.run(scenario())[-1].reason == "stop"


def test_one_connection_serves_reply_after_reply(remote, ask):
    for _ in range(3):
        ask()
    assert len(remote.connections) == 1


def test_streams_do_not_queue_for_a_connection(remote, model, soon):
    release = threading.Event()
    remote.respond = lambda body: Reply("ok", hold=release)

    async def scenario():
        replies = asyncio.gather(*(chat.collect(model, HI) for _ in range(120)))
        await soon(lambda: remote.open_streams == 120)
        release.set()
        return {reply.text for reply in await replies}

    assert asyncio.run(scenario()) == {"ok"}


def test_the_environments_keys_never_go_to_a_provider_without_one(remote, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-ambient")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "sk-admin")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: ambient")
    asyncio.run(chat.collect(ModelSpec("fake-model", endpoint=Endpoint(remote.url)), HI))
    assert remote.authorizations == ["Bearer none"]


def test_chunks_that_arrive_together_make_one_event_of_each_kind(remote, model):
    together = [delta(reasoning="h"), delta(reasoning="m"), *(delta(content=letter) for letter in "okay")]
    remote.queue(Reply(raw=[b"".join([*together, delta("stop"), DONE])]))

    async def events():
        return [each async for each in chat.stream(model, HI)]

    assert asyncio.run(events())[:-1] == [Reasoning("hm"), Text("okay")]


@pytest.mark.parametrize("count", ["11", -1, 2**40, 1.5, [1]])
def test_usage_that_is_no_count_is_estimated(remote, ask, count):
    names = ("prompt_tokens", "completion_tokens", "prompt_tokens_details", "prompt_cache_hit_tokens")
    remote.queue(Reply("床前明月光", usage=dict.fromkeys(names, count)))
    assert ask().finished == Finished("stop", 5, 5)
