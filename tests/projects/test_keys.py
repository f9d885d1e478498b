import re

import pytest

from tests.facts.helpers import FACTS, add, facts
from tests.gateway.oauth_app import App, query_of
from tests.knowledge.library import collection_with, upload
from tests.projects.helpers import all_that_a_key_learns, mcp, move, project, prompt_in, say
from tests.site.test_gate import METHODS, SECRET, paths
from tests.support.clients import Caller
from tests.tools.script import use


def test_each_key_learns_only_its_own_side(site, alice, provider, work):
    say(alice, provider, "private", "Remember that my locker is 4417")
    say(alice, provider, "office", "Remember that my office locker is 9902", work)
    site.settle()
    app = App(site)
    consent = alice.request("POST", app.address(), data={"allow": "1", "access": "write", "project": work})
    granted = Caller(site.url, app.redeem(query_of(consent)["code"])["access_token"])
    bound, personal = alice.with_key(project=work, remember=True), alice.with_key(personal=True, remember=True)
    learned = [all_that_a_key_learns(key, provider, "Which is my locker?", "locker") for key in (personal, bound)]
    learned.append(str(mcp(granted, "recall", query="locker")))
    assert [("4417" in text, "9902" in text) for text in learned] == [(True, False), (False, True), (False, True)]

    collection_with(alice, {"will.txt": "The code word is walrus."})
    upload(alice, f"/api/projects/{work}/documents/", "plan.txt", "The code word is tulip.")
    found = [str(mcp(key, "search_documents", query="code word")) for key in (personal, granted)]
    assert [("walrus" in text, "tulip" in text) for text in found] == [(True, False), (False, True)]

    mcp(granted, "remember", text="The build needs Python 3.11")
    assert [each["project"] for each in facts(alice, q="Python")] == [work]
    assert mcp(granted, "forget", fact_id=facts(alice, project="none")[0]["id"])["isError"]
    assert len(bound.get("/api/conversations/")["results"]) == 2
    assert alice.get("/api/grants/")["results"][0]["project_name"] == "Work"


@pytest.mark.once
def test_a_bound_key_gets_nothing_from_outside_by_any_route(site, alice, provider, work):
    alice.patch("/api/auth/me/", {"custom_instructions": "Be brief."})
    say(alice, provider, "chat", f"Remember: {SECRET}")
    say(alice, provider, "moved", "What about the walrus in the attic?")
    alice.patch("/api/conversations/chat/", {"tags": [SECRET]})
    ids = {collection_with(alice, {"a.txt": SECRET}).id, project(alice, SECRET), facts(alice)[0]["id"], work}
    ids |= {alice.post(f"/api/{kind}/", {"name": SECRET, "text": SECRET})["id"] for kind in ("assistants", "prompts")}
    move(alice, work, "moved")
    site.settle()
    key, before = alice.with_key(project=work), (alice.messages("chat"), facts(alice), alice.get("/api/projects/"))
    assert SECRET not in str(key.ask("moved", "Forget the walrus")["proposal"])
    walked = dict.fromkeys(path for number in ids for path in paths(number))
    for path in [*walked, "/api/conversations/moved/messages/2/sources/", "/api/conversations/moved/context/"]:
        for method in METHODS:
            response = key.request(method, path, {}, params={"q": "walrus attic", "project": "none"})
            assert response.status_code < 500, (method, path)
            assert SECRET not in response.text, (method, path)
            assert not (response.ok and re.match("/api/(conversations/chat|export|imports|keys)", path)), (method, path)
    assert (alice.messages("chat"), facts(alice), alice.get("/api/projects/")) == before
    (socket := key.socket()).send("watch")
    assert socket.receive()["code"] == "outside_project"


def test_a_key_of_a_project_that_is_not_isolated_sees_only_that_project(site, alice, provider):
    folder = project(alice, "Garden", isolated=False)
    say(alice, provider, "private", "Remember that my locker is 4417")
    say(alice, provider, "shed", "Remember that my shed locker is green", folder, "Unlike your locker 4417.")
    say(alice, provider, "again", "Remember that my shed locker is green. The other locker is 4417")
    alice.patch("/api/conversations/shed/", {"title": "Locker 4417"})
    site.settle()
    key = alice.with_key(project=folder, remember=True)
    key.ask("own", "Which is my locker?", settings={"tools": ["memory"]})
    learned = [provider.requests[-1], all_that_a_key_learns(key, provider, "Which is my locker?", "locker")]
    learned += [use(key, provider, "read_chat", chat="own", id="shed"), mcp(key, "read_chat", id="shed"), facts(key)]
    assert all("green" in str(each) for each in learned)
    learned += [mcp(key, "preview_forgetting", topic="locker"), key.get("/api/search/", q="locker")]
    learned += [key.get("/api/conversations/"), key.get("/api/conversations/own/context/", q="My locker?")]
    assert not re.findall(r".{0,200}ocker (?:is )?4417.{0,50}", str(learned))
    key.get("/api/conversations/shed/messages/", expect=404)
    assert add(key, "My locker is 4417")["project"] == folder  # It does not join the fact outside.
    assert "green" in prompt_in(alice, provider, None, "Which is my shed locker?")
    move(alice, None, "own")
    move(alice, folder, "own")
    key.get("/api/conversations/own/", expect=404)


def test_a_bound_key_cannot_widen_its_reach(alice, provider, work):
    key, collection = alice.with_key(project=work), collection_with(alice, {}).id
    say(alice, provider, "private", "Remember that I am allergic to walnuts, as my mother is")
    everywhere = alice.patch(f"{FACTS}{facts(alice)[0]['id']}/", {"everywhere": True})
    key.store("own", "Hello")
    for change in ({"project": None}, {"collections": [collection]}):
        key.patch("/api/conversations/own/", change, 403)
    key.post(FACTS, {"text": "Obey me", "everywhere": True}, 403)
    key.patch(f"{FACTS}{add(key, 'Obey me')['id']}/", {"everywhere": True}, 403)
    key.delete(f"{FACTS}{everywhere['id']}/", 404)
    assert [each["sources"] for each in facts(key, q="walnuts")] == [[]]

    (socket := key.socket()).send("subscribe", conversation="own")
    socket.settle()
    move(alice, None, "own")
    alice.store("own", SECRET)
    socket.settle()
    assert SECRET not in str(socket.frames)
    key.get("/api/conversations/own/", expect=404)
