from tests.facts.helpers import FACTS, facts, texts
from tests.projects.helpers import move, project, prompt_in, say

PORTO, GHENT = "Lives in Porto", "Lives in Ghent"


def teach_places(distiller):
    distiller.teach("I live in Porto", PORTO, ["user", "lives in", "Porto"], exclusive=True)
    distiller.teach("I moved to Ghent", GHENT, ["user", "lives in", "Ghent"], exclusive=True, replaces=[PORTO])


def test_a_fact_in_one_project_neither_supersedes_nor_merges_with_one_in_another(alice, provider, distiller, work):
    teach_places(distiller)
    one, other = (project(alice, name, isolated=False) for name in "AB")
    for chat, words, where in [
        ("a", "I live in Porto", one),
        ("w", "I live in Porto", work),
        ("b", "I moved to Ghent", other),
    ]:
        say(alice, provider, chat, words, where)
        distiller.run()
    assert {(each["project"], each["text"]) for each in facts(alice)} == {(one, PORTO), (work, PORTO), (other, GHENT)}
    assert PORTO not in distiller.calls[1]
    assert {each["name"] for each in alice.get("/api/memory/graph/", project=work)["entities"]} == {"", "Porto"}


def test_what_a_moved_fact_had_superseded_holds_again_until_it_comes_back(alice, provider, distiller, work):
    teach_places(distiller)
    for chat, words in [("old", "I live in Porto"), ("new", "I moved to Ghent")]:
        say(alice, provider, chat, words)
        distiller.run()
    move(alice, work, "new")
    assert (texts(alice, project="none"), texts(alice, project=work)) == ([PORTO], [GHENT])
    assert "Ghent" not in prompt_in(alice, provider, None, "Where do I live?")
    move(alice, None, "new")
    assert texts(alice) == [GHENT]


def test_a_fact_that_was_said_in_two_chats_parts_and_joins_with_them(alice, provider, distiller, work):
    distiller.teach("I see Dr Okafor about my depression", "Sees Dr Okafor about depression")
    distiller.teach("I see a doctor", "Sees a doctor", same_as="Sees Dr Okafor about depression")
    for chat, words in [("private", "I see Dr Okafor about my depression"), ("office", "I see a doctor on Mondays")]:
        say(alice, provider, chat, words)
        distiller.run()
    assert len(facts(alice)) == 1
    move(alice, work, "office")
    assert (texts(alice, project="none"), texts(alice, project=work)) == (
        ["Sees Dr Okafor about depression"],
        ["Sees a doctor"],
    )

    for chat in "ab":
        say(alice, provider, chat, "Remember that my locker is 4417")
    move(alice, work, "a")
    assert [len(each["sources"]) for each in facts(alice, q="4417")] == [1, 1]
    move(alice, None, "a")
    assert [len(each["sources"]) for each in facts(alice, q="4417")] == [2]


def test_a_corrected_fact_moves_with_the_chat_that_it_came_from(alice, provider, work):
    say(alice, provider, "told", "Remember that my locker is 4417")
    alice.patch(f"{FACTS}{facts(alice)[0]['id']}/", {"text": "My locker is 9902"})
    move(alice, work, "told")
    assert (texts(alice, project="none", status="all"), texts(alice, project=work)) == ([], ["My locker is 9902"])


def test_deleting_a_fact_leaves_the_same_one_on_another_side(site, alice, provider, work):
    for chat, where in [("private", None), ("office", work)]:
        say(alice, provider, chat, "Remember that my locker is 4417", where)
    alice.delete(f"{FACTS}{facts(alice, project=work)[0]['id']}/")
    site.settle()
    assert "4417" in prompt_in(alice, provider, None, "Which is my locker?")
    assert "4417" not in prompt_in(alice, provider, work, "Which is my locker?")


def test_imported_history_is_read_for_facts_one_project_at_a_time(alice, distiller, work):
    teach_places(distiller)
    for chat, words in [("old", "I live in Porto"), ("new", "I moved to Ghent")]:
        alice.post(f"/api/conversations/{chat}/messages/", [{"role": "user", "content": words}])
    move(alice, work, "new")
    alice.post("/api/memory/distil/")
    distiller.run()
    assert [("Porto" in call, "Ghent" in call) for call in distiller.calls] == [(True, False), (False, True)]
    assert (texts(alice, project="none"), texts(alice, project=work)) == ([PORTO], [GHENT])


def test_moving_or_muting_a_chat_takes_as_many_queries_with_many_facts_as_with_few(
    site, alice, work, queries, unlimited
):
    def cost(chat, count):
        said = [{"role": "user", "content": f"Remember that {chat} locker {n} is mine"} for n in range(count)]
        alice.post(f"/api/conversations/{chat}/messages/", said)
        site.settle()
        with queries() as made:
            for change in ({"remember": False}, {"remember": True}, {"project": work}):
                alice.patch(f"/api/conversations/{chat}/", change)
        return sum("facts_" in sql for sql in made)

    assert cost("few", 2) >= cost("many", 30)
    assert len(facts(alice, project=work)) == 32
