import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from accounts import quotas
from accounts.metering import ask_model
from accounts.models import UsageRecord
from conversations.turn import runner
from providers import catalog
from providers.types import ProviderError
from tests.support.clients import eventually
from tests.support.fake_provider import Reply


def test_a_turn_stores_the_question_and_its_reply(alice, provider):
    provider.queue(Reply("Hello there", reasoning="Greet back"))
    answer = alice.post("/api/conversations/chat/turns/", {"content": " Hi\n"}, expect=200)
    assert [answer["message"][name] for name in ("seq_id", "role", "content")] == [1, "user", " Hi\n"]
    reply = answer["reply"]
    assert (reply["seq_id"], reply["status"], reply["parent"]) == (2, "complete", 1)
    assert (reply["content"], reply["reasoning"]) == ("Hello there", "Greet back")
    assert alice.messages("chat") == [answer["message"], reply]
    assert UsageRecord.objects.get(purpose="chat").completion_tokens == reply["usage"]["completion_tokens"] == 7


def test_a_turn_streams_the_sockets_frames_as_events(alice, provider):
    provider.queue(Reply(["a\u2028", "😀", "c"], delay=0.03))
    body = {"content": "Hi", "stream": True}
    response = alice.request(
        "POST", "/api/conversations/chat/turns/", body, 200, headers={"Accept": "text/event-stream"}
    )
    assert response.headers["X-Accel-Buffering"] == "no"
    frames = [json.loads(line[6:]) for line in response.text.splitlines() if line]
    assert [frame["type"] for frame in frames[:3]] == ["message", "message", "delta"]
    text = ""
    for frame in frames[2:-1]:
        assert frame["offset"] == len(text)
        text += frame["text"]
    assert text == frames[-1]["message"]["content"] == "a\u2028😀c"


def test_twenty_sends_at_once_alternate_and_each_reply_sees_the_earlier_ones(site, alice, provider):
    provider.respond = lambda body: f"re:{body['messages'][-1]['content'][-4:]}"
    sockets = [alice.socket(), alice.socket()]
    programs = [alice.with_key(personal=True) for _ in range(10)]
    with ThreadPoolExecutor(10) as threads:
        asked = [threads.submit(each.ask, "chat", f"q-{n:02}") for n, each in enumerate(programs)]
        for n in range(10, 20):
            sockets[n % 2].say("chat", f"q-{n}")
        assert {each.result()["status"] for each in asked} == {"complete"}
    eventually(lambda: [each["status"] for each in alice.messages("chat")] == ["complete"] * 40)
    messages = alice.messages("chat")
    assert [each["seq_id"] for each in messages] == list(range(1, 41))
    assert [each["role"] for each in messages] == ["user", "assistant"] * 20
    assert [each["content"] for each in messages[1::2]] == [f"re:{each['content']}" for each in messages[::2]]
    for turn, request in enumerate(provider.requests):
        seen = [each["content"] for each in request["messages"][1:-1]]
        assert seen == [each["content"] for each in messages[: 2 * turn]]


def test_a_repeated_client_id_stores_nothing_and_calls_no_model(alice, provider):
    first = alice.ask("chat", "Hi", client_id="once")
    assert alice.ask("chat", "Hi", client_id="once") == first
    socket = alice.socket()
    socket.say("chat", "Hi", client_id="once")
    assert socket.until("done")["message"] == first
    assert len(provider.requests) == 1
    assert len(alice.messages("chat")) == 2


def test_a_repeat_joins_the_reply_that_is_still_running(alice, provider):
    provider.queue(Reply("one two three", hold=(go_on := threading.Event()), hold_after=1))
    first, second = alice.socket(), alice.socket()
    first.say("chat", "Hi", client_id="once")
    first.until("delta")
    second.say("chat", "Hi", client_id="once")
    second.settle()
    go_on.set()
    second.until("done")
    assert second.text_of(2) == "one two three"
    assert len(provider.requests) == 1


def test_a_provider_failure_is_a_failed_reply_that_says_what_to_do(alice, provider):
    provider.queue(Reply(status=401, error="Incorrect API key"))
    reply = alice.ask("chat", "Hi")
    assert (reply["status"], reply["error"]["code"]) == ("failed", "auth")
    assert "administrator" in reply["error"]["message"]
    assert UsageRecord.objects.get(purpose="chat").error == "auth"
    alice.ask("chat", "Again")
    assert [each["role"] for each in provider.requests[-1]["messages"]] == ["system", "user"]


def test_a_stream_that_just_stops_is_interrupted_and_keeps_its_text(alice, provider):
    provider.queue(Reply("half an", finish_reason=None, usage=None))
    reply = alice.ask("chat", "Hi")
    assert (reply["status"], reply["content"]) == ("interrupted", "half an")
    assert reply["usage"]["prompt_tokens"] > 0


def test_a_prompt_that_the_provider_finds_too_long_is_halved_and_tried_once_more(alice, provider):
    for n in range(6):
        alice.ask("chat", f"Question {n} " + "word " * 100)
    too_long = Reply(status=400, error="This model's maximum context length is 500 tokens")
    provider.queue(too_long, Reply("Fits"), too_long, too_long)
    assert alice.ask("chat", "Last")["content"] == "Fits"
    refused, accepted = (json.dumps(each["messages"]) for each in provider.requests[-2:])
    assert len(accepted) < 0.6 * len(refused)
    assert alice.ask("chat", "More")["error"]["code"] == "context_length"
    assert len(provider.requests) == 10


def test_a_message_too_large_or_too_long_is_refused_and_leaves_nothing(alice, provider, settings):
    settings.LONGTHREAD_CONTEXT_TOKENS = 4096
    for content, code in (("中" * 400_000, "too_large"), ("word " * 5000, "too_long"), (" \n", "invalid")):
        response = alice.request("POST", "/api/conversations/chat/turns/", {"content": content})
        assert (response.status_code, response.json()["error"]["code"]) == (400 if code == "invalid" else 413, code)
    socket = alice.socket()
    socket.say("chat", "x" * 1_100_000, client_id="draft")
    assert socket.receive().items() >= {"type": "error", "code": "too_large", "client_id": "draft"}.items()
    assert alice.get("/api/conversations/")["results"] == provider.requests == []


def test_a_turn_makes_the_same_queries_at_10_and_at_1000_messages(site, alice, queries):
    counts = []
    for chat, size in (("short", 10), ("long", 1000)):
        history = [{"role": ("user", "assistant")[n % 2], "content": f"Line {n}"} for n in range(size)]
        alice.post(f"/api/conversations/{chat}/messages/", history)
        alice.ask(chat, "Warm up")
        site.settle()
        with queries() as made:
            alice.ask(chat, f"Zebra{size}")
        counts.append(sum("conversation" in sql.split("WHERE")[0] for sql in made))
    assert counts[0] > 0
    assert abs(counts[1] - counts[0]) <= 2  # Recall has nothing to look for where the window is the whole chat.


def test_a_question_that_stored_instructions_leave_no_room_for_is_refused_before_it_is_stored(alice, settings):
    settings.LONGTHREAD_CONTEXT_TOKENS = 4096
    alice.store("chat", "rule " * 2000, role="system")
    alice.post("/api/conversations/chat/turns/", {"content": "word " * 700}, 413)
    assert len(alice.messages("chat")) == 1


def test_a_source_that_fails_is_named_in_words_and_the_reply_goes_on(alice, monkeypatch):
    monkeypatch.setattr("memory.source.RecallSource.gather", lambda self, question: 1 / 0)
    reply = alice.ask("chat", "Where did I park?")
    assert (reply["status"], reply["failed_sources"]) == ("complete", ["recall"])
    (warning,) = alice.get("/api/conversations/chat/messages/2/prompt/")["warnings"]
    assert warning.startswith("Memory could not be read")


def test_turns_that_wait_for_a_slow_source_hold_up_no_other_turn(site, alice, outsider, unlimited, monkeypatch):
    release = threading.Event()
    slow = "knowledge.source.DocumentSource"
    monkeypatch.setattr(f"{slow}.deadline", lambda self, question: 60 if question.text == "Slow" else None)
    monkeypatch.setattr(f"{slow}.gather", lambda self, question: release.wait(60) and [])
    socket = outsider.socket()
    try:
        for number in range(12):
            socket.send("send", conversation=f"slow{number}", content="Slow")
        eventually(lambda: len(runner.running) == 12)
        reply = alice.ask("chat", "Where did I park?")
        assert (reply["status"], reply["failed_sources"], len(runner.running) >= 12) == ("complete", [], True)
    finally:
        release.set()


def test_a_late_source_is_left_out(alice, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr("memory.source.RecallSource.deadline", lambda self, question: 0.05)
    monkeypatch.setattr("memory.source.RecallSource.gather", lambda self, question: release.wait(60) and [])
    reply = alice.ask("chat", "Where did I park?")
    release.set()
    assert (reply["status"], reply["failed_sources"]) == ("complete", ["recall"])


def test_a_reply_ends_at_the_limit_in_bytes(alice, provider, monkeypatch):
    monkeypatch.setattr("conversations.limits.MESSAGE_BYTES", 100)
    provider.queue(Reply("床前明月光 " * 12, delay=0.03))
    reply = alice.ask("chat", "Go")
    assert (reply["finish_reason"], len(reply["content"]) < 72) == ("length", True)


def test_a_background_call_that_fails_half_way_still_counts_against_the_quota(alice, provider):
    provider.queue(Reply("Half of it", error="Overloaded"))
    with pytest.raises(ProviderError):
        ask_model(alice.user, "summary", catalog.chat_model(), [{"role": "user", "content": "Sum up"}])
    assert quotas.tokens_today(alice.user) > 0
