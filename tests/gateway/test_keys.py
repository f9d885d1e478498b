"""Each option of an API key, through every door."""

from datetime import timedelta

import pytest
from django.utils import timezone
from websockets.exceptions import ConnectionClosed, InvalidStatus

from accounts.models import ApiKey
from conversations.models import Conversation
from tests.gateway.mcp_client import call
from tests.gateway.talk import history

# Each asks a model, for the end user "ann".
ASKING = {
    "REST": ("/api/conversations/a/turns/", {"content": "hi", "end_user": "ann"}),
    "relay": ("/v1/chat/completions", {"messages": history("hi"), "user": "ann"}),
    "stored completion": ("/v1/chat/completions", {"messages": history("hi"), "user": "ann", "conversation": "b"}),
    "response": ("/v1/responses", {"input": "hi", "user": "ann"}),
    "unstored response": ("/v1/responses", {"input": "hi", "user": "ann", "store": False}),
    "message": ("/v1/messages", {"messages": history("hi"), "metadata": {"user_id": "ann"}}),
}
MCP = "/mcp?end_user=ann", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def refusals(caller, doors=ASKING):
    answers = {name: caller.request("POST", *door) for name, door in doors.items()}
    assert not [name for name, answer in answers.items() if answer.ok]
    return {(answer.status_code, answer.json()["error"]["code"]) for answer in answers.values()}


def socket_refusal(caller):
    socket = caller.socket()
    socket.say("c", "hi", end_user="ann")
    return socket.until("error")["code"]


def test_an_expired_key_opens_no_door(alice, provider):
    caller = alice.with_key(expires_at=(timezone.now() + timedelta(hours=1)).isoformat())
    caller.get("/v1/models")
    ApiKey.objects.update(expires_at=timezone.now())
    assert refusals(caller, {**ASKING, "MCP": MCP}) == {(401, "not_authenticated")}
    caller.get("/v1/models", expect=401)
    with pytest.raises((InvalidStatus, ConnectionClosed)):
        caller.socket().settle()
    assert not provider.requests


def test_a_read_only_key_reads_but_neither_writes_nor_spends(alice, provider):
    made = alice.post("/v1/responses", {"input": "The ferry leaves at nine", "conversation": "own"})
    caller = alice.with_key(personal=True, read_only=True)
    storing = {"items": ("/v1/conversations/own/items", {"items": history("hi")}), "new": ("/v1/conversations", {})}
    assert refusals(caller, ASKING | storing) == {(403, "read_only")}
    assert socket_refusal(caller) == "read_only"
    for path in ("/v1/conversations/own", f"/v1/responses/{made['id']}"):
        caller.get(path)
        caller.delete(path, expect=403)
    found = call(caller, "search", query="ferry")["messages"][0]
    assert "read-only" in call(caller, "remember", text="I drink tea")
    assert "read-only" in call(caller, "forget", message_id=found["message_id"])
    assert len(provider.requests) == 1


def test_a_bound_key_works_for_its_end_user_and_cannot_name_another(alice):
    caller = alice.with_key(end_user="bob", remember=True)
    assert refusals(caller, {**ASKING, "MCP": MCP}) == {(403, "wrong_end_user")}
    assert socket_refusal(caller) == "wrong_end_user"
    caller.post("/v1/chat/completions", {"messages": history("The ferry leaves at nine")})
    assert Conversation.objects.get().scope.end_user == "bob"
    assert call(caller, "search", query="ferry")["messages"]


def test_no_route_shows_or_changes_what_a_key_does_not_reach(alice, outsider, provider):
    made = alice.post("/v1/responses", {"input": "secret", "conversation": "own"})
    response, item = f"/v1/responses/{made['id']}", made["output"][0]["id"]
    for caller in (alice.with_key(), alice.with_key(end_user="bob"), outsider.with_key(personal=True)):
        for path in (response, "/v1/conversations/own", f"/v1/conversations/own/items/{item}"):
            caller.get(path, expect=404)
            caller.delete(path, expect=404)
        for path in (f"{response}/input_items", "/v1/conversations/own/items"):
            caller.get(path, expect=404)
        caller.post(f"{response}/cancel", expect=404)
        caller.post("/v1/conversations/own/items", {"items": history("hi")}, expect=404)
        caller.post("/v1/responses", {"input": "hi", "previous_response_id": made["id"]}, expect=404)
        caller.post("/v1/responses", {"input": [{"type": "item_reference", "id": item}]}, expect=404)
        if caller.user == alice.user:
            for said in (history("hi"), history("secret", "changed", "hi")):
                caller.post("/v1/chat/completions", {"messages": said, "conversation": "own"}, expect=404)
    assert len(alice.messages("own")) == 2 and len(provider.requests) == 1


@pytest.mark.parametrize("door", ASKING)
def test_tokens_spent_through_one_door_use_up_the_keys_quota_at_all(alice, door):
    caller = alice.with_key(daily_tokens=10)
    caller.post(*ASKING[door])
    assert refusals(caller) == {(429, "quota_exceeded")}
    assert socket_refusal(caller) == "quota_exceeded"
    alice.with_key().post(*ASKING[door])
