import threading

import pytest

from providers.models import Provider
from tests.support.clients import eventually
from tests.support.fake_provider import Reply

MODELS = ["fake-model", "second", "third"]


@pytest.fixture
def models(site, provider):
    other = Provider.objects.create(name="Other", base_url=provider.url)
    for name in MODELS[1:]:
        other.chat_models.create(name=name)


def test_models_answer_at_once_and_only_the_kept_reply_is_read_later(alice, provider, models):
    go_on = threading.Event()
    provider.queue(*(Reply(f"Answer-{n} ends", hold=go_on, hold_after=1) for n in range(3)))
    socket = alice.socket()
    socket.say("c", "Which?", models=MODELS)
    eventually(lambda: len(provider.requests) == 3)
    assert sorted(body["model"] for body in provider.requests) == MODELS
    assert all(body["messages"][-1]["content"].endswith("Which?") for body in provider.requests)
    socket.say("c", "Queued")
    socket.settle()
    go_on.set()
    ended = [socket.until("done")["message"] for _ in range(4)]
    versions = sorted(ended[:3], key=lambda reply: reply["seq_id"])
    assert [(each["model"], each["siblings"]) for each in versions] == [(name, [2, 3, 4]) for name in MODELS]

    def answers_read():
        return [each["content"] for each in provider.requests[-1]["messages"] if "Answer-" in str(each["content"])]

    assert answers_read() == [versions[0]["content"]]
    alice.post("/api/conversations/c/messages/4/select/")
    alice.ask("c", "Go on")
    assert answers_read() == [versions[2]["content"]]


def test_stop_ends_them_all_and_an_unknown_model_stores_nothing(alice, provider, models):
    provider.queue(*[Reply("one two", hold=threading.Event(), hold_after=1)] * 2)
    socket = alice.socket()
    socket.say("c", "Which?", models=["second", "missing"])
    assert socket.until("error")["code"] == "unknown_model"
    alice.get("/api/conversations/c/", 404)
    socket.say("c", "Which?", models=MODELS[:2])
    socket.send("stop", conversation="c")
    assert [socket.until("done")["message"]["status"] for _ in range(2)] == ["stopped"] * 2


def test_versions_are_of_one_role_after_a_question_is_deleted(alice):
    alice.ask("c", "First")
    alice.ask("c", "Second", replaces=1)
    alice.delete("/api/conversations/c/messages/1/")
    assert [message["siblings"] for message in alice.messages("c")] == [[3], [4]]
