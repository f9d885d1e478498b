import threading

import pytest

from providers.models import Provider
from tests.support.clients import eventually
from tests.support.fake_provider import Reply


@pytest.fixture
def connect(alice, admin, provider, settings):
    settings.LONGTHREAD_MODEL = ""

    def connect(server):
        provider.models = [{"id": "fake-model", "owned_by": server, "context_length": 32_000}]
        admin.post("/api/providers/", {"base_url": provider.url, "model": "fake-model"}, 201)
        assert Provider.objects.get().server == server
        alice.store("old", "My sister lives in Lyon")
        provider.requests.clear()

    return connect


def asked(provider):
    return [each for each in provider.requests if "tools" in each]


def test_llama_cpp_reads_the_next_prompts_start_ahead_and_the_next_turn_waits_for_that(alice, provider, connect):
    connect("llamacpp")
    provider.queue(Reply("In Lyon."), Reply("x", hold=(reading := threading.Event())))
    socket = alice.socket()
    socket.say("chat", "Where does my sister live?", settings={"title": "Family"})
    socket.until("done")
    eventually(lambda: len(asked(provider)) == 2)
    socket.say("chat", "Is that far from Paris?")
    socket.until("message")
    alice.ask("elsewhere", "Hello", settings={"title": "Greeting", "tools": []})
    assert len(asked(provider)) == 2
    reading.set()
    socket.until("done")
    first, ahead, second = asked(provider)[:3]
    assert "<recalled_memory>" in first["messages"][-1]["content"]
    assert (ahead["messages"][:-1], ahead["tools"], ahead["max_tokens"]) == (
        second["messages"][:-1],
        second["tools"],
        1,
    )


def test_a_turn_that_waited_for_it_lacks_what_was_deleted_meanwhile(alice, provider, connect):
    connect("llamacpp")
    provider.queue(Reply("In Lyon."), Reply("x", hold=(reading := threading.Event())))
    alice.ask("chat", "Where does my sister Zelda live?", settings={"title": "Family"})
    eventually(lambda: len(asked(provider)) == 2)
    (socket := alice.socket()).say("chat", "Is that far from Paris?")
    socket.until("message")
    alice.delete("/api/conversations/chat/messages/1/")
    reading.set()
    socket.until("done")
    assert "Paris" in str(later := asked(provider)[2:]) and "Zelda" not in str(later)


def test_no_other_server_is_asked_to_read_ahead(site, alice, provider, connect):
    connect("vllm")
    for question in ("Where does my sister live?", "Is that far from Paris?"):
        alice.ask("chat", question, settings={"title": "Family"})
    assert [each for each in provider.requests if each["max_tokens"] == 1] == []


def test_nothing_that_was_deleted_during_the_reply_is_read_ahead(site, alice, provider, connect):
    connect("llamacpp")
    provider.queue(Reply("In Lyon.", hold=(ending := threading.Event()), hold_after=1))
    socket = alice.socket()
    socket.say("chat", "Where does my sister live?", settings={"title": "Family"})
    socket.until("delta")
    alice.delete("/api/conversations/old/")
    ending.set()
    socket.until("done")
    alice.ask("chat", "Thanks")
    assert "Lyon" not in str(asked(provider)[1:])
