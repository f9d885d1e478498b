import threading
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection

from conversations.models import Scope
from memory.facts.models import Fact, Progress, partition_of
from retrieval.cache import indexes
from retrieval.index import Index
from retrieval.models import Embedding
from tests.facts.helpers import FACTS, add, facts, prompt_for, recalled, texts
from tests.support.clients import PASSWORD, eventually
from tests.support.fake_provider import Reply
from tests.support.site import places_holding

MARKER = "Zorblax"
QUESTION = "What is my parrot called?"


@pytest.fixture(autouse=True)
def _no_indexes_of_other_tests():
    for partition in list(indexes.partitions()):
        indexes.discard(partition)


def traces():
    """Every table, cache entry, index and write-ahead log that holds the marker."""
    found = places_holding(MARKER)
    for partition in indexes.partitions():
        index: Index | None = getattr(indexes._entries.get(partition), "index", None)
        if index and (index.keywords.row_counts([MARKER.lower()]).any() or MARKER in repr(vars(index))):
            found.append(partition)
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        # Only the log: closing the other files here would drop the server's locks on them.
        logs = database.parent.glob(f"{database.name}-wal")
        found += [log.name for log in logs if MARKER.encode() in log.read_bytes()]
    return found


def teach_the_parrot(distiller):
    entities = [{"name": MARKER, "kind": "pet"}]
    distiller.teach(f"parrot is {MARKER}", f"Has a parrot, {MARKER}", ["user", "parrot", MARKER], entities=entities)


@pytest.mark.usefixtures("word_embedder")
def test_a_fact_from_two_chats_outlives_one_and_leaves_no_trace_after_both(alice, provider, distiller, store):
    teach_the_parrot(distiller)
    provider.respond = lambda body: "Noted."
    for chat in "ab":
        alice.ask(chat, f"My parrot is {MARKER}")
        distiller.run()
    assert f"Has a parrot, {MARKER}" in prompt_for(alice, provider, QUESTION, "c")[1]
    partition = partition_of(Scope.objects.get().pk)
    assert {"facts_fact", "facts_source", partition} <= set(traces())
    assert Embedding.objects.filter(partition=partition).exists()

    alice.delete("/api/conversations/a/")
    assert [[each["conversation"] for each in fact["sources"]] for fact in facts(alice)] == [["b"]]
    assert f"Has a parrot, {MARKER}" in prompt_for(alice, provider, QUESTION, "d")[1]

    alice.delete("/api/conversations/b/")
    assert MARKER not in prompt_for(alice, provider, QUESTION, "c")[1]
    assert not traces()
    assert not Embedding.objects.filter(partition=partition).exists()
    assert not [source for each in alice.messages("c") for source in each["sources"] if source["kind"] == "fact"]
    assert alice.get("/api/memory/graph/")["relations"] == []


@pytest.mark.parametrize("what", ["message", "conversation", "end user", "account", "expiry"])
def test_after_any_deletion_the_marker_is_nowhere(alice, provider, distiller, word_embedder, what):
    teach_the_parrot(distiller)
    provider.respond = lambda body: "Noted."
    shop = alice.with_key()
    shop.ask("a", f"My parrot is {MARKER}. Remember to end with {MARKER}.", end_user="bob")
    distiller.run()
    assert len(facts(shop, end_user="bob")) == 2
    assert MARKER in prompt_for(shop, provider, QUESTION, "b", end_user="bob")[1]
    distiller.run()

    if what == "account":
        alice.post("/api/auth/delete/", {"password": PASSWORD})
    elif what == "expiry":
        shop.patch("/api/conversations/a/", {"ttl_seconds": 1})
        eventually(lambda: not Fact.objects.exists())
    else:
        paths = {
            "message": "conversations/a/messages/1",
            "conversation": "conversations/a",
            "end user": "end-users/bob",
        }
        shop.delete(f"/api/{paths[what]}/")
    if what != "account":
        assert MARKER not in prompt_for(shop, provider, QUESTION, "c", end_user="bob")[1]
    distiller.site.settle()
    assert not traces()
    assert not Embedding.objects.filter(partition__startswith="facts").exists()


def test_what_only_the_deleted_message_said_leaves_the_merged_fact(alice, distiller):
    distiller.teach(f"Vim with {MARKER}", f"Uses Vim with {MARKER}", ["user", "uses", MARKER])
    distiller.teach("I like Vim", "Uses Vim", same_as=f"Uses Vim with {MARKER}")
    for chat, words in (("a", f"I use Vim with {MARKER}"), ("b", "I like Vim")):
        alice.store(chat, words)
        distiller.run()
    alice.delete("/api/conversations/a/")
    assert texts(alice) == ["Uses Vim"]
    assert not places_holding(MARKER)


@pytest.mark.parametrize("how", ["delete the fact", "correct the fact", "delete its source"])
def test_neither_the_source_nor_a_reply_that_repeated_a_fact_brings_it_back(alice, provider, distiller, how):
    teach_the_parrot(distiller)
    provider.respond = lambda body: f"Your parrot is called {MARKER}."
    alice.ask("a", f"My parrot is {MARKER}")
    distiller.run()
    alice.ask("b", QUESTION)
    alice.ask("b", "Thanks")
    alice.store("c", "A parrot can live for decades")
    assert sum(MARKER in content for content in recalled(alice, "parrot")) == 4

    (fact,) = facts(alice)
    if how == "delete the fact":
        alice.delete(f"{FACTS}{fact['id']}/")
    elif how == "correct the fact":
        alice.patch(f"{FACTS}{fact['id']}/", {"text": "Has a parrot, Polly"})
    else:
        alice.delete("/api/conversations/a/messages/1/")
    # Even if the conversations were read again from their start.
    Progress.objects.all().delete()
    alice.store("a", "I have more to say")
    distiller.run()
    assert texts(alice) == (["Has a parrot, Polly"] if how == "correct the fact" else [])
    assert "A parrot can live for decades" in recalled(alice, "parrot")
    assert not [content for content in recalled(alice, f"parrot {MARKER}") if MARKER in content]
    assert MARKER not in prompt_for(alice, provider, QUESTION)[1]


@pytest.mark.parametrize("again", ["continue", "regenerate"])
def test_an_echo_of_a_reply_that_was_written_twice_goes_with_the_fact(alice, provider, again):
    fact = add(alice, f"My parrot is {MARKER}")
    provider.respond = lambda body: f"Your parrot is {MARKER}. "
    reply = alice.ask("a", QUESTION)
    for _ in range(2):
        reply = alice.post(f"/api/conversations/a/messages/{reply['seq_id']}/{again}/")["reply"]
    assert alice.ask("a", "Thanks")["sources"] == []
    alice.delete(f"{FACTS}{fact['id']}/")
    assert not [content for content in recalled(alice, "parrot") if MARKER in content]


def test_a_repeat_that_was_still_waiting_to_be_read_does_not_bring_a_deleted_fact_back(alice, distiller, monkeypatch):
    distiller.teach("I use Vim", "Uses Vim")
    distiller.teach("I keep bees", "Keeps bees")
    alice.store("a", "I use Vim")
    distiller.run()
    with monkeypatch.context() as patch:
        patch.setattr("memory.facts.distilling.live.QUIET_SECONDS", (600,))
        alice.store("b", "As you know, I use Vim")
        alice.store("b", "I keep bees")
        alice.delete(f"{FACTS}{facts(alice)[0]['id']}/")
    distiller.run()
    assert texts(alice) == ["Keeps bees"]


def test_deleting_an_instruction_spares_the_replies_that_only_obeyed_it(alice, provider):
    fact = add(alice, "I prefer short answers")
    provider.queue(Reply("Lima is in Peru."), Reply("Lima, since you prefer it short."))
    alice.ask("a", "Where is Lima?")
    alice.ask("b", "Name a capital")
    alice.delete(f"{FACTS}{fact['id']}/")
    assert [content for content in recalled(alice, "Lima") if content.startswith("Lima")] == ["Lima is in Peru."]
    assert alice.messages("a")[1]["sources"] == []


@pytest.mark.parametrize(
    ("text", "silent", "repeating"),
    [
        ("I am allergic to peanuts", ["Lima is in Peru."], ["Lima suits your allergy.", "Lima 的菜里常有花生。"]),
        ("I use Vim", ["Lima: use the bus."] * 3, ["In Lima too, use Vim.", "À Lima, ton éditeur suffit."]),
        ("我养了一只猫", ["Lima 只有一个机场。"] * 3, [*["带猫去 Lima 要办手续。"] * 3]),
    ],
)
def test_deleting_a_fact_that_every_reply_was_given_spares_those_with_no_sign_of_it(
    alice, provider, text, silent, repeating
):
    fact = add(alice, text, pinned=True)
    for number, reply in enumerate([*silent, *repeating]):
        provider.queue(Reply(reply))
        alice.ask(f"chat{number}", "Hello")
    alice.delete(f"{FACTS}{fact['id']}/")
    assert [content for content in recalled(alice, "Lima") if "Lima" in content] == silent


def test_a_corrected_fact_is_the_users_own_and_its_old_wording_goes_with_the_source(alice):
    alice.store("a", f"Remember that my parrot is {MARKER}")
    (fact,) = facts(alice)
    alice.patch(f"{FACTS}{fact['id']}/", {"text": "my parrot is Polly"})
    history = alice.get(f"{FACTS}{fact['id']}/history/")["results"]
    assert [(each["status"], len(each["sources"])) for each in history] == [("current", 0), ("corrected", 1)]
    alice.delete("/api/conversations/a/")
    assert texts(alice, status="all") == ["my parrot is Polly"]
    assert not places_holding(MARKER)


def test_deleting_a_fact_takes_its_earlier_wordings_and_restores_what_it_superseded(alice):
    add(alice, "I live in Porto")
    moved = add(alice, f"I moved to {MARKER}")
    alice.patch(f"{FACTS}{moved['id']}/", {"text": "I moved to Ghent"})
    alice.delete(f"{FACTS}{moved['id']}/")
    assert [(each["text"], each["status"]) for each in facts(alice, status="all")] == [("I live in Porto", "current")]
    assert not places_holding(MARKER)


def test_deleting_the_middle_of_a_history_joins_its_ends(alice):
    first, middle, last = (add(alice, f"I live in {city}") for city in ("Porto", "Ghent", "Oslo"))
    alice.delete(f"{FACTS}{middle['id']}/")
    assert alice.get(f"{FACTS}{first['id']}/")["superseded_by"] == last["id"]
    assert texts(alice) == ["I live in Oslo"]


@pytest.mark.parametrize("path", ["conversations/a/messages/1", "conversations/a", "memory/facts/{id}"])
def test_a_job_that_was_running_during_a_deletion_stores_nothing_of_it(alice, site, distiller, path):
    teach_the_parrot(distiller)
    hold = threading.Event()
    distiller.wrap = lambda answer: Reply(answer, hold=hold)
    alice.store("a", f"Remember that my parrot is {MARKER}")
    eventually(lambda: distiller.calls)
    alice.delete(f"/api/{path.format(**facts(alice)[0])}/")
    hold.set()
    site.settle()
    assert texts(alice, status="all") == []


@pytest.mark.parametrize("change", [None, {"text": "My parrot is Polly"}])
def test_a_reply_that_was_running_when_its_fact_went_is_not_recalled(alice, provider, change):
    fact, hold = add(alice, f"My parrot is {MARKER}"), threading.Event()
    provider.queue(Reply(f"Your parrot is {MARKER}.", hold=hold))
    socket = alice.socket()
    socket.say("a", QUESTION)
    eventually(lambda: provider.requests)
    alice.request("PATCH" if change else "DELETE", f"{FACTS}{fact['id']}/", change)
    hold.set()
    assert socket.until("done")["message"]["sources"] == []
    assert not [content for content in recalled(alice, "parrot") if MARKER in content]


def test_a_process_that_missed_the_news_still_does_not_use_a_deleted_fact(alice, provider, monkeypatch):
    fact = add(alice, f"My parrot is {MARKER}", pinned=True)
    provider.respond = lambda body: "Noted."
    assert MARKER in prompt_for(alice, provider, "Hello")[0]
    monkeypatch.setattr(indexes, "discard", lambda partition: None)
    alice.delete(f"{FACTS}{fact['id']}/")
    assert MARKER not in prompt_for(alice, provider, "Hello")[1]


@pytest.mark.once
def test_every_table_of_facts_goes_with_a_scope_a_conversation_or_a_message():
    owners = {"Scope", "Conversation", "Message"}
    for model in apps.get_app_config("facts").get_models():
        links = [field for field in model._meta.fields if field.is_relation and not field.null]
        assert any(
            field.related_model.__name__ in owners and field.remote_field.on_delete.__name__ == "CASCADE"
            for field in links
        ), model


@pytest.mark.parametrize("named_in", ["the same batch", "another chat", "another source"])
def test_a_name_that_the_model_put_for_a_pronoun_goes_with_the_message_that_gave_it(
    alice, distiller, monkeypatch, named_in
):
    distiller.teach("He eats figs", f"{MARKER} eats figs", [MARKER, "eats", "figs"])
    if named_in == "another source":
        distiller.teach(f"{MARKER} eats figs", f"{MARKER} eats figs", [MARKER, "eats", "figs"])
        for words in (f"My {MARKER} eats figs", "I feed my parrot. He eats figs"):
            alice.store("a", words)
            distiller.run()
    elif named_in == "another chat":
        teach_the_parrot(distiller)
        alice.store("a", f"My parrot is {MARKER}")
        distiller.run()
        alice.store("b", "I feed my parrot. He eats figs")
    else:
        with monkeypatch.context() as patch:
            patch.setattr("memory.facts.distilling.live.QUIET_SECONDS", (600,))
            alice.store("a", f"My parrot is {MARKER}")
            alice.store("a", "I feed my parrot. He eats figs")
    distiller.run()
    fact = facts(alice)[0]
    assert (fact["text"], fact["sources"][-1]["quote"]) == (f"{MARKER} eats figs", "He eats figs")
    alice.delete("/api/conversations/a/messages/1/")
    assert (texts(alice), traces()) == (["He eats figs"], [])


def test_a_message_that_only_lent_a_name_neither_keeps_a_fact_nor_leaves_recall_with_it(alice, distiller, monkeypatch):
    distiller.teach("He eats figs", f"{MARKER} eats figs")
    distiller.teach("He hums", f"{MARKER} hums")
    with monkeypatch.context() as patch:
        patch.setattr("memory.facts.distilling.live.QUIET_SECONDS", (600,))
        for words in (f"My parrot is {MARKER}", "I feed him. He eats figs", "I listen. He hums"):
            alice.store("a", words)
    distiller.run()
    alice.delete("/api/conversations/a/messages/2/")
    (fact,) = facts(alice)
    alice.delete(f"{FACTS}{fact['id']}/")
    assert f"My parrot is {MARKER}" in recalled(alice, QUESTION)
