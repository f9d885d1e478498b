"""Reading imported or skipped messages for facts, which waits until the user asks."""

import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from conversations.models import Conversation, Message, Scope
from conversations.visibility import Visibility
from memory.facts import tasks
from memory.facts.actions import ledger
from memory.facts.distilling import backlog, batch, live, retries
from memory.facts.models import Skipped
from providers import catalog
from providers.models import Provider
from providers.types import ProviderError
from tests.facts.helpers import add, texts
from tests.support.clients import eventually
from tests.support.fake_provider import Reply

DISTIL = "/api/memory/distil/"


@pytest.fixture
def skipped(alice, distiller, monkeypatch):
    monkeypatch.setattr(retries, "AFTER_NONSENSE", (0.001,))
    monkeypatch.setattr(retries, "DURING_AN_OUTAGE", (0, 0))
    distiller.teach("I keep bees", "Keeps bees")
    distiller.wrap = lambda answer: "Nonsense"
    alice.store("a", "I keep bees")
    eventually(lambda: distiller.run() or not live.behind())


def unread(caller):
    state = eventually(lambda: not (state := caller.get(DISTIL))["running"] and state)
    return state["messages"], state["skipped"]


def test_a_batch_that_keeps_failing_costs_no_more_and_is_unread_until_the_user_asks(
    alice, outsider, distiller, skipped
):
    outsider.store("a", "Hello")
    outsider.post(DISTIL)
    tasks.resume_conversations()
    tasks.resume_scopes()
    distiller.run()
    assert (len(distiller.calls), unread(alice), unread(outsider)) == (2, (1, 1), (0, 0))
    alice.post(DISTIL)
    assert (unread(alice), len(distiller.calls)) == ((1, 1), 4)
    assert "could not be read" in alice.get(DISTIL)["error"]
    distiller.wrap = str
    alice.post(DISTIL)
    assert (unread(alice), texts(alice)) == ((0, 0), ["Keeps bees"])


def test_a_skipped_message_is_read_though_later_history_has_been(alice, distiller, skipped):
    distiller.wrap = lambda answer: "Nonsense" if "bees" in answer else answer
    store_backlog(alice, "old", ["I keep cows"])
    alice.post(DISTIL)
    assert unread(alice) == (1, 1)
    distiller.wrap = str
    alice.post(DISTIL)
    assert (unread(alice), texts(alice)) == ((0, 0), ["Keeps bees"])
    assert sum("cows" in call for call in distiller.calls) == 1


@pytest.mark.parametrize("change", ["rewritten", "deleted", "not remembered"])
def test_a_skipped_message_that_changes_is_no_longer_unread(alice, distiller, skipped, change):
    distiller.wrap = str
    if change == "rewritten":
        alice.patch("/api/conversations/a/messages/1/", {"content": "I keep goats"})
    elif change == "deleted":
        alice.delete("/api/conversations/a/")
    else:
        alice.patch("/api/conversations/a/", {"remember": False})
    distiller.run()
    assert unread(alice) == (0, 0)
    alice.post(DISTIL)
    assert (unread(alice), texts(alice)) == ((0, 0), [])


def store_backlog(caller, conversation, contents, **fields):
    given = [{"role": "user", "content": content, **fields} for content in contents]
    caller.post(f"/api/conversations/{conversation}/messages/", given)


def test_backlog_is_read_only_when_asked_and_old_news_does_not_replace_new(alice, distiller):
    distiller.teach("I live in Porto", "Lives in Porto", ["user", "lives in", "Porto"], exclusive=True)
    add(alice, "I live in Ghent")
    store_backlog(alice, "old", ["I live in Porto"], created_at="2020-01-01T00:00:00Z")
    store_backlog(alice, "other", [f"I did thing {number}" for number in range(49)])
    tasks.resume_conversations()
    tasks.resume_scopes()
    distiller.run()
    estimate = alice.get(DISTIL)
    assert (estimate["messages"], estimate["calls"], estimate["running"], distiller.calls) == (50, 2, False, [])

    alice.post(DISTIL)
    eventually(lambda: not alice.get(DISTIL)["running"])
    assert (len(distiller.calls), alice.get(DISTIL)["messages"]) == (2, 0)
    assert (texts(alice), texts(alice, status="superseded")) == (["I live in Ghent"], ["Lives in Porto"])

    store_backlog(alice, "later", ["I keep bees"])
    tasks.resume_scopes()
    distiller.run()
    assert len(distiller.calls) == 2


def test_a_backlog_run_can_be_stopped(alice, site, distiller):
    hold = threading.Event()
    distiller.wrap = lambda answer: Reply(answer, hold=hold)
    store_backlog(alice, "old", [f"I did thing {number}" for number in range(50)])
    assert alice.post(DISTIL)["running"]
    eventually(lambda: distiller.calls)
    assert not alice.delete(DISTIL, expect=200)["running"]
    hold.set()
    site.settle()
    assert (len(distiller.calls), alice.get(DISTIL)["messages"]) == (1, 10)


@pytest.mark.parametrize(("answer", "reason"), [(Reply(status=401), "key"), ("Nonsense", "could not be read")])
def test_a_backlog_run_that_keeps_failing_stops_with_its_reason_and_loses_nothing(
    alice, distiller, monkeypatch, answer, reason
):
    monkeypatch.setattr(retries, "DURING_AN_OUTAGE", (0, 0))
    distiller.wrap = lambda _: answer
    store_backlog(alice, "old", ["I keep bees"])
    alice.post(DISTIL)
    assert reason in eventually(lambda: alice.get(DISTIL)["error"])
    assert alice.get(DISTIL)["messages"] == 1


def test_a_batch_that_a_backlog_run_passes_over_stays_unread(alice, distiller, monkeypatch):
    monkeypatch.setattr(retries, "DURING_AN_OUTAGE", (0, 0))
    distiller.teach("I keep bees", "Keeps bees")
    distiller.wrap = lambda answer: "Nonsense" if "bees" in answer else answer
    store_backlog(alice, "old", ["I keep bees", *(f"I did thing {number}" for number in range(49))])
    alice.post(DISTIL)
    assert (unread(alice), len(distiller.calls)) == ((40, 40), 3)
    distiller.wrap = str
    alice.post(DISTIL)
    assert (unread(alice), len(distiller.calls), texts(alice)) == ((0, 0), 4, ["Keeps bees"])


def skip(caller, conversation, contents):
    """As a run over imported history leaves what it gave up on."""
    store_backlog(caller, conversation, contents)
    messages = list(Message.objects.filter(conversation__public_id=conversation))
    batch.note_outcome(messages, is_given_up=True)
    ledger.save(messages[0].scope_id, backlog_read=max(each.pk for each in messages))


def test_skipped_messages_go_to_the_model_of_their_own_chat(alice, distiller, settings, monkeypatch):
    asked = set()

    def ask_model(account, purpose, model, prompt, schema):
        asked.add((model.name, "secrets" in prompt[1]["content"]))
        return '{"facts": []}'

    monkeypatch.setattr(batch, "ask_model", ask_model)
    settings.LONGTHREAD_UTILITY_MODEL = ""
    stored = Provider.objects.create(name="Home", base_url=settings.OPENAI_BASE_URL)
    stored.chat_models.create(name="local")
    for chat, words in (("a", "I keep bees"), ("private", "I keep secrets"), ("c", "I keep cows")):
        skip(alice, chat, [words, f"{words} too"])
    alice.patch("/api/conversations/private/", {"model": "local"})
    default = catalog.chat_model().name
    assert set(alice.get(DISTIL)["model"].split(", ")) == {default, "local"}
    alice.post(DISTIL)
    assert unread(alice) == (0, 0)
    assert asked == {(default, False), ("local", True)}


@pytest.mark.parametrize(
    ("refused", "left", "most_calls"), [([0], 1, 12), ([17], 1, 17), ([39], 1, 15), (range(40), 40, 7)]
)
def test_a_skipped_batch_that_fails_again_is_read_in_parts(alice, distiller, monkeypatch, refused, left, most_calls):
    monkeypatch.setattr(retries, "DURING_AN_OUTAGE", (0, 0))
    calls = []

    def ask_model(account, purpose, model, prompt, schema):
        calls.append(prompt)
        if "poison" in prompt[1]["content"]:
            raise ProviderError("content_filter", "Filtered.")
        return '{"facts": []}'

    monkeypatch.setattr(batch, "ask_model", ask_model)
    skip(alice, "a", [f"I keep {'poison' if number in refused else 'bees'} in box {number}" for number in range(40)])
    alice.post(DISTIL)
    assert unread(alice) == (left, left)
    assert len(calls) <= most_calls
    assert Skipped.objects.filter(message__content__contains="poison").count() == left


def test_an_expired_chat_is_not_read_while_its_rows_remain(alice, distiller, monkeypatch):
    skip(alice, "a", ["I keep bees"])
    scope, messages = Scope.objects.get(), list(Message.objects.all())
    # The sweep keeps the real time, so it cannot erase the chat meanwhile.
    Conversation.objects.update(expires_at=timezone.now() + timedelta(days=1))
    monkeypatch.setattr(
        "conversations.models.conversation.timezone", SimpleNamespace(now=lambda: timezone.now() + timedelta(days=2))
    )
    assert unread(alice) == (0, 0)
    assert batch.read(Visibility.within(scope, None), catalog.utility_model(), messages).is_outdated
    assert not distiller.calls


def test_a_run_that_ends_while_it_is_described_is_not_shown_as_over_without_its_error(alice, monkeypatch):
    monkeypatch.setattr(backlog, "advance", lambda scope_id: None)
    store_backlog(alice, "old", ["I keep bees"])
    backlog.start(scope := Scope.objects.get())
    monkeypatch.setattr(backlog, "estimate_tokens", lambda text: backlog.stop(scope, "Broken") or 1)
    states = [backlog.describe(scope) for _ in range(2)]
    assert [(each["running"], each["error"]) for each in states] == [(True, ""), (False, "Broken")]


def test_a_backlog_run_waits_out_an_outage_and_says_why(alice, distiller, monkeypatch):
    monkeypatch.setattr(retries, "DURING_AN_OUTAGE", (0.01, 0.01))
    distiller.teach("I keep bees", "Keeps bees")
    distiller.wrap = lambda _: Reply(status=503)
    store_backlog(alice, "old", ["I keep bees"])
    alice.post(DISTIL)
    assert eventually(lambda: (state := alice.get(DISTIL))["error"] and state)["running"]
    distiller.wrap = str
    eventually(lambda: distiller.run() or not alice.get(DISTIL)["running"])
    assert (texts(alice), alice.get(DISTIL)["error"]) == (["Keeps bees"], "")


def test_with_only_the_starter_model_nothing_is_distilled(alice, distiller, settings):
    settings.OPENAI_BASE_URL = settings.OPENAI_API_KEY = settings.LONGTHREAD_MODEL = ""
    settings.LONGTHREAD_UTILITY_MODEL = ""
    alice.store("a", "I keep bees. Remember that I keep goats.")
    store_backlog(alice, "old", ["I keep cows"])
    distiller.run()
    assert (texts(alice), list(live.behind())) == (["I keep goats"], [])
    assert alice.post(DISTIL, expect=409)["error"]["code"] == "no_provider"
