"""What holds for every list and every JSON body."""

import base64
import json

import pytest
from django.utils import timezone

from conversations.models import Conversation, Scope


def test_a_list_gives_each_row_once_though_all_have_one_time(alice):
    scope, now = Scope.objects.create(account=alice.user, kind="own"), timezone.now()
    ids = [f"chat-{number}" for number in range(1500)]
    Conversation.objects.bulk_create(
        Conversation(account=alice.user, scope=scope, public_id=each, updated_at=now) for each in ids
    )
    seen = (page := alice.get("/api/conversations/", limit=100))["results"]
    alice.delete(f"/api/conversations/{seen[-1]['id']}/")
    for _page in range(14):
        seen += (page := alice.get(page["next"]))["results"]
    assert ([each["id"] for each in seen], page["next"]) == (ids[::-1], None)


@pytest.mark.once
def test_a_cursor_of_another_list_or_of_none_is_a_400(alice):
    alice.store("chat", "Hi")
    made_up = ([], [1], ["yesterday", 1], [None, None], [{}, []], 7, ["0001-01-01T00:00:00+14:00", 1])
    for cursor in ("%%", "李", *(base64.urlsafe_b64encode(json.dumps(each).encode()) for each in made_up)):
        alice.get("/api/conversations/", 400, cursor=cursor)


def post_text(caller, path, text, expect):
    return caller.request("POST", path, data=text, headers={"Content-Type": "application/json"}, expect=expect).json()


@pytest.mark.once
@pytest.mark.parametrize("depth", [127, 128, 1000, 5000])
def test_deep_nesting_in_any_field_is_a_400(alice, depth):
    deep, program = "[" * depth + "]" * depth, alice.with_key()
    refusal = post_text(alice, "/api/conversations/chat/messages/", f'{{"content": "Hi", "role": {deep}}}', 400)
    assert (refusal["error"]["code"] == "invalid") == (depth < 128)
    post_text(alice, "/api/assistants/", f'{{"name": "Deep", "strategy": {deep}}}', 400)
    post_text(program, "/v1/responses", f'{{"input": [{{"role": {deep}, "content": "Hi"}}]}}', 400)
    (socket := alice.socket()).connection.send(f'{{"type": {deep}}}')
    assert socket.receive()["code"] != "internal"


def test_an_integer_in_metadata_comes_back_the_same_or_is_a_400(alice, provider):
    largest = {"most": 2**64 - 1, "least": -(2**63), "text": "9" * 30, "float": 1e30}
    alice.store("chat", "Hi", metadata=largest)
    assert repr(sorted(alice.messages("chat")[0]["metadata"].items())) == repr(sorted(largest.items()))
    program = alice.with_key()
    for number in (2**64, -(2**63) - 1, 10**29):
        metadata = {"order": [{"id": number}]}
        alice.patch("/api/conversations/chat/", {"metadata": metadata}, 400)
        alice.post("/api/conversations/chat/messages/", [{"role": "user", "content": "Hi", "metadata": metadata}], 400)
        program.post("/v1/conversations", {"metadata": metadata}, 400)
    tool = {"type": "function", "function": {"name": "count", "parameters": {"minimum": -9223372036854776000}}}
    program.post("/v1/chat/completions", {"messages": [{"role": "user", "content": "Hi"}], "tools": [tool]}, 200)


@pytest.mark.once
@pytest.mark.parametrize("dots", [".", ".."])
def test_a_name_that_no_address_can_hold_is_a_400(alice, dots):
    alice.post("/api/conversations/", {"id": dots}, 400)
    alice.post("/api/conversations/", {"end_user": dots}, 400)
    alice.post("/v1/chat/completions", {"conversation": dots, "messages": [{"role": "user", "content": "Hi"}]}, 400)
    (socket := alice.socket()).say(dots, "Hi")
    assert socket.receive()["code"] == "invalid"
    alice.store("...", "Three are fine")


@pytest.mark.once
def test_a_body_of_countless_values_is_a_413_and_one_of_countless_commas_in_text_is_not(alice):
    assert "250000 values" in str(post_text(alice, "/api/conversations/chat/messages/", f"[{'[],' * 10**6}0]", 413))
    for shift in range(3):
        alice.store("chat", " " * shift + '",\\[{' * 130_000)
