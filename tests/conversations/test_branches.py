import threading

from conversations import events
from conversations.actions import branches
from conversations.models import Conversation
from runtime import bus
from tests.support.clients import eventually
from tests.support.fake_provider import Reply

CHAT = "/api/conversations/chat/"


def said(caller):
    return [each["content"] for each in caller.messages("chat")]


def history(request):
    return [each["content"] for each in request["messages"][1:-1]]


def test_switching_between_answers_hides_and_overwrites_nothing(alice, provider):
    provider.queue(*map(Reply, ("first", "second", "b", "d", "x", "y")))
    alice.ask("chat", "Q")
    again = alice.post(f"{CHAT}messages/2/regenerate/")["reply"]
    assert (again["seq_id"], again["parent"], again["siblings"]) == (3, 1, [2, 3])
    assert history(provider.requests[-1]) == []
    alice.ask("chat", "a")
    alice.ask("chat", "c")
    alice.post(f"{CHAT}messages/2/select/")
    assert said(alice) == ["Q", "first"]
    alice.ask("chat", "on the first")
    assert history(provider.requests[-1]) == ["Q", "first"]
    alice.post(f"{CHAT}messages/3/select/")
    assert said(alice) == ["Q", "second", "a", "b", "c", "d"]
    alice.ask("chat", "on the second")
    assert history(provider.requests[-1]) == ["Q", "second", "a", "b", "c", "d"]


def test_edit_and_resend_makes_a_sibling_and_deleting_it_brings_the_other_back(alice, provider):
    provider.queue(Reply("old answer"), Reply("new answer"))
    alice.ask("chat", "old")
    alice.ask("chat", "new", replaces=1)
    assert [(each["content"], each["siblings"]) for each in alice.messages("chat")] == [
        ("new", [1, 3]),
        ("new answer", [4]),
    ]
    assert history(provider.requests[-1]) == []
    alice.delete(f"{CHAT}messages/4/")
    alice.delete(f"{CHAT}messages/3/")
    assert said(alice) == ["old", "old answer"]


def test_an_edit_or_a_deletion_is_in_the_very_next_prompt(alice, provider):
    provider.respond = lambda body: "ok"
    for text in ("one", "two", "three"):
        alice.ask("chat", text)
    alice.patch(f"{CHAT}messages/1/", {"content": "uno"})
    alice.delete(f"{CHAT}messages/4/")
    assert alice.get(f"{CHAT}messages/5/")["parent"] == 3
    alice.ask("chat", "four")
    assert history(provider.requests[-1]) == ["uno", "ok", "two\n\nthree", "ok"]


def test_a_cut_off_reply_is_continued_in_place(alice, provider):
    provider.queue(Reply("Once upon", finish_reason="length"), Reply(" a time"))
    assert alice.ask("chat", "A story")["finish_reason"] == "length"
    socket, before = alice.socket(), alice.get(CHAT)["updated_at"]
    socket.send("continue", conversation="chat", seq_id=2)
    reply = socket.until("done")["message"]
    assert reply["content"] == socket.text_of(2) == "Once upon a time"
    assert (reply["finish_reason"], reply["usage"]["completion_tokens"]) == ("stop", 14)
    assert history(provider.requests[-1]) == ["A story", "Once upon"]
    assert alice.get(CHAT)["updated_at"] > before
    alice.ask("chat", "More")
    assert history(provider.requests[-1]) == ["A story", "Once upon a time"]
    alice.post(f"{CHAT}messages/2/continue/", expect=400)


def test_the_branch_cannot_change_under_a_running_reply_but_it_can_be_deleted(alice, provider):
    alice.ask("chat", "One")
    provider.queue(Reply("never ends", hold=threading.Event(), hold_after=1), Reply("third"))
    socket = alice.socket()
    socket.say("chat", "Two")
    socket.say("chat", "Three")
    socket.settle()
    eventually(lambda: provider.open_streams)
    alice.post(f"{CHAT}messages/2/regenerate/", expect=409)
    alice.patch(f"{CHAT}messages/4/", {"content": "x"}, 409)
    alice.delete(f"{CHAT}messages/3/")
    assert [socket.until("done")["message"]["status"] for _ in range(2)] == ["stopped", "complete"]
    assert said(alice)[2:] == ["Three", "third"]
    assert "Two" not in history(provider.requests[-1])
    eventually(lambda: provider.aborted_streams == 1)


def test_another_processs_late_news_of_a_replys_first_ending_does_not_cut_its_continuation(alice, provider):
    go_on = threading.Event()
    provider.queue(Reply("Once", finish_reason="length"), Reply([" upon", " a time"], hold=go_on, hold_after=1))
    first = alice.ask("chat", "A story")
    socket = alice.socket()
    socket.send("continue", conversation="chat", seq_id=2)
    socket.until("delta")
    late = {"conversation": Conversation.objects.get().pk, "frames": [{"type": "done", "message": first}]}
    bus.publish(events.FRAMES, {**late, "process": "another"})
    socket.settle()
    go_on.set()
    assert socket.until("done")["message"]["content"] == alice.messages("chat")[1]["content"] == "Once upon a time"


def test_a_switch_reads_back_only_as_far_as_the_fork(alice, monkeypatch, queries):
    monkeypatch.setattr(branches, "PAGE", 10)
    alice.post(f"{CHAT}messages/", [{"role": "user", "content": f"Line {number}"} for number in range(1, 101)])
    alice.ask("chat", "Instead", replaces=76)
    with queries() as made:
        alice.post(f"{CHAT}messages/76/select/")
    assert said(alice) == [f"Line {number}" for number in range(1, 101)]
    assert sum(sql.endswith("DESC LIMIT 10") for sql in made) == 3
