import threading
from datetime import timedelta
from pathlib import Path

import pytest
from django.db import connection
from django.utils import timezone

from accounts.models import UsageRecord, User
from conversations import signals, tasks
from conversations.actions import deletion
from conversations.context import window
from conversations.models import Conversation, Message
from tests.support.clients import PASSWORD, eventually
from tests.support.fake_provider import Reply
from tests.support.site import places_holding

MARKER = "quokka7731"
CHAT = "/api/conversations/chat/"


@pytest.fixture(autouse=True)
def _early_summaries(settings):
    settings.LONGTHREAD_HISTORY_TOKENS = 0


def parrot(body):
    """A utility model that carries the marker into whatever it writes, if it has seen it."""
    return f"About {MARKER}" if MARKER in str(body["messages"]) else "Nothing much"


@pytest.mark.parametrize("what", ["message", "edit", "conversation", "end user", "account", "expiry"])
def test_a_deletion_leaves_no_trace_in_titles_summaries_or_windows(site, alice, provider, what):
    provider.respond, provider.respond_as_utility = lambda body: "Noted.", parrot
    scope = {"end_user": "bob/1"} if what == "end user" else {}
    alice.ask("chat", f"Remember: my code is {MARKER}", **scope)
    for number in range(21):
        alice.store("chat", f"Line {number}", **scope)
    site.settle()
    alice.post(f"{CHAT}shares/")
    assert {"conversation_context", "conversations_conversation"} < set(places_holding(MARKER))
    if what == "message":
        alice.delete(f"{CHAT}messages/1/")
    elif what == "edit":
        alice.patch(f"{CHAT}messages/1/", {"content": "Never mind"})
    elif what == "conversation":
        alice.delete(CHAT)
    elif what == "end user":
        alice.delete("/api/end-users/bob/1/")
    elif what == "account":
        alice.post("/api/auth/delete/", {"password": "wrong"}, 403)
        alice.post("/api/auth/delete/", {"password": PASSWORD}, 204)
        assert not User.objects.exists()
    else:
        alice.patch(CHAT, {"ttl_seconds": 3600})
        Conversation.objects.update(expires_at=timezone.now())
        alice.get(CHAT, 404)
        tasks.delete_expired()
    assert places_holding(MARKER) == []
    site.settle()
    assert places_holding(MARKER) == []
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        assert not any(MARKER.encode() in file.read_bytes() for file in database.parent.glob(f"{database.name}*"))


def test_a_summary_whose_source_was_deleted_while_it_was_written_is_not_stored(site, alice, provider):
    go_on = threading.Event()
    provider.respond_as_utility = lambda body: Reply(parrot(body), hold=go_on)
    alice.patch(f"/api/conversations/{alice.store('chat', MARKER)['conversation']}/", {"title": "Mine"})
    for number in range(21):
        alice.store("chat", f"Line {number}")
    eventually(lambda: provider.utility_requests)
    alice.delete(f"{CHAT}messages/1/")
    go_on.set()
    site.settle()
    assert places_holding(MARKER) == []
    assert alice.get(CHAT)["summary"] == "Nothing much"


def test_deleting_a_conversation_ends_its_reply_and_still_counts_the_call(site, alice, provider):
    provider.queue(Reply(f"{MARKER} and more", hold=threading.Event(), hold_after=1))
    socket = alice.socket()
    socket.say("chat", "Hi")
    socket.until("delta")
    alice.delete(CHAT)
    assert socket.until("done")["message"]["status"] == "stopped"
    site.settle()
    assert places_holding(MARKER) == []
    assert UsageRecord.objects.get().completion_tokens > 0


def test_a_temporary_chat_expires_is_unlisted_and_is_never_remembered(alice):
    alice.ask("chat", "Hi", settings={"temporary": True})
    chat = alice.patch(CHAT, {"remember": True, "ttl_seconds": None})
    assert (chat["remember"], chat["ttl_seconds"]) == (False, 24 * 3600)
    assert alice.get("/api/conversations/")["results"] == []


@pytest.mark.parametrize("given", [{"temporary": True}, {"ttl_seconds": 24 * 3600}])
def test_only_a_new_time_to_live_moves_the_expiry_without_a_message(alice, given):
    expiry = alice.post("/api/conversations/", {"id": "chat", **given})["expires_at"]
    for change in ({"title": "Renamed"}, {"ttl_seconds": 24 * 3600}):
        assert alice.patch(CHAT, change)["expires_at"] == expiry
    assert alice.patch(CHAT, {"ttl_seconds": 60})["expires_at"] < expiry


def test_the_time_to_live_counts_from_the_last_message_and_an_expired_id_is_free_again(alice):
    alice.store("chat", "Old")
    assert alice.get(CHAT)["expires_at"] is None
    first = alice.patch(CHAT, {"ttl_seconds": 7 * 24 * 3600})["expires_at"]
    alice.store("chat", "Newer")
    assert alice.get(CHAT)["expires_at"] > first
    Conversation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert alice.store("chat", "Anew")["seq_id"] == 1


def test_the_only_administrator_cannot_leave_the_others_without_one(admin, alice):
    assert admin.post("/api/auth/delete/", {"password": PASSWORD}, 409)["error"]["code"] == "last_admin"


def test_a_gap_behind_a_running_reply_leaves_the_summary_where_a_deletion_finds_it(site, alice, provider):
    provider.respond_as_utility = parrot
    alice.store("chat", MARKER)
    for number in range(19):
        alice.store("chat", f"Line {number}")
    covered = eventually(lambda: alice.get(CHAT)["summarized_until"])
    provider.queue(Reply("Slow reply", hold=(go_on := threading.Event()), hold_after=1))
    socket = alice.socket()
    socket.say("chat", "Hi")
    socket.until("delta")
    alice.post(f"{CHAT}messages/", [{"role": "user", "content": "More"}] * (window.FEWEST_MESSAGES - 1))
    eventually(lambda: Conversation.objects.get().upkeep_at is None)
    kept = alice.get(CHAT)["summarized_until"]
    go_on.set()
    site.settle()
    alice.delete(f"{CHAT}messages/1/")
    assert (places_holding(MARKER), kept) == ([], covered)


def test_a_link_does_not_show_a_title_that_was_made_from_a_later_message(site, alice):
    alice.store("chat", "Shared words")
    link = alice.post(f"{CHAT}shares/")["url"]
    alice.store("chat", MARKER)
    alice.delete(f"{CHAT}messages/1/")
    assert alice.get(CHAT)["title"] == MARKER
    assert MARKER not in site.stranger().request("GET", link, expect=200).text


def test_an_end_user_goes_in_parts_and_not_a_conversation_at_a_time(site, alice, queries, monkeypatch, unlimited):
    monkeypatch.setattr(deletion, "CONVERSATIONS_AT_ONCE", 10)
    counts = {}
    for chats in (1, 10, 11):
        for number in range(chats):
            alice.store(f"chat{number}", MARKER, end_user="bob")
        alice.store("kept", "Hello", end_user="eve")
        with queries() as made:
            alice.delete("/api/end-users/bob/")
        counts[chats] = len(made)
        assert places_holding(MARKER) == []
    assert counts[10] <= counts[1] < counts[11]
    assert len(alice.messages("kept")) == 3


def test_a_long_chat_is_hidden_at_once_and_its_removal_outlasts_a_crash(site, alice, provider, monkeypatch):
    def die_at_the_second_part():
        if Message.objects.count() < 7:
            raise OSError("The process ends here")

    alice.post(f"{CHAT}messages/", [{"role": "user", "content": f"My code is {MARKER}"}] * 7)
    link = alice.post(f"{CHAT}shares/")["url"]
    monkeypatch.setattr(deletion, "MESSAGES_AT_ONCE", 3)
    monkeypatch.setattr(tasks, "DELETION_LOST_AFTER", timedelta(days=1))
    with monkeypatch.context() as patch:
        patch.setattr(deletion, "give_way", die_at_the_second_part)
        alice.request("DELETE", CHAT, expect=500)
    assert Message.objects.count() == 4
    assert alice.get("/api/conversations/")["results"] == alice.get("/api/search/", q=MARKER)["results"] == []
    site.stranger().request("GET", link, expect=404)
    alice.ask("chat", "What is my code?")
    assert MARKER not in str(provider.requests)

    monkeypatch.setattr(tasks, "DELETION_LOST_AFTER", timedelta(0))
    tasks.delete_expired()
    site.settle()
    assert (places_holding(MARKER), len(alice.messages("chat"))) == ([], 2)


def test_what_other_chats_retold_of_a_long_chat_is_withheld_though_it_goes_in_parts(site, alice, provider, monkeypatch):
    monkeypatch.setattr(deletion, "MESSAGES_AT_ONCE", 1)
    for line in ("Hello", f"The gate code is {MARKER}", f"Again, the gate code is {MARKER}"):
        alice.store("chat", line)
    provider.queue(Reply(f"It is {MARKER}. Enjoy the garden."))
    assert alice.ask("other", "What is the gate code?")["sources"]
    alice.delete(CHAT)
    site.settle()
    alice.ask("other", "And again?")
    assert (MARKER in str(provider.requests[-1]), "Enjoy the garden" in str(provider.requests[-1])) == (False, True)


def test_a_deletion_that_failed_midway_is_finished_before_its_retry_is_answered(site, alice, provider, monkeypatch):
    alice.store("chat", f"The gate code is {MARKER}")
    provider.queue(Reply(f"It is {MARKER}."))
    assert alice.ask("other", "What is the gate code?")["sources"]
    with monkeypatch.context() as patch:
        patch.setattr(deletion, "finish_deleting", lambda _chat: 1 / 0)
        alice.request("DELETE", CHAT, expect=500)
    alice.request("DELETE", CHAT, expect=404)
    alice.ask("other", "And again?")
    assert MARKER not in str(provider.requests[-1])


def test_an_end_users_long_chat_goes_in_parts_of_bounded_size(site, alice, monkeypatch):
    monkeypatch.setattr(deletion, "MESSAGES_AT_ONCE", 4)
    monkeypatch.setattr(deletion, "CHARACTERS_AT_ONCE", 1000)
    lines = [MARKER] * 5 + [MARKER * 100] * 2
    alice.post(f"{CHAT}messages/?end_user=bob", [{"role": "user", "content": line} for line in lines])
    sizes = []
    signals.messages_deleting.connect(note := lambda ids, **_signal: sizes.append(len(ids)))
    alice.delete("/api/end-users/bob/")
    signals.messages_deleting.disconnect(note)
    assert (sizes, places_holding(MARKER)) == ([4, 2, 1], [])
