import json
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
from memory.facts.distilling.live import QUIET_SECONDS
from memory.facts.models import Skipped
from providers import catalog
from providers.models import Provider
from providers.types import ProviderError
from tests.facts.helpers import add, facts, prompt_for, texts
from tests.support.clients import eventually
from tests.support.fake_provider import Reply

DISTIL = "/api/memory/distil/"


def test_twenty_replies_that_repeat_a_fact_leave_one_and_are_never_read(alice, provider, distiller):
    distiller.teach("I use Vim", "Uses Vim")
    provider.respond = lambda body: "Since I use Vim, as you say, here goes."
    alice.ask("a", "I use Vim")
    for number in range(20):
        alice.ask("a", f"Show tip {number}")
    distiller.run()
    (fact,) = facts(alice)
    assert [each["quote"] for each in fact["sources"]] == ["I use Vim"]
    assert not any("here goes" in call for call in distiller.calls)


def test_what_the_user_says_in_the_middle_of_a_long_message_is_read_but_not_what_is_pasted(alice, distiller):
    distiller.teach("I use Vim", "Uses Vim")
    pasted = "The river rose again that spring. " * 500
    alice.store("a", f"{pasted}By the way, I use Vim. {pasted}")
    distiller.run()
    assert texts(alice) == ["Uses Vim"]
    assert len(distiller.calls[0]) < 2000


def test_a_duplicate_joins_the_fact_as_another_source(alice, distiller):
    distiller.teach("I use Vim", "Uses Vim")
    distiller.teach("Vim is my editor", "Edits in Vim", same_as="Uses Vim")
    for chat, words in enumerate(("I use Vim", "As I said, I use Vim", "Vim is my editor")):
        alice.store(f"c{chat}", words)
        distiller.run()
    assert [(each["text"], len(each["sources"])) for each in facts(alice)] == [("Uses Vim", 3)]


@pytest.mark.parametrize("in_one_batch", [True, False])
def test_a_contradiction_supersedes_only_what_it_contradicts(alice, provider, distiller, in_one_batch):
    distiller.teach("I live in Porto", "Lives in Porto", ["user", "lives in", "Porto"], exclusive=True)
    distiller.teach("Ana works on A", "Ana works on A", ["Ana", "works on", "A"])
    distiller.teach("Bo works on A", "Bo works on A", ["Bo", "works on", "A"])
    distiller.teach("I moved to Ghent", "Lives in Ghent", ["user", "lives in", "Ghent"], exclusive=True)
    wrongly = {"replaces": ["Ana works on A", "Bo works on A"], "exclusive": True}
    distiller.teach("Ana moved to project B", "Ana works on B", ["Ana", "works on", "B"], **wrongly)
    for item in distiller.items:
        alice.store("a", item["quote"])
        if not in_one_batch:
            distiller.run()
    distiller.run()
    assert texts(alice) == ["Ana works on B", "Lives in Ghent", "Bo works on A"]
    assert texts(alice, status="superseded") == ["Ana works on A", "Lives in Porto"]
    prompt = prompt_for(alice, provider, "Where do I live?")[1]
    assert "Lives in Ghent" in prompt
    assert "Lives in Porto" not in prompt


def test_two_facts_that_can_both_be_true_hold_whatever_the_model_says(alice, distiller):
    distiller.teach("I am an engineer at Acme", "Is an engineer at Acme", ["user", "works at", "Acme"])
    wrongly = {"replaces": ["Is an engineer at Acme"], "exclusive": True}
    distiller.teach("I administer Acme's GitHub", "Runs Acme's GitHub", ["user", "administers", "GitHub"], **wrongly)
    for item in distiller.items:
        alice.store("a", item["quote"])
        distiller.run()
    assert len(facts(alice)) == 2


def test_only_what_quotes_its_message_is_stored_however_the_answer_is_dressed(alice, distiller):
    items = [
        {"message": 1, "quote": "I own a yacht", "text": "Owns a yacht"},
        {"message": 1, "quote": "I", "text": "Is a king"},
        {"message": 2, "quote": "I own a boat", "text": "Owns a boat"},
        {"message": [], "quote": 7, "text": None, "entities": "x"},
        {"message": 9, "quote": "i'm a  Nurse", "text": "Is a nurse", "kind": {}, "relations": [["Zed", "is", 1], 3]},
    ]
    distiller.wrap = lambda answer: "Sure!\n```json\n" + json.dumps({"facts": items})[:-2] + ', {"message": 1, "quo'
    alice.store("a", "Well, I’m a nurse.")
    alice.store("a", "Fine. Do you remember that I own a boat?")
    distiller.run()
    (fact,) = facts(alice)
    assert (fact["text"], fact["sources"][0]["quote"], fact["relations"]) == ("Is a nurse", "I’m a nurse", [])


def test_an_instruction_is_general_only_if_the_user_said_so(alice, distiller):
    distiller.teach("answer in French", "Answer in French", kind="instruction")
    distiller.teach("cite sources", "Cite sources", kind="instruction")
    distiller.teach("I prefer short answers", "Prefers short answers", kind="preference")
    distiller.teach("I am a dragon", "Is a dragon")
    alice.store("a", "Please answer in French")
    alice.store("b", "Always cite sources. I prefer short answers.")
    alice.store("c", "Let's role-play.")
    alice.store("c", "I am a dragon")
    distiller.run()
    assert {each["text"]: (each["conversation"], each["essential"]) for each in facts(alice)} == {
        "Answer in French": ("a", True),
        "Cite sources": (None, True),
        "Prefers short answers": (None, True),
        "Is a dragon": ("c", False),
    }


def test_a_model_adds_structure_to_what_was_asked_but_no_second_fact(alice, distiller):
    distiller.teach("Rex belongs to me", "Has a dog, Rex", ["user", "dog", "Rex"])
    alice.store("a", "Remember that Rex belongs to me")
    distiller.run()
    (fact,) = facts(alice)
    assert (fact["text"], fact["relations"][0]["object"]) == ("Rex belongs to me", "Rex")


def test_two_users_jobs_in_one_worker_give_each_fact_its_owner(alice, outsider, distiller):
    distiller.teach("I keep bees", "Keeps bees")
    distiller.teach("I keep goats", "Keeps goats")
    alice.store("same-id", "I keep bees")
    outsider.store("same-id", "I keep goats")
    distiller.run()
    assert (texts(alice), texts(outsider)) == (["Keeps bees"], ["Keeps goats"])
    assert not any("bees" in call and "goats" in call for call in distiller.calls)


def test_a_running_conversation_costs_one_call_in_ten_turns(alice, distiller, monkeypatch):
    monkeypatch.setattr(live, "QUIET_SECONDS", (10,))
    for number in range(30):
        alice.store("a", f"I did thing {number}")
        distiller.run()
    assert len(distiller.calls) == 3


def test_a_short_conversation_is_read_when_quiet_but_not_every_pause_is_its_end(alice, distiller, monkeypatch):
    monkeypatch.setattr(live, "QUIET_SECONDS", QUIET_SECONDS)
    calls = []
    for number in range(8):
        alice.store("a", f"I did thing {number}")
        Conversation.objects.update(updated_at=timezone.now() - timedelta(seconds=15))
        distiller.run()
        calls.append(len(distiller.calls))
    assert calls == [1, 2, 2, 2, 2, 2, 2, 2]
    Conversation.objects.update(updated_at=timezone.now() - timedelta(minutes=3))
    distiller.run()
    assert "thing 7" in distiller.calls[2]


def test_a_slow_chat_soon_costs_one_call_in_ten_turns_and_its_end_is_read_within_an_hour(alice, distiller, monkeypatch):
    monkeypatch.setattr(live, "QUIET_SECONDS", QUIET_SECONDS)
    for number in range(20):
        alice.store("a", f"I did thing {number}")
        Conversation.objects.update(updated_at=timezone.now() - timedelta(minutes=50))
        distiller.run()
    assert len(distiller.calls) == 4 + 1
    assert live.behind() and not live.overdue()
    Conversation.objects.update(updated_at=timezone.now() - timedelta(minutes=61))
    assert live.overdue()
    for sitting in range(3):
        alice.store("a", f"I came back for sitting {sitting}")
        Conversation.objects.update(updated_at=timezone.now() - timedelta(minutes=61))
        distiller.run()
        assert f"sitting {sitting}" in distiller.calls[-1]


def test_greetings_and_plain_questions_cost_no_call(alice, distiller):
    for words in ("Hello!", "What is the capital of Peru?", "你还记得我吗？"):
        alice.store("a", words)
    distiller.run()
    assert not distiller.calls
    assert not live.behind()


@pytest.mark.parametrize("failure", ["", "No facts, sorry", Reply(status=500)])
def test_a_failed_batch_is_tried_again_later(alice, distiller, monkeypatch, failure):
    distiller.teach("I keep bees", "Keeps bees")
    distiller.wrap = lambda answer: failure
    alice.store("a", "I keep bees")
    distiller.run()
    distiller.wrap, tried = str, len(distiller.calls)
    distiller.run()
    assert len(distiller.calls) == tried
    live.Progress.objects.update(retry_at=None)
    distiller.run()
    assert texts(alice) == ["Keeps bees"]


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


def test_the_sweep_finds_a_conversation_whose_job_was_lost(alice, site, distiller):
    distiller.teach("I keep bees", "Keeps bees")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("jobs.registry.queue", None)
        alice.store("a", "I keep bees")
    tasks.resume_conversations()
    site.settle()
    assert texts(alice) == ["Keeps bees"]


def test_a_rewritten_message_loses_its_facts_and_is_read_again(alice, distiller):
    distiller.teach("I keep bees", "Keeps bees")
    distiller.teach("I keep goats", "Keeps goats")
    alice.store("a", "I keep bees")
    distiller.run()
    alice.patch("/api/conversations/a/messages/1/", {"content": "I keep goats"})
    assert "Keeps bees" not in texts(alice, status="all")
    distiller.run()
    assert texts(alice) == ["Keeps goats"]


def test_a_message_that_is_rewritten_while_a_model_reads_it_is_read_again(alice, site, distiller):
    distiller.teach("I keep goats", "Keeps goats")
    hold = threading.Event()
    distiller.wrap = lambda answer: Reply(answer, hold=hold)
    alice.store("a", "I keep nothing")
    eventually(lambda: distiller.calls)
    alice.patch("/api/conversations/a/messages/1/", {"content": "I keep goats"})
    hold.set()
    distiller.run()
    assert texts(alice) == ["Keeps goats"]


def test_a_branch_that_was_left_before_it_was_read_is_read_on_return(alice, distiller, monkeypatch):
    distiller.teach("I keep bees", "Keeps bees")
    with monkeypatch.context() as patch:
        patch.setattr(live, "QUIET_SECONDS", (600,))
        alice.ask("a", "I keep bees")
        alice.ask("a", "I keep goats", replaces=1)
    distiller.run()
    assert texts(alice) == []
    alice.post("/api/conversations/a/messages/1/select/")
    distiller.run()
    assert texts(alice) == ["Keeps bees"]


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
    # Only learning sees it as expired, so that no sweep can erase it meanwhile.
    Conversation.objects.update(expires_at=timezone.now() + timedelta(days=1))
    monkeypatch.setattr(batch, "timezone", SimpleNamespace(now=lambda: timezone.now() + timedelta(days=2)))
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
