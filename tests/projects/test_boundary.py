import threading

import pytest

from forgetting import moves, tasks
from tests.facts.helpers import FACTS, add, facts, texts
from tests.knowledge.library import LEAVE, collection_with, upload
from tests.knowledge.samples import HANDBOOK
from tests.projects.helpers import move, project, prompt_in, say
from tests.support.clients import PASSWORD, eventually
from tests.support.fake_provider import Reply
from tests.support.site import places_holding
from tests.tools.script import calling, results, together

HEALTH = "How is my depression, and my health?"


def test_an_isolated_project_is_sealed_both_ways(site, alice, provider, work):
    alice.patch("/api/auth/me/", {"custom_instructions": "Be brief."})
    say(alice, provider, "private", "Remember that I take sertraline for my depression")
    say(alice, provider, "office", "Remember that the merger is called Bluebird", work)
    site.settle()
    for question in (
        "Tell me about sertraline and the merger",
        "What do you know about me?",
        "What did we last talk about?",
    ):
        inside, outside = (prompt_in(alice, provider, where, question).replace(question, "") for where in (work, None))
        assert [word in inside for word in ("Bluebird", "Dr Alice", "Be brief", "depression")] == [
            True,
            True,
            True,
            False,
        ]
        assert [word in outside for word in ("Bluebird", "Dr Alice", "depression")] == [False, False, True]


def test_a_fact_that_is_used_everywhere_comes_in_and_so_long_only(site, alice, provider, work):
    fact = add(alice, "I am allergic to walnuts", everywhere=True)
    say(alice, provider, "lunch", "What am I allergic to?", work, "You are allergic to walnuts.")
    assert "walnuts" in str(provider.requests[-1])
    alice.patch(f"{FACTS}{fact['id']}/", {"everywhere": False})
    assert "walnuts" not in prompt_in(alice, provider, work, "What am I allergic to?")


def test_a_project_that_is_not_isolated_shares_memory_and_ranks_its_own_chats_first(alice, provider, unlimited):
    folder = project(alice, "Garden", isolated=False)
    say(alice, provider, "own", "The shed needs a roof soon, among other things", folder)
    say(alice, provider, "other", "The shed roof is leaking")

    def first(**query):
        return alice.get("/api/memory/recall/", q="shed roof", **query)["results"][0]["conversation"]

    assert (first(), first(project=folder)) == ("other", "own")
    assert "leaking" in prompt_in(alice, provider, folder, "What about the shed roof?")
    alice.patch(f"/api/projects/{folder}/", {"isolated": True})
    assert "leaking" not in prompt_in(alice, provider, folder, "What about the shed roof?")


def test_memory_moves_with_a_chat_and_replies_that_retold_it_do_not_cross(site, alice, provider, work):
    say(alice, provider, "told", "Remember that I take sertraline for my depression")
    say(alice, provider, "retold", HEALTH, reply="Keep taking the sertraline.")
    say(
        alice,
        provider,
        "retold",
        "And for the quarterly report, which chart?",
        reply="A waterfall chart suits the report.",
    )
    alice.patch("/api/conversations/told/", {"project": work})
    assert "sertraline" not in prompt_in(alice, provider, None, HEALTH)
    assert "sertraline" in prompt_in(alice, provider, work, HEALTH)

    say(alice, provider, "retold", "Say again what to keep taking", reply="As I said, keep taking sertraline.")
    assert "Keep taking the sertraline" in str(provider.requests[-1])
    site.settle()
    assert "sertraline" not in prompt_in(alice, provider, None, "What should I keep taking?")
    assert "waterfall" in prompt_in(alice, provider, None, "Which chart suits the quarterly report?")

    move(alice, work, "retold")
    site.settle()
    assert "As I said" in prompt_in(alice, provider, work, "What should I keep taking?")


def test_a_reply_that_is_being_written_during_a_move_does_not_cross(site, alice, provider, work):
    say(alice, provider, "told", "I take sertraline for my depression")
    provider.queue(Reply(["Keep taking ", "the sertraline."], hold=(gate := threading.Event()), hold_after=1))
    (socket := alice.socket()).say("retold", HEALTH)
    eventually(lambda: len(provider.requests) == 2)
    move(alice, work, "told")
    gate.set()
    socket.until("done")
    assert "sertraline" not in prompt_in(alice, provider, None, "What should I keep taking?")


def test_the_users_own_search_spans_everything_with_a_filter(alice, provider, work):
    say(alice, provider, "private", "Remember that my budget is small")
    say(alice, provider, "office", "Remember that the budget is large", work)
    for query, expected in [
        ({}, {"private", "office"}),
        ({"project": work}, {"office"}),
        ({"project": "none"}, {"private"}),
    ]:
        assert {each["conversation"] for each in alice.get("/api/search/", q="budget", **query)["results"]} == expected
        assert {each["id"] for each in alice.get("/api/conversations/", **query)["results"]} == expected
        assert {each["sources"][0]["conversation"] for each in facts(alice, q="budget", **query)} == expected


def test_its_files_and_collections_serve_its_chats_alone(alice, provider, work):
    upload(alice, f"/api/projects/{work}/documents/", "plan.txt", "The launch code word is tulip.")
    alice.patch(f"/api/projects/{work}/", {"collections": [collection_with(alice, {"handbook.md": HANDBOOK}).id]})
    reply = say(alice, provider, "office", LEAVE, work, "See [1].")
    assert all(word in str(provider.requests[-1]) for word in ("tulip", "PL-7"))
    assert alice.get(f"/api/conversations/office/messages/{reply['seq_id']}/sources/")["results"]
    (listed,) = alice.get("/api/collections/")["results"]
    alice.ask("private", "What is the launch code word?", settings={"collections": [listed["id"] - 1]})
    assert "tulip" not in str(provider.requests[-1])


def test_new_chats_start_with_its_assistant(alice, provider, work):
    poet = alice.post("/api/assistants/", {"name": "Poet", "instructions": "Answer in verse."})["id"]
    alice.patch(f"/api/projects/{work}/", {"assistant": poet})
    assert all(words in prompt_in(alice, provider, work, "Hello") for words in ("in verse", "Dr Alice"))


@pytest.mark.parametrize("chats", ["keep", "delete"])
def test_deleting_a_project_keeps_its_chats_in_the_general_memory_or_deletes_them(site, alice, provider, work, chats):
    say(alice, provider, "office", "Remember that the merger is called Bluebird", work)
    add(alice, "Bluebird closes in May", project=work)
    upload(alice, f"/api/projects/{work}/documents/", "plan.txt", "The launch code word is tulip.")
    key = alice.with_key(project=work)
    alice.delete(f"/api/projects/{work}/?chats={chats}")
    site.settle()
    key.get("/api/conversations/", expect=401)
    assert places_holding("tulip") == []
    if chats == "keep":
        assert len(texts(alice, project="none")) == 2
        assert "Bluebird" in prompt_in(alice, provider, None, "What is the merger called?")
    else:
        assert places_holding("Bluebird") == []


def test_a_move_is_all_or_nothing_and_only_into_ones_own_project(alice, outsider, work):
    alice.store("chat", "Hello")
    theirs = project(outsider, "Theirs")
    alice.post("/api/projects/move/", {"conversations": ["chat", "missing"], "project": work}, 404)
    alice.post("/api/projects/move/", {"conversations": ["chat"], "project": theirs}, 400)
    alice.patch("/api/conversations/chat/", {"project": theirs}, 400)
    alice.post("/api/conversations/", {"end_user": "ana", "project": work}, 400)
    alice.post(FACTS, {"text": "Planted", "project": theirs}, 404)
    alice.post("/api/keys/", {"name": "spy", "project": theirs}, 400)
    assert alice.get("/api/conversations/chat/")["project"] is None


def test_an_account_with_projects_can_be_deleted(site, alice, provider, work):
    say(alice, provider, "office", "Remember that the merger is called Bluebird", work)
    add(alice, "Bluebird closes in May", project=work)
    alice.with_key(project=work)
    alice.post("/api/auth/delete/", {"password": PASSWORD})
    site.settle()
    assert places_holding("Bluebird") == places_holding("Dr Alice") == []


def test_tools_keep_to_their_chats_side(site, alice, provider, work):
    upload(alice, f"/api/projects/{work}/documents/", "plan.txt", "The launch code word is tulip.")
    say(alice, provider, "private", "Remember that my locker is 4417")
    say(alice, provider, "office", "Remember that my locker is 9902", work)
    reads = [calling("read_chat", id=chat) for chat in ("private", "office")]
    searches = [calling("search_memory", query="locker"), calling("search_documents", query="launch code word")]
    for chat, where in [("outside", None), ("inside", work)]:
        provider.queue(together(*reads, *searches, calling("read_document", id="plan.txt")), "Done.")
        alice.ask(chat, "Look", settings={"project": where})
        assert [word in str(results(provider)) for word in ("4417", "9902", "tulip")] == [not where, *[bool(where)] * 2]
    move(alice, None, "inside")
    alice.ask("inside", "Go on")
    assert [word in str(provider.requests[-1]) for word in ("9902", "tulip")] == [False, False]


def test_a_reply_that_drew_on_the_projects_files_is_recalled_there_alone(site, alice, provider, work):
    upload(alice, f"/api/projects/{work}/documents/", "plan.txt", "The launch code word is tulip.")
    say(alice, provider, "office", "Suggest a slogan for the launch", work, "Slogan: bloom like a tulip.")
    assert "bloom like" in str(alice.get("/api/memory/recall/", q="slogan", project=work))
    move(alice, None, "office")
    site.settle()
    assert "tulip" not in str(alice.get("/api/memory/recall/", q="slogan"))


@pytest.mark.parametrize(("moved", "other_facts"), [("told", 0), ("aside", 0), ("aside", 12)])
def test_a_fact_that_a_reply_retold_unasked_does_not_cross(site, alice, provider, work, moved, other_facts):
    for number in range(other_facts):
        add(alice, f"Owns stamp number {number}")
    say(alice, provider, "told", "Remember that my locker is 4417")
    aside = say(alice, provider, "aside", "Name a flower", reply="Dahlias. By the way, your locker is 4417.")
    assert ("4417" in str(provider.requests[-1]), aside["sources"]) == (True, [])
    say(alice, provider, "aside", "And a tree", reply="Hornbeams are handsome.")
    move(alice, work, moved)
    site.settle()
    there = {"project": work} if moved == "aside" else {}
    recalled = str(alice.get("/api/memory/recall/", q="dahlias hornbeams locker", **there))
    assert ("4417" in recalled, "Hornbeams" in recalled) == (False, True)


def test_moves_that_a_crash_cuts_off_let_nothing_cross_and_are_finished(site, alice, provider, work, monkeypatch):
    say(alice, provider, "told", "Remember that my locker is 4417")
    say(alice, provider, "aside", "Name a flower", reply="Dahlias. By the way, your locker is 4417.")
    say(alice, provider, "aside", "And a tree", reply="Hornbeams are handsome.")
    site.settle()

    def recalled():
        found = str(alice.get("/api/memory/recall/", q="dahlias hornbeams locker", project=work))
        return "4417" in found, "Hornbeams" in found

    with monkeypatch.context() as crashed:
        crashed.setattr(moves, "bar_replies", lambda scope: None)
        move(alice, work, "aside")
        move(alice, project(alice, "Gym"), "told")
        assert recalled() == (False, False)
    tasks.resume_crossings()
    site.settle()
    assert recalled() == (False, True)
