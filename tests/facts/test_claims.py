"""One claim a fact, how far it reaches, and who is who."""

import json

import pytest
from django.db import connection

from conversations.upkeep.titles import title_in
from memory.facts.distilling import live
from memory.facts.models import Fact
from memory.facts.rules import requests
from memory.facts.rules.edited_text import follow
from memory.facts.rules.statements import claims_in
from tests.facts.helpers import FACTS, add, facts, prompt_for, texts
from tests.support.fake_provider import Reply

GRAPH = "/api/memory/graph/"


def edges(caller):
    return {(each["subject"], each["relation"], each["object"]) for each in caller.get(GRAPH)["relations"]}


def names(caller):
    return [each["name"] for each in caller.get(GRAPH)["entities"][1:]]


@pytest.mark.once
@pytest.mark.parametrize(
    "parts",
    [
        ("I live in Porto and work at Acme", "I live in Porto", "I work at Acme"),
        ("I'm vegan, my son is Rui and I drive a Volvo", "I'm vegan", "my son is Rui", "I drive a Volvo"),
        ("Lives in Porto and is allergic to nuts", "Lives in Porto", "is allergic to nuts"),
        ("Ana lives in Porto but works at Acme", "Ana lives in Porto", "Ana works at Acme"),
        ("我住在上海，在腾讯工作，我对花生过敏", "我住在上海", "我在腾讯工作", "我对花生过敏"),
        ("I like salt and pepper",),
        ("I work at Johnson and Johnson",),
        ("Ana and I live in Porto",),
        ("My wife and I have a cat",),
        ("I like to swim and play golf",),
        ("I don't smoke and like it that way",),
        ("If I am late, I work from home",),
        ("My sister is Ana and she lives in Porto",),
        ("Always cite sources and use metric units",),
        ("我喜欢猫，狗和鱼",),
    ],
)
def test_a_statement_is_parted_only_where_each_part_means_the_same_alone(parts):
    assert [each.text for each in claims_in(parts[0])] == list(parts[1:] or parts)


@pytest.mark.parametrize("how", ["asked", "written", "distilled", "in one breath"])
def test_a_move_ends_the_home_and_leaves_the_job(alice, distiller, how):
    said = "I live in Porto and work at Acme"
    both = {"relations": [["user", "lives in", "Porto"], ["user", "works at", "Acme"]]}
    both["entities"] = [{"name": "Porto"}, {"name": "Acme"}]
    if how in ("distilled", "in one breath"):
        distiller.teach(said, "Lives in Porto and works at Acme" if how == "distilled" else "Acme, from Porto", **both)
    add(alice, said) if how == "written" else alice.store("a", f"{'Remember that ' * (how == 'asked')}{said}")
    distiller.run()
    alice.store("b", "Remember that I moved to Ghent")
    assert edges(alice) == {("", "works at", "Acme"), ("", "lives in", "Ghent")}
    assert [("Acme" in text, "Porto" in text) for text in sorted(texts(alice), key=lambda t: "Acme" in t)] == [
        (False, False),
        (True, False),
    ]
    if how != "written":
        alice.delete("/api/conversations/a/")
        assert texts(alice, status="all") == ["I moved to Ghent"]


def test_an_explicit_remember_holds_everywhere_unless_it_is_plainly_about_this_chat(alice, unlimited):
    alice.store("a", "Remember, I am taking warfarin for now")
    alice.store("a", "记住，别给我推荐含酒精的饮料")
    alice.store("a", "For this chat, remember that the budget is 300")
    alice.store("play", "Let's role-play.")
    alice.store("play", "Remember that I am the king")
    alice.store("play", "Remember that I am allergic to shellfish")
    for number in range(3):
        alice.store("play", f"Now my tax return, part {number}")
    alice.store("play", "Remember that I keep bees")
    local = {each["text"]: each["conversation"] for each in facts(alice) if each["conversation"]}
    assert (local, len(facts(alice))) == ({"the budget is 300": "a", "I am the king": "play"}, 6)


def test_a_fact_that_is_widened_supersedes_and_one_that_is_narrowed_lets_go(alice, outsider):
    add(alice, "I live in Porto")
    outsider.store("theirs", "Hello")
    alice.store("a", "In this chat, remember that I live in Ghent")
    url = f"{FACTS}{facts(alice)[0]['id']}/"
    assert alice.patch(url, {"conversation": None})["conversation"] is None
    assert texts(alice) == ["I live in Ghent"]
    alice.patch(url, {"conversation": "theirs"}, expect=404)
    assert alice.patch(url, {"conversation": "a"})["conversation"] == "a"
    assert texts(alice) == ["I live in Ghent", "I live in Porto"]


def test_two_of_one_name_are_told_apart_by_what_they_are_to_the_user(alice):
    for text in ("My sister Ana lives in Porto", "My colleague Ana lives in Ghent", "My sister Ana moved to Oslo"):
        add(alice, text)
    assert {(who, place) for who, relation, place in edges(alice) if relation == "lives in"} == {
        ("Ana (sister)", "Oslo"),
        ("Ana (colleague)", "Ghent"),
    }
    assert texts(alice, entity="Ana (colleague)") == ["My colleague Ana lives in Ghent"]
    add(alice, "Ana moved to Rome")
    assert texts(alice, status="superseded") == ["My sister Ana lives in Porto"]


def test_what_a_superseded_fact_said_in_passing_stays(alice):
    for text in ("My sister Ana lives in Porto", "Ana moved to Oslo", "我同事张伟住在上海", "张伟搬到了北京"):
        add(alice, text)
    assert set(texts(alice)) == {"My sister is Ana", "Ana moved to Oslo", "我的同事是张伟", "张伟搬到了北京"}


def test_an_allergy_that_cannot_be_parted_from_an_address_outlasts_it(alice, distiller):
    said, relations = "My sister Ana, who is allergic to nuts, lives in Porto", [["user", "sister", "Ana"]]
    distiller.teach(said, said, relations=[*relations, ["Ana", "lives in", "Porto"]])
    alice.store("a", said)
    distiller.run()
    add(alice, "Ana moved to Oslo")
    assert said in texts(alice)


def test_the_user_merges_and_splits_and_that_holds_for_later_facts(alice, outsider):
    for text in ("My friend is Ana", "My neighbour is Ana", "Annie works at Acme"):
        annie = add(alice, text)
    outsider.post(f"{GRAPH}merge/", {"entity": "Annie", "into": "Acme"}, expect=404)
    alice.post(f"{GRAPH}merge/", {"entity": "Ana (neighbour)", "into": "Ana (friend)"}, expect=204)
    alice.post(f"{GRAPH}merge/", {"entity": "Annie", "into": "Ana"}, expect=204)
    singer = add(alice, "My neighbour Ana lives in Porto")
    assert (names(alice), ("Ana", "works at", "Acme") in edges(alice)) == (["Ana", "Acme", "Porto"], True)

    alice.post(f"{GRAPH}split/", {"entity": "Ana", "facts": [], "which": "choir"}, expect=400)
    for fact in (annie, singer):
        alice.post(f"{GRAPH}split/", {"entity": "Ana", "facts": [fact["id"]], "which": "choir"}, expect=204)
    assert names(alice) == ["Ana (friend)", "Annie", "Acme", "Ana (choir)", "Porto"]


def test_splitting_what_was_merged_gives_the_one_who_stays_their_own_tie_back(alice):
    add(alice, "My sister is Ana")
    colleague = add(alice, "My colleague is Ana")
    alice.post(f"{GRAPH}merge/", {"entity": "Ana (sister)", "into": "Ana (colleague)"}, expect=204)
    alice.post(f"{GRAPH}split/", {"entity": "Ana", "facts": [colleague["id"]], "which": "colleague"}, expect=204)
    assert names(alice) == ["Ana (sister)", "Ana (colleague)"]


@pytest.mark.once
@pytest.mark.parametrize(
    ("new", "relations"),
    [
        ("Has a sister, Anna, who adores São Paulo", [["", "sister", "Anna"], ["Anna", "adores", "São Paulo"]]),
        ("Has a cousin, Ana, who adores Porto a lot", [["", "cousin", "Ana"], ["Ana", "adores", "Porto"]]),
        ("Has a sister, Ana", [["", "sister", "Ana"]]),
        ("Has no sister, Ana, who adores Porto", []),
        ("I work at Acme", [["", "works at", "Acme"]]),
    ],
)
def test_relations_follow_an_edit(new, relations):
    entities = [{"name": name, "kind": "thing", "aliases": []} for name in ("Ana", "Porto")]
    old = [["", "sister", "Ana"], ["Ana", "adores", "Porto"]]
    assert follow("Has a sister, Ana, who adores Porto", new, entities, old)[1] == relations


def test_an_edited_fact_keeps_its_edge_and_is_still_superseded(alice, distiller):
    distiller.teach("I live in Porto", "Has a home in Porto", ["user", "lives in", "Porto"])
    alice.store("a", "I live in Porto")
    distiller.run()
    alice.patch(f"{FACTS}{facts(alice)[0]['id']}/", {"text": "Has a home in Braga"})
    assert edges(alice) == {("", "lives in", "Braga")}
    add(alice, "I moved to Ghent")
    assert texts(alice) == ["I moved to Ghent"]


@pytest.mark.parametrize("shape", ['{"facts": [%s]}', '{"fact": %s}', "```json\n[%s]\n```", '{"Memories": [%s]}'])
def test_an_answer_is_asked_for_by_schema_and_understood_with_other_names(alice, provider, distiller, shape):
    relation = {"subject": "user", "predicate": "lives_in", "object": "Porto"}
    item = {"fact": "Lives in Porto", "Evidence": "I live in Porto", "entities": ["Porto"], "relations": [relation]}
    distiller.wrap = lambda _answer: shape % json.dumps(item)
    alice.store("a", "I live in Porto")
    distiller.run()
    assert (texts(alice), edges(alice)) == (["Lives in Porto"], {("", "lives in", "Porto")})
    assert provider.utility_requests[-1]["response_format"]["json_schema"]["schema"]["required"] == ["facts"]


@pytest.mark.once
@pytest.mark.parametrize(
    "answer",
    [
        *("Trip: Porto", '{"title": "Trip: Porto"}', '```json\n{"Title": "Trip: Porto"}\n```', "```\nTrip: Porto\n```"),
        *(
            'Here is a title:\n\n"Trip: Porto"',
            "Sure!\n**Trip: Porto**\nAnything else?",
            "好的，标题是：《Trip: Porto》",
        ),
        *(
            "Sure! A good title for this chat: Trip: Porto",
            'The title could be "Trip: Porto".',
            "**Title:** Trip: Porto",
        ),
    ],
)
def test_a_title_is_found_however_it_is_wrapped(answer):
    assert title_in(answer) == "Trip: Porto"


def test_a_batch_outlasts_any_outage(alice, distiller):
    distiller.teach("I keep bees", "Keeps bees")
    distiller.wrap = lambda _answer: Reply(status=401)
    alice.store("a", "I keep bees")
    for _ in range(6):
        distiller.run()
        assert live.Progress.objects.exclude(retry_at=None).update(retry_at=None)
    distiller.wrap = str
    distiller.run()
    assert texts(alice) == ["Keeps bees"]


def test_all_facts_stand_at_the_start_while_they_fit_and_a_reply_names_those_that_bear_on_it(alice, provider):
    for text in ("I live in Porto", "My daughter is three", "I keep bees"):
        add(alice, text)
    system = prompt_for(alice, provider, "Any ideas for Saturday?")[0]
    assert all(words in system for words in ("Porto", "daughter is three", "bees"))
    reply = alice.ask("new", "Do bees sleep?")
    assert provider.requests[-1]["messages"][0]["content"] == system
    assert [each["id"] for each in reply["sources"]] == [Fact.objects.get(text="I keep bees").pk]


def test_a_list_is_searched_for_requests_outside_its_transaction(alice, monkeypatch):
    locked, find = [], requests.requests_in
    monkeypatch.setattr(requests, "requests_in", lambda text: locked.append(connection.in_atomic_block) or find(text))
    said = ["ok," * 660 + " x remember", *(f"Remember that I own stamp {number}" for number in range(25))]
    alice.post("/api/conversations/a/messages/", [{"role": "user", "content": each} for each in said])
    assert (locked, len(facts(alice))) == ([False] * 26, 25)
