"""A key that is bound to an end user is often in that person's hands."""

import pytest

SECRET = "narwhal4410"


@pytest.fixture
def assistants(site, alice):
    notes = alice.post("/api/collections/", {"name": "Notes"})["id"]
    alice.post(f"/api/collections/{notes}/documents/", files={"file": ("gate.txt", f"The gate code is {SECRET}.")})
    site.settle()
    private = alice.post("/api/assistants/", {"name": "Diary", "instructions": SECRET, "collections": [notes]})
    return private["id"], alice.post("/api/assistants/", {"name": "Shop", "instructions": "Sell tea."})["id"]


def test_it_reaches_only_the_assistants_that_it_was_given(alice, assistants, provider):
    private, given = assistants
    bob = alice.with_key(end_user="bob", assistants=[given])
    assert [each["name"] for each in bob.get("/api/assistants/")["results"]] == ["Shop"]
    bob.get(f"/api/assistants/{private}/", 404)
    bob.ask("chat", "Hello", settings={"assistant": given})
    assert "Sell tea." in str(provider.requests[-1])
    bob.patch("/api/conversations/chat/", {"assistant": private}, 403)
    bob.post("/api/conversations/", {"assistant": private}, 403)
    bob.post("/api/conversations/new/turns/", {"content": "The gate code?", "settings": {"assistant": private}}, 403)
    (socket := bob.socket()).say("new", "The gate code?", settings={"assistant": private})
    assert socket.receive()["code"] == "assistant_not_given"
    assert SECRET not in str(provider.requests)


def test_a_conversation_is_shut_to_it_while_it_lacks_that_conversations_assistant(alice, assistants, provider):
    private, _given = assistants
    bob = alice.with_key(end_user="bob")
    alice.ask("chat", "Hello", end_user="bob", settings={"assistant": private})
    for path in ("context/?q=gate", "messages/2/prompt/", "messages/2/sources/"):
        bob.get(f"/api/conversations/chat/{path}", 403)
    bob.post("/api/conversations/chat/messages/2/regenerate/", {}, 403)
    bob.post("/v1/chat/completions", {"conversation": "chat", "messages": [{"role": "user", "content": "Gate?"}]}, 403)
    bob.post("/v1/responses", {"conversation": "chat", "input": "Gate?"}, 403)
    assert len(provider.requests) == 1
    bob.patch(f"/api/keys/{bob.key_id}/", {"assistants": [private]}, 403)
    alice.patch(f"/api/keys/{bob.key_id}/", {"assistants": [private]})
    assert bob.ask("chat", "The gate code?")["status"] == "complete"
    alice.post("/api/keys/", {"name": "Unbound", "assistants": [private]}, 400)
