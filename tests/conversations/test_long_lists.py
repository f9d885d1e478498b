import re
from datetime import timedelta

import pytest

from conversations import tasks
from conversations.actions import message_lists
from conversations.models import Conversation, Message
from memory.tasks import embed_scope
from tests.gateway.talk import image_url
from tests.support.site import places_holding

CHAT = "/api/conversations/chat/"
LIST = [{"role": "user", "content": f"quokka {number}", "client_id": str(number)} for number in range(7)]
TEXTS = [each["content"] for each in LIST]


@pytest.fixture
def midway(monkeypatch):
    """Makes parts of two messages, and runs the given function once, when two parts are written."""
    monkeypatch.setattr(message_lists, "PART_MESSAGES", 2)
    locking, waiting = message_lists.changing_if_there, []

    def lock(conversation):
        if waiting and Message.objects.filter(content__startswith="quokka").count() == 4:
            waiting.pop()()
        return locking(conversation)

    monkeypatch.setattr(message_lists, "changing_if_there", lock)
    yield waiting.append
    assert not waiting


def branch(caller):
    messages = caller.messages("chat")
    assert [each["parent"] for each in messages] == [None, *(each["seq_id"] for each in messages[:-1])]
    return [each["content"] for each in messages]


def test_nobody_sees_a_list_until_it_has_ended_and_others_write_meanwhile(alice, outsider, midway):
    def look():
        assert (
            branch(alice)
            == ["Before"]
            == [each["content"] for each in alice.get(f"{CHAT}messages/", before=99)["results"]]
        )
        assert alice.get("/api/search/", q="quokka")["results"] == []
        assert alice.post("/api/memory/forget/preview/", {"q": "quokka"})["items"] == []
        assert "quokka" not in alice.request("GET", f"{CHAT}export/", params={"as": "markdown"}, expect=200).text
        alice.get(f"{CHAT}messages/2/", 404)
        (socket := alice.socket()).send("subscribe", conversation="chat", after_seq=0)
        socket.send("ping")
        frames = list(iter(socket.receive, {"type": "pong"}))
        assert [each["message"]["content"] for each in frames if each["type"] == "message"] == ["Before"]
        assert outsider.ask("theirs", "Hello")["status"] == "complete"

    alice.store("chat", "Before")
    midway(look)
    stored = alice.post(f"{CHAT}messages/", LIST)
    assert (branch(alice), stored) == (["Before", *TEXTS], alice.messages("chat")[1:])
    assert len(alice.get("/api/search/", q="quokka")["results"]) == 7
    assert alice.post(f"{CHAT}messages/", [*LIST, {"role": "user", "content": "After"}])[:7] == stored
    assert (alice.get(CHAT)["last_seq"], Conversation.objects.filter(staged_at__isnull=False).count()) == (9, 0)


def test_a_list_is_neither_embedded_nor_in_the_admin_until_it_is_stored(
    alice, admin, word_embedder, midway, monkeypatch
):
    def seen():
        embed_scope(chat.scope_id)
        pages = ["message/", "message/?q=quokka", f"conversation/{chat.pk}/transcript/"]
        texts = [admin.request("GET", f"/admin/conversations/{page}", expect=200).text for page in pages]
        listing = admin.request("GET", "/admin/conversations/conversation/", expect=200).text
        found = [sum(each in text for each in ["Before", *TEXTS]) for text in (" ".join(embedded), *texts)]
        return [*found, int(re.search(r'field-message_count">(\d+)', listing)[1])]

    embedded, embed, meanwhile = [], word_embedder.embed_passages, []
    monkeypatch.setattr(word_embedder, "embed_passages", lambda texts: embedded.extend(texts) or embed(texts))
    alice.store("chat", "Before")
    chat = Conversation.objects.get()
    midway(lambda: meanwhile.extend(seen()))
    alice.post(f"{CHAT}messages/", LIST)
    assert (meanwhile, seen()) == ([1, 1, 0, 1, 1], [8, 8, 7, 8, 8])


@pytest.mark.parametrize(
    ("change", "before"),
    [
        (lambda alice: alice.store("chat", "Between"), ["Before", "Between"]),
        (lambda alice: alice.ask("chat", "Hi"), ["Before", "Hi", "You said: Before\n\nHi"]),
        (lambda alice: alice.delete(f"{CHAT}messages/1/"), []),
        (lambda alice: alice.delete(CHAT), []),
    ],
)
def test_a_change_to_the_chat_meanwhile_comes_first_and_the_list_stays_whole(alice, midway, change, before):
    alice.store("chat", "Before")
    midway(lambda: change(alice))
    alice.post(f"{CHAT}messages/", LIST)
    assert (branch(alice), Message.objects.count()) == ([*before, *TEXTS], len(before) + 7)


def test_a_list_that_is_refused_at_its_end_leaves_nothing(site, alice, midway):
    refused = alice.post(f"{CHAT}messages/", [*LIST, {"role": "user", "content": "See", "documents": [99]}], 400)
    site.settle()
    assert (refused["error"]["code"], Conversation.objects.count(), places_holding("quokka")) == (
        "unknown_document",
        0,
        [],
    )


@pytest.mark.parametrize("is_retried", [False, True])
def test_what_a_crash_leaves_of_a_list_is_never_shown_and_goes(site, alice, midway, monkeypatch, is_retried):
    def die():
        raise OSError("The process ends here")

    alice.store("chat", "Before")
    midway(die)
    with monkeypatch.context() as patch:
        patch.setattr(message_lists.deletion, "discard_staged", lambda _conversation: die())
        alice.post(f"{CHAT}messages/", LIST, 500)
    assert (branch(alice), Message.objects.count()) == (["Before"], 5)
    if is_retried:
        alice.post(f"{CHAT}messages/", LIST)
    monkeypatch.setattr(tasks, "LOST_AFTER", timedelta(0))
    tasks.discard_abandoned_lists()
    site.settle()
    assert (branch(alice), bool(places_holding("quokka"))) == (["Before", *TEXTS * is_retried], is_retried)


@pytest.mark.parametrize("is_retried", [False, True])
def test_a_clients_history_that_a_crash_cut_off_leaves_no_chat_or_comes_whole(alice, midway, monkeypatch, is_retried):
    def die(*_given):
        raise OSError("The process ends here")

    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(TEXTS)]
    midway(die)
    with monkeypatch.context() as patch:
        patch.setattr(message_lists.deletion, "discard_staged", die)
        alice.post("/v1/chat/completions", {"conversation": "chat", "messages": messages}, 500)
    if is_retried:
        alice.post("/v1/chat/completions", {"conversation": "chat", "messages": messages})
        assert branch(alice)[:-1] == TEXTS
    monkeypatch.setattr(tasks, "LOST_AFTER", timedelta(0))
    tasks.discard_abandoned_lists()
    assert Conversation.objects.count() == is_retried


def test_a_clients_long_history_forks_the_chat_and_keeps_its_images(alice, provider, midway):
    def complete(*contents):
        messages = [{"role": ("user", "assistant")[at % 2], "content": each} for at, each in enumerate(contents)]
        alice.post("/v1/chat/completions", {"conversation": "chat", "messages": messages})

    complete("One", "Two", "Three")
    midway(lambda: None)
    pictured = [{"type": "text", "text": TEXTS[0]}, {"type": "image_url", "image_url": {"url": image_url("red")}}]
    complete("One", "Two", pictured, *TEXTS[1:])
    assert branch(alice)[:-1] == ["One", "Two", *TEXTS]
    alice.request("GET", alice.messages("chat")[2]["attachments"][0]["url"], expect=200)
    assert Conversation.objects.get().attachments.count() == 1


def test_a_messages_tool_calls_have_a_limit_in_all(alice):
    call = {"id": "a", "function": {"name": "save", "arguments": "x" * 1_000_000}}
    refused = alice.post(f"{CHAT}messages/", {"role": "assistant", "content": "", "tool_calls": [call] * 5}, 413)
    assert "4 MB" in refused["error"]["message"]
