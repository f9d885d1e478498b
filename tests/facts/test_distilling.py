import json
import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from conversations.models import Conversation
from memory.facts import tasks
from memory.facts.distilling import live
from memory.facts.distilling.live import QUIET_SECONDS
from tests.facts.helpers import facts, prompt_for, texts
from tests.support.clients import eventually
from tests.support.fake_provider import Reply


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
