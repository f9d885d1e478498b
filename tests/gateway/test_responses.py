import threading

import openai
import pydantic
import pytest
from openai.types.conversations import ConversationItemList
from openai.types.responses import Response, ResponseStreamEvent

from accounts.models import UsageRecord
from conversations.models import Conversation, Message
from gateway.models import StoredResponse
from tests.gateway.talk import MODEL, WEATHER, history, image_url, texts
from tests.support.clients import eventually
from tests.support.fake_provider import Reply
from tests.support.site import places_holding

TOOLS = [{"type": "function", "strict": False, **WEATHER}]
CALLS = [{"name": "weather", "arguments": {"city": city}} for city in ("Oslo", "Rome")]


@pytest.fixture
def client(sdk):
    return sdk(personal=True)


def test_a_response_can_be_retrieved_but_is_neither_listed_nor_remembered(client, site, provider):
    made = client.responses.create(model=MODEL, input="hi", instructions="Be terse.", metadata={"a": "b"})
    assert (made.output_text, made.status, made.usage.total_tokens) == ("You said: hi", "completed", 18)
    assert provider.requests[0]["messages"][0]["content"].startswith("Be terse.")
    assert Response.model_validate(client.caller.get(f"/v1/responses/{made.id}")) == made
    assert [item.content[0].text for item in client.responses.input_items.list(made.id)] == ["hi"]
    assert client.caller.get("/api/conversations/")["results"] == []
    site.run_delayed_jobs()
    assert client.caller.get("/api/search/", q="said")["results"] == []
    assert not Conversation.objects.get().remember and not provider.utility_requests


def test_a_follow_up_inherits_the_input_but_not_the_instructions_and_may_branch(client, provider):
    opening = [{"role": "developer", "content": "In French."}, *history("q1")]
    first = client.responses.create(model=MODEL, input=opening, instructions="Only once.")
    for question in ("q2", "other"):
        client.responses.create(model=MODEL, input=question, previous_response_id=first.id)
        system, *rest = provider.requests[-1]["messages"]
        assert texts(rest) == ["q1", "You said: q1", question]
        assert "In French." in system["content"] and "Only once." not in system["content"]


@pytest.mark.parametrize("kind", [{"type": "item_reference"}, {}])
def test_a_history_that_is_sent_again_is_stored_once(client, kind):
    first = client.responses.create(model=MODEL, input="q1")
    reference = {**kind, "id": first.output[0].id}
    client.responses.create(model=MODEL, input=[*history("q1"), reference, *history("q2")])
    assert Message.objects.count() == 4


def test_a_response_in_a_conversation_reads_and_adds_its_items(client, provider):
    conversation = client.conversations.create(items=history("q1", "a1"))
    made = client.responses.create(model=MODEL, input="q2", conversation=conversation.id)
    assert made.conversation.id == conversation.id
    assert texts(provider.requests[0]["messages"]) == ["q1", "a1", "q2"]
    assert client.conversations.items.list(conversation.id).data[0].id == made.output[0].id
    client.conversations.delete(conversation.id)
    with pytest.raises(openai.NotFoundError):
        client.responses.create(model=MODEL, input="q3", conversation=conversation.id)
    with pytest.raises(openai.NotFoundError):
        client.responses.retrieve(made.id)


@pytest.mark.parametrize("store", [True, False])
def test_function_calls_stream_and_their_results_go_back(client, provider, store):
    provider.queue(Reply("Let me look", reasoning="hm, two", tool_calls=CALLS))
    with client.responses.stream(model=MODEL, input="Weather?", tools=TOOLS, store=store) as stream:
        events, final = list(stream), stream.get_final_response()
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert [item.type for item in final.output] == ["reasoning", "message", "function_call", "function_call"]
    done = [event.item.id for event in events if event.type == "response.output_item.done"]
    assert done == [item.id for item in final.output]
    assert "".join(event.delta for event in events if event.type == "response.output_text.delta") == "Let me look"
    assert provider.requests[0]["tools"] == [{"type": "function", "function": {**WEATHER, "strict": False}}]

    results = [{"type": "function_call_output", "call_id": call.call_id, "output": "sun"} for call in final.output[2:]]
    if store:
        client.responses.create(model=MODEL, input=results, previous_response_id=final.id)
    else:
        client.responses.create(model=MODEL, input=[*history("Weather?"), *final.output, *results], store=False)
    asked, called, *answered = provider.requests[1]["messages"][-4:]
    assert (asked["content"], called["content"]) == ("Weather?", "Let me look")
    assert [call["id"] for call in called["tool_calls"]] == [each["tool_call_id"] for each in answered]


@pytest.mark.parametrize(
    ("reply", "last"),
    [
        (Reply("a b", reasoning="hm", tool_calls=CALLS), "response.completed"),
        (Reply("a b", finish_reason="length"), "response.incomplete"),
        (Reply("a b", cut=True), "response.failed"),
        (Reply(status=400), "response.failed"),
    ],
)
def test_every_event_fits_the_sdks_own_types(client, provider, reply, last, event_type):
    provider.queue(reply)
    lines = client.caller.request("POST", "/v1/responses", {"input": "hi", "stream": True}).text.splitlines()
    events = [event_type.validate_json(line[6:]) for line in lines if line.startswith("data: ")]
    assert [event.type for event in events] == [line[7:] for line in lines if line.startswith("event: ")]
    assert (events[0].type, events[-1].type) == ("response.created", last)


@pytest.fixture(scope="module")
def event_type():
    return pydantic.TypeAdapter(ResponseStreamEvent)


def test_store_false_is_metered_and_stores_nothing(client, provider):
    shape = {"name": "city", "schema": {"type": "object"}}
    options = {
        "max_output_tokens": 50,
        "reasoning": {"effort": "low"},
        "text": {"format": {"type": "json_schema", **shape}},
    }
    made = client.responses.create(model=MODEL, input="zanzibar", store=False, **options)
    sent = provider.requests[0]
    assert (sent["messages"], sent["max_tokens"], sent["reasoning_effort"]) == (history("zanzibar"), 50, "low")
    assert sent["response_format"] == {"type": "json_schema", "json_schema": shape}
    assert not places_holding("zanzibar") and UsageRecord.objects.get().prompt_tokens == 11
    with pytest.raises(openai.NotFoundError):
        client.responses.retrieve(made.id)


def test_a_background_response_runs_until_it_is_cancelled(client, provider):
    provider.queue(Reply("one two", hold=threading.Event(), hold_after=1))
    made = client.responses.create(model=MODEL, input="hi", background=True)
    assert made.status == "in_progress"
    eventually(lambda: client.responses.retrieve(made.id).output_text)
    for _ in range(2):
        cancelled = client.responses.cancel(made.id)
        assert (cancelled.status, cancelled.output_text) == ("cancelled", "one ")
    with pytest.raises(openai.BadRequestError, match="has ended"):
        client.responses.cancel(client.responses.create(model=MODEL, input="hi").id)


def test_only_a_background_response_outlasts_its_stream(client, provider):
    go_on, ids = threading.Event(), {}
    provider.respond = lambda body: Reply("one two", hold=go_on, hold_after=1)
    for background in (True, False):
        with client.responses.create(model=MODEL, input="hi", background=background, stream=True) as stream:
            ids[background] = next(stream).response.id
    eventually(lambda: client.responses.retrieve(ids[False]).status == "cancelled")
    go_on.set()
    eventually(lambda: client.responses.retrieve(ids[True]).output_text == "one two")


def test_deleting_a_response_leaves_none_of_its_text(client):
    first = client.responses.create(model=MODEL, input="timbuktu")
    second = client.responses.create(
        model=MODEL, input="zanzibar", instructions="zanzibar", previous_response_id=first.id
    )
    client.responses.delete(second.id)
    assert not places_holding("zanzibar") and client.responses.retrieve(first.id)
    client.responses.delete(first.id)
    assert not places_holding("timbuktu")


def test_a_deleted_responses_developer_messages_leave_its_follow_ups(client, provider):
    made = []
    for words in ("Speak of zanzibar.", "In French.", "In French.", "In French.", "In French.", ""):
        asked, previous = [{"role": "developer", "content": words}, *history("q")], made[-1].id if made else None
        made.append(client.responses.create(model=MODEL, input=asked, previous_response_id=previous))
    assert provider.requests[-1]["messages"][0]["content"].startswith("Speak of zanzibar.\n\nIn French.\n\nToday")
    assert len(StoredResponse.objects.get(public_id=made[-1].id).inherited) == 3
    client.responses.delete(made[0].id)
    client.responses.delete(made[1].id)
    assert not places_holding("zanzibar")
    client.responses.create(model=MODEL, input="q", previous_response_id=made[-1].id)
    assert provider.requests[-1]["messages"][0]["content"].startswith("In French.\n\nToday")


def test_deleting_a_response_leaves_the_rest_of_a_temporary_chat(client, alice):
    alice.post("/api/conversations/", {"id": "chat", "temporary": True})
    alice.store("chat", "Said on the page")
    client.responses.delete(client.responses.create(model=MODEL, input="hi", conversation="chat").id)
    assert texts(alice.messages("chat")) == ["Said on the page"]


def test_an_id_that_leads_nowhere_is_named(client):
    for field, value in {
        "previous_response_id": "resp_1",
        "conversation": "conv_1",
        "input": [{"id": "msg_1"}],
    }.items():
        with pytest.raises(openai.NotFoundError, match=f"{field}: There is nothing"):
            client.responses.create(**{"model": MODEL, "input": "hi", field: value})


def test_a_responses_metadata_has_the_usual_limit(client):
    with pytest.raises(openai.APIStatusError, match=r"(?i)metadata"):
        client.responses.create(model=MODEL, input="hi", metadata={"a": "x" * 2**20})


def test_what_is_not_supported_is_named(client, provider):
    refused = {
        "web_search": {"tools": [{"type": "web_search"}]},
        "prompt": {"prompt": {"id": "x"}},
        "input_file": {"input": history([{"type": "input_file", "file_id": "f"}])},
        "computer_call": {"input": [{"type": "computer_call"}]},
        "logprobs": {"include": ["message.output_text.logprobs"]},
        "truncation": {"truncation": "disabled"},
        "background": {"background": True, "store": False},
        "not both": {"conversation": "chat", "previous_response_id": "resp_1"},
        "no message": {"input": []},
    }
    for cause, fields in refused.items():
        assert cause in client.caller.post("/v1/responses", {"input": "hi", **fields}, expect=400)["error"]["message"]
    with pytest.raises(openai.BadRequestError, match="/v1/moderations"):
        client.moderations.create(input="hi")
    assert not provider.requests and not Conversation.objects.exists()


def test_a_conversations_metadata_is_replaced(client):
    made = client.conversations.create(metadata={"a": "1"}, extra_body={"user": "ann"})
    client.conversations.update(made.id, metadata={"b": "2"})
    assert client.conversations.retrieve(made.id).metadata == {"b": "2"}
    assert client.caller.get(f"/api/conversations/{made.id}/")["end_user"] == "ann"


def test_items_come_back_as_they_went_in_by_pages_and_can_be_deleted_singly(client):
    picture = {"type": "input_image", "image_url": image_url("red"), "detail": "auto"}
    calls = [{"type": "function_call", "call_id": call_id, "name": "f", "arguments": "{}"} for call_id in "ab"]
    result = {"type": "function_call_output", "call_id": "a", "output": "sun"}
    conversation, items = client.conversations.create().id, client.conversations.items
    made = items.create(conversation, items=[*history([picture], "Looking"), *calls, result])
    ConversationItemList.model_validate(made.to_dict())
    ids = [item.id for item in made.data]
    assert made.data[0].content[0].to_dict() == picture and len(ids) == 5
    assert [item.id for item in items.list(conversation, limit=2, order="asc")] == ids
    assert [item.id for item in items.list(conversation, limit=1)] == ids[::-1]
    assert items.retrieve(ids[3], conversation_id=conversation).call_id == "b"
    for at in (2, 1, 1, 1, 0):
        items.delete(ids.pop(at), conversation_id=conversation)
        assert [item.id for item in items.list(conversation, order="asc")] == ids
    assert not Message.objects.exists()


def test_a_conversation_with_a_bad_item_is_not_created(client):
    with pytest.raises(openai.APIStatusError, match="1 MB"):
        client.conversations.create(items=history("fine", "x" * 2**21))
    assert not Conversation.objects.exists()


def test_references_cannot_stand_for_more_than_a_request_could_hold(client):
    conversation = client.conversations.create(items=history("x " * 500_000)).id
    reference = {"type": "item_reference", "id": client.conversations.items.list(conversation).data[0].id}
    for count in (40, 1001):
        refused = client.caller.post("/v1/responses", {"input": [reference] * count, "store": False}, expect=413)
        assert "refer to" in refused["error"]["message"]


def test_parallel_calls_that_were_added_one_by_one_reach_the_provider_as_one_message(client, provider):
    conversation = client.conversations.create(items=history("Weather?", "Looking")).id
    for call_id in "ab":
        call = {"type": "function_call", "call_id": call_id, "name": "f", "arguments": "{}"}
        client.conversations.items.create(conversation, items=[call])
    results = [{"type": "function_call_output", "call_id": call_id, "output": "sun"} for call_id in "ab"]
    client.responses.create(model=MODEL, input=results, conversation=conversation)
    _system, _asked, called, *answered = provider.requests[0]["messages"]
    assert called["content"] == "Looking"
    assert [call["id"] for call in called["tool_calls"]] == [each["tool_call_id"] for each in answered] == ["a", "b"]
