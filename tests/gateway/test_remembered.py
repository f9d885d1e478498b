import json
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from conversations.context import window
from conversations.models import Attachment, Conversation, Message
from gateway.history import alignment
from gateway.models import Fingerprint
from providers import discovery, environment
from tests.gateway.talk import MODEL, WEATHER, complete, history, image_url, texts
from tests.support.clients import eventually
from tests.support.fake_provider import Reply

NAMED = {"X-Conversation-Id": "chat"}


@pytest.fixture(params=["named", "recognised"])
def say(request, sdk, provider):
    """Sends a history and returns the current branch, checking that one conversation holds it all."""
    client = sdk(personal=True, remember=request.param == "recognised")

    def send(*said, reply="R"):
        provider.queue(reply)
        _text, conversation = complete(client, history(*said), "chat" if request.param == "named" else None)
        assert Conversation.objects.count() == 1
        return texts(client.caller.messages(conversation))

    return send


def test_a_client_that_resends_its_history_stores_each_message_once(say, provider):
    say("q1", reply="a1\n")
    say("q1", "a1", "q2", reply="a2")
    assert say("q1", "<think>hm</think>a1", "q2", "a2", "q3") == ["q1", "a1\n", "q2", "a2", "q3", "R"]
    assert Message.objects.count() == 6
    assert texts(provider.requests[-1]["messages"]) == ["q1", "a1\n", "q2", "a2", "q3"]


def test_a_client_that_sends_its_last_turn_gains_the_earlier_ones(say, provider):
    say("q1", reply="a1")
    say("q1", "a1", "q2", reply="a2")
    say("q2", "a2", "q3")
    assert texts(provider.requests[-1]["messages"]) == ["q1", "a1", "q2", "a2", "q3"]


def test_regenerating_editing_and_going_back_make_branches(say, provider):
    say("q1", reply="a1")
    say("q1", "a1", "q2", reply="first")
    assert say("q1", "a1", "q2", reply="second") == ["q1", "a1", "q2", "second"]
    assert say("q1", "a1", "edited", reply="third") == ["q1", "a1", "edited", "third"]
    assert texts(provider.requests[-1]["messages"]) == ["q1", "a1", "edited"]
    assert say("q1", "a1", "q2", "first", "q3") == ["q1", "a1", "q2", "first", "q3", "R"]
    assert Message.objects.count() == 9


@pytest.mark.parametrize("changed", range(4))
def test_a_message_that_is_changed_in_place_reaches_the_model_changed(say, provider, changed):
    say("q1", reply="a1")
    say("q1", "a1", "q2", reply="a2")
    said = ["q1", "a1", "q2", "a2", "q3"]
    said[changed] = "changed"
    assert say(*said) == [*said, "R"]
    assert texts(provider.requests[-1]["messages"]) == said


def test_an_early_edit_of_a_long_conversation_is_found(say):
    long = [f"m{number}" for number in range(61)]
    say(*long)
    assert Message.objects.filter(backlog=True).count() == 60
    assert say("m0", "m1", "edited") == ["m0", "m1", "edited", "R"]
    assert Message.objects.count() == 64


@pytest.mark.parametrize(
    "sent", [("m196", "m197", "m198"), ("m196", "m197", "edited"), ("m196", "m197", "m198", "changed", "next")]
)
def test_a_fork_in_the_last_turns_reads_only_the_end_of_a_long_conversation(say, monkeypatch, sent):
    long = [f"m{number}" for number in range(199)]
    say(*long)
    read, align = [], alignment.align
    monkeypatch.setattr(alignment, "align", lambda nodes, *rest: read.append(len(nodes)) or align(nodes, *rest))
    assert say(*sent, reply="again")[-len(sent) - 2 :] == ["m195", *sent, "again"]
    assert read == [32]


def test_an_early_edit_is_not_taken_for_one_of_a_late_turn_that_repeats_the_opening(say):
    say("hi", "Hello", *(f"m{number}" for number in range(60)), "hi", "Hello", "more")
    assert say("hi", "Hello", "edited") == ["hi", "Hello", "edited", "R"]


@pytest.mark.parametrize("say", ["named"], indirect=True)
def test_an_edit_far_back_is_found_from_a_few_turns(say):
    long = [f"m{number}" for number in range(61)]
    say(*long)
    assert say("m2", "m3", "edited") == [*long[:4], "edited", "R"]


def test_a_retry_after_a_failure_does_not_store_the_question_twice(say):
    with pytest.raises(openai.BadRequestError):
        say("q1", reply=Reply(status=400))
    assert say("q1") == ["q1", "R"]


def test_a_client_that_sends_only_the_new_message_may_repeat_itself(sdk, provider):
    client = sdk()
    for _ in range(2):
        client.chat.completions.create(
            model=MODEL,
            messages=[{"role": "system", "content": "Be terse."}, *history("yes")],
            user="ann",
            temperature=0.5,
            extra_body={"conversation": "chat", "made_up": 1},
        )
    sent = provider.requests[-1]
    assert texts(sent["messages"]) == ["yes", "You said: yes", "yes"]
    assert sent["messages"][0]["content"].count("Be terse.") == 1
    assert (sent["temperature"], sent["made_up"], "conversation" in sent) == (0.5, 1, False)
    assert client.caller.get("/api/conversations/chat/")["end_user"] == "ann"
    with pytest.raises(openai.ConflictError):
        complete(client, history("hi"), "chat", user="bob")


def test_requests_at_once_take_turns(sdk):
    client = sdk()
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda number: complete(client, history(f"q{number}"), "chat")[0], range(6)))
    assert answers == [f"You said: q{number}" for number in range(6)]
    assert [each["role"] for each in client.caller.messages("chat")] == ["user", "assistant"] * 6


@pytest.mark.parametrize("resends", [False, True])
def test_tool_calls_and_results_are_stored_together(sdk, provider, resends):
    client, said = sdk(), history("Weather?")
    options = {"model": MODEL, "extra_headers": NAMED, "tools": [{"type": "function", "function": WEATHER}]}
    calls = [{"name": "weather", "arguments": {"city": city}} for city in ("Oslo", "Rome")]
    provider.queue(Reply(reasoning="Two cities", tool_calls=calls))
    with client.chat.completions.stream(messages=said, **options) as stream:
        choice = stream.get_final_completion().choices[0]
    assert choice.finish_reason == "tool_calls"
    results = [{"role": "tool", "tool_call_id": call.id, "content": "sun"} for call in choice.message.tool_calls]
    client.chat.completions.create(messages=[*said, choice.message, *results] if resends else results, **options)
    sent = provider.requests[-1]["messages"]
    assert [each["role"] for each in sent] == ["system", "user", "assistant", "tool", "tool"]
    assert sent[2]["tool_calls"][1]["function"]["arguments"] == '{"city": "Rome"}'
    assert Message.objects.count() == 5
    window.discard(Conversation.objects.get())
    complete(client, history("Thanks"), "chat")
    assert sent[2]["reasoning_content"] == provider.requests[-1]["messages"][2]["reasoning_content"] == "Two cities"


def test_an_image_is_stored_once_and_another_under_the_same_words_is_an_edit(sdk, provider, monkeypatch):
    monkeypatch.setitem(discovery.reported, environment.endpoint(), {MODEL: discovery.Listing(accepts_images=True)})

    def showing(colour):
        return [{"type": "text", "text": "This?"}, {"type": "image_url", "image_url": {"url": image_url(colour)}}]

    client = sdk()
    provider.respond = lambda body: "A"
    complete(client, history("hi", "A", showing("red")), "chat")
    complete(client, history("hi", "A", showing("red"), "A", "more"), "chat")
    assert Attachment.objects.count() == 1
    complete(client, history("hi", "A", showing("blue")), "chat")
    assert texts(provider.requests[-1]["messages"]) == ["hi", "A", showing("blue")]


def test_a_stream_carries_reasoning_text_and_usage(sdk, provider):
    provider.queue(Reply("one two", reasoning="hm"))
    options = {"stream": True, "stream_options": {"include_usage": True}, "extra_headers": NAMED}
    *chunks, last = sdk().chat.completions.create(model=MODEL, messages=history("hi"), **options)
    deltas = [chunk.choices[0].delta for chunk in chunks]
    assert (deltas[0].role, deltas[0].reasoning_content) == ("assistant", "hm")
    assert "".join(delta.content or "" for delta in deltas) == "one two"
    assert (chunks[-1].choices[0].finish_reason, last.usage.total_tokens) == ("stop", 18)


def test_a_stream_fails_with_a_status_before_its_first_token_and_with_an_event_after(sdk, provider):
    client, options = sdk(), {"model": MODEL, "stream": True, "extra_headers": NAMED}
    provider.queue(Reply(status=401), Reply("half", cut=True))
    with pytest.raises(openai.InternalServerError):
        client.chat.completions.create(messages=history("hi"), **options)
    stream = client.chat.completions.create(messages=history("hi"), **options)
    with pytest.raises(openai.APIError, match="broke off"):
        list(stream)


def test_hanging_up_stops_the_reply_and_the_history_goes_on_from_its_start(sdk, provider):
    client = sdk()
    provider.queue(Reply("one two three", hold=threading.Event(), hold_after=2))
    with client.chat.completions.create(model=MODEL, messages=history("q1"), stream=True, extra_headers=NAMED) as some:
        seen = next(some).choices[0].delta.content
    eventually(lambda: Message.objects.filter(status="stopped").exists())
    complete(client, history("q1", seen, "q2"), "chat")
    assert Message.objects.count() == 4


@pytest.mark.parametrize(
    "extra",
    [{"n": 2}, {"logprobs": True}, {"messages": history([{"type": "input_audio"}])}, {"messages": history(" ")}],
)
def test_what_cannot_be_stored_is_refused(alice, extra):
    alice.post("/v1/chat/completions", {"messages": history("hi"), "conversation": "chat", **extra}, expect=400)
    assert not Conversation.objects.exists()


@pytest.mark.parametrize("cause", ["This message is", "The instructions are", "The tool definitions are"])
def test_a_request_that_is_too_long_is_told_which_part_is(sdk, settings, cause):
    settings.LONGTHREAD_CONTEXT_TOKENS = 4096
    said, system, tool = ("word " * (5000 if part in cause else 1) for part in ("message", "instructions", "tool"))
    tools = [{"type": "function", "function": {**WEATHER, "description": tool}}]
    with pytest.raises(openai.APIStatusError, match=rf"{cause} too long .* about \d{{4}} tokens"):
        complete(sdk(), [{"role": "system", "content": system}, *history(said)], "chat", tools=tools)


def test_two_chats_that_open_alike_stay_apart(sdk, provider):
    client = sdk(personal=True, remember=True)
    provider.respond = lambda body: "Hello"
    chats = {complete(client, history("hi"))[1] for _ in range(2)}
    cats, dogs = (complete(client, history("hi", "Hello", topic))[1] for topic in ("cats", "dogs"))
    assert {cats, dogs} == chats and len(chats) == 2
    assert complete(client, history("hi", "Hello", "cats", "Hello", "more"))[1] == cats


def test_a_history_is_never_recognised_in_another_scope(sdk, outsider):
    client = sdk(remember=True)
    text, anns = complete(client, history("q1"), user="ann")
    said = history("q1", text, "q2")
    assert complete(client, said, user="bob")[1] != anns
    assert complete(sdk(outsider, remember=True), said, user="ann")[1] != anns
    assert complete(client, said, user="ann")[1] == anns


def test_without_an_end_user_a_conversation_goes_on_only_for_one_who_has_all_of_it(sdk, provider):
    client = sdk(remember=True)
    provider.respond = lambda body: "OK"
    first = complete(client, history("my secret"))[1]
    assert complete(client, history("my secret", "OK", "thanks"))[1] == first
    assert complete(client, history("thanks", "OK", "what did I say?"))[1] != first
    assert "secret" not in str(provider.requests[-1])


def test_a_second_continuation_at_once_gets_a_conversation_of_its_own(sdk, provider):
    client = sdk(personal=True, remember=True)
    text, first = complete(client, history("q1"))
    provider.queue(Reply("slow reply", hold=threading.Event(), hold_after=1))
    with client.chat.completions.create(model=MODEL, messages=history("q1", text, "q2"), stream=True):
        assert complete(client, history("q1", text, "other"))[1] != first


def test_metadata_is_not_sent_on_without_store(sdk, provider):
    complete(sdk(), history("hi"), "chat", store=True, metadata={"team": "a"}, seed=7)
    assert provider.requests[-1].keys() & {"store", "metadata", "seed"} == {"seed"}


def test_store_false_keeps_a_request_out_of_memory(sdk):
    assert complete(sdk(personal=True, remember=True), history("hi"), store=False) == ("You said: hi", None)
    assert not Conversation.objects.exists()


def test_a_fingerprint_goes_with_the_text_that_it_was_made_from(sdk, alice):
    client = sdk(personal=True, remember=True)
    edited, deleted = (complete(client, history(text))[1] for text in ("one", "two"))
    assert Fingerprint.objects.count() == 2
    alice.patch(f"/api/conversations/{edited}/messages/1/", {"content": "new"})
    alice.delete(f"/api/conversations/{deleted}/")
    assert not Fingerprint.objects.exists()


def test_what_one_chat_said_reaches_another_of_the_same_end_user_only(sdk, site, provider):
    client = sdk(remember=True)
    provider.respond = lambda body: "Noted"
    complete(client, history("My ferret is called Zanzibar"), user="ann")
    site.run_delayed_jobs()
    for user in ("ann", "bob"):
        complete(client, history("What is my ferret called?"), user=user)
        assert ("Zanzibar" in str(provider.requests[-1])) == (user == "ann")


QUESTION = "我的雪貂 Zanzibar\nbites, and I would like to know what to do about it"


@pytest.mark.parametrize(
    ("system", "asked"),
    [
        ("", f"Give this conversation a name.\n```\n{QUESTION[:50]}\n---\nNoted\n```"),
        ("把会话总结为简短的标题", json.dumps([{"role": "user", "text": QUESTION}], ensure_ascii=False)),
        ("", f"Suggest follow-up questions.\n<chat_history>\nUSER: {QUESTION}\nASSISTANT: Noted\n</chat_history>"),
    ],
)
def test_a_clients_own_request_about_a_chat_is_answered_and_not_remembered(sdk, provider, system, asked):
    client = sdk(personal=True, remember=True)
    provider.respond = lambda body: "Noted"
    complete(client, history(QUESTION))
    assert complete(client, [{"role": "system", "content": system}, *history(asked)]) == ("Noted", None)
    client.responses.create(model=MODEL, instructions=system, input=asked)
    assert Conversation.objects.filter(remember=True).count() == 1


def test_a_users_own_question_about_titles_is_remembered_even_when_repeated(sdk):
    client = sdk(personal=True, remember=True)
    asked = "I am writing a long essay on the art of conversation. Which title would suit this?"
    assert all(complete(client, history(text))[1] for text in ("hi", asked, asked, f"Please: {asked}"))
