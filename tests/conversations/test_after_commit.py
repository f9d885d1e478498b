import threading
from datetime import timedelta

from django.db import OperationalError, connection
from django.utils import timezone

from conversations.actions import replies
from conversations.actions.locks import changing
from conversations.context import window
from conversations.models import ActiveReply
from tests.support.fake_provider import Reply


def test_a_database_that_goes_just_after_a_replys_commit_costs_neither_its_end_nor_the_next(
    alice, provider, monkeypatch
):
    def fail(*given):
        raise OperationalError

    provider.queue(Reply("First", hold=(hold := threading.Event())), "Second")
    socket = alice.socket()
    socket.say("chat", "One")
    socket.say("chat", "Two")
    socket.settle()
    monkeypatch.setattr(window, "keep", fail)
    hold.set()
    assert [socket.until("done")["message"]["content"] for _ in range(2)] == ["First", "Second"]


def test_watchers_are_told_the_stored_text_of_a_reply_whose_slow_owner_was_taken_for_dead(alice, provider, monkeypatch):
    provider.queue(Reply("Never sent", hold=threading.Event()))
    socket = alice.socket()
    socket.say("chat", "One")
    socket.settle()
    active, end = ActiveReply.objects.get(), replies._end_as_it_stands

    def save_late():
        replies.checkpoint([("Late text", "", active.pk)], ())
        connection.close()

    def end_during_a_checkpoint(*given):
        owner.start()
        owner.join(0.3)
        end(*given)

    owner = threading.Thread(target=save_late)
    monkeypatch.setattr(replies, "_end_as_it_stands", end_during_a_checkpoint)
    with changing(active.conversation) as conversation:
        replies.interrupt_orphans(conversation, timezone.now() + timedelta(days=1), ())
    owner.join()
    assert socket.until("done")["message"]["content"] == alice.messages("chat")[1]["content"]
