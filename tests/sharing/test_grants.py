import pytest
from django.contrib.auth.models import Group

from tests.knowledge.library import LEAVE, collection_with, given, send, upload
from tests.knowledge.samples import HANDBOOK
from tests.support.clients import PASSWORD

KINDS = ("assistants", "collections", "prompts")
BOB, TEAM, EVERYONE = {"kind": "user", "name": "bob"}, {"kind": "group", "name": "Team"}, {"kind": "everyone"}
EDIT = {"can_edit": True}


@pytest.fixture
def bob(site, alice):
    """In a group with Alice."""
    member = site.person("bob")
    Group.objects.create(name="Team").user_set.add(alice.user, member.user)
    return member


def make(owner, kind, **fields):
    made = owner.post(f"/api/{kind}/", {"name": "Ours", "text": "Say {{what}}", **fields})
    return f"/api/{kind}/{made['id']}/"


def share(owner, url, *grants, expect=200):
    return owner.request("PUT", f"{url}grants/", {"grants": grants}, expect).json()


def rights(person, url):
    reads, edits = person.request("GET", url).ok, person.request("PATCH", url, {"name": "Renamed"}).ok
    assert len(person.get(url.rsplit("/", 2)[0] + "/")["results"]) == reads
    return "edit" if edits else "use" if reads else None


def test_each_kind_is_shared_with_a_person_a_group_or_everyone_to_use_or_to_edit(alice, bob, outsider):
    for url in [make(alice, kind) for kind in KINDS]:
        for grants, expected in [
            ([BOB], ("use", None)),
            ([TEAM | EDIT], ("edit", None)),
            ([EVERYONE, BOB | EDIT], ("edit", "use")),
            ([], (None, None)),
        ]:
            share(alice, url, *grants)
            assert (rights(bob, url), rights(outsider, url)) == expected, (url, grants)


def test_only_the_owner_shares_or_deletes(alice, bob):
    for url, shortcut in zip(
        [make(alice, kind) for kind in KINDS], [{"shared": True}, {"groups": []}, {}], strict=True
    ):
        share(alice, url, TEAM | EDIT)
        share(bob, url, EVERYONE, expect=403)
        bob.delete(url, expect=403)
        bob.patch(url, shortcut, expect=403 if shortcut else 200)
        share(alice.with_key(), url, EVERYONE, expect=403)
        assert alice.get(f"{url}grants/") == {"grants": [TEAM | EDIT], "groups": ["Team"], "people": ["bob"]}


@pytest.mark.once
def test_a_wrong_grant_is_refused_with_the_cause_and_changes_nothing(alice, bob):
    url, board = make(alice, "prompts"), Group.objects.create(name="Board")
    share(alice, url, BOB)
    assert "“bobo”" in share(alice, url, BOB | {"name": "bobo"}, expect=400)["error"]["message"]
    for wrong in ({"kind": "group", "name": board.name}, {"kind": "user"}, {"kind": "x"}, "bob"):
        share(alice, url, wrong, expect=400)
    assert rights(bob, url) == "use"


def test_an_assistant_brings_no_memory_and_losing_it_takes_effect_on_the_next_turn(site, alice, bob, provider):
    assistant = alice.post("/api/assistants/", {"name": "Poet", "instructions": "Answer in verse."})["id"]
    share(alice, f"/api/assistants/{assistant}/", TEAM)
    alice.ask("mine", "Remember that my locker is 4417", settings={"assistant": assistant})
    site.settle()
    socket = bob.socket()
    for is_member in (True, False):
        socket.say("chat", "What is my locker?", settings={"assistant": assistant})
        socket.until("done")
        assert ("verse" in str(provider.requests[-1]), "4417" in str(provider.requests[-1])) == (is_member, False)
        bob.user.groups.clear()


def test_an_editor_adds_to_a_collection(alice, bob):
    collection = collection_with(alice, {})
    share(alice, collection.url, BOB)
    send(bob, collection.documents, "handbook.md", HANDBOOK, expect=403)
    share(alice, collection.url, BOB | EDIT)
    upload(bob, collection.documents, "handbook.md", HANDBOOK)
    collection.attach(alice)
    assert "PL-7" in str(given(alice, LEAVE))


def test_sharing_an_assistant_says_who_would_lack_its_collections_and_offers_them(alice, bob, outsider):
    own, bobs = collection_with(alice, {"handbook.md": HANDBOOK}), collection_with(bob, {})
    share(bob, bobs.url, TEAM)
    share(alice, own.url, BOB | EDIT)
    url = make(alice, "assistants", collections=[own.id, bobs.id])

    def gaps():
        return {each["id"]: [g["name"] for g in each["lacking"]] for each in alice.get(f"{url}collections/")["results"]}

    share(alice, url, TEAM)
    assert gaps() == {}
    share(alice, url, TEAM, {"kind": "user", "name": "mallory"})
    assert gaps() == {own.id: ["mallory"], bobs.id: ["mallory"]}
    alice.post(f"{url}collections/", {"collection": bobs.id}, 403)
    alice.post(f"{url}collections/", {"collection": own.id})
    assert gaps() == {bobs.id: ["mallory"]}
    assert (rights(outsider, own.url), bob.get(own.url)["can_edit"]) == ("use", True)


def test_an_editor_cannot_give_an_assistant_a_collection_that_they_cannot_read(alice, bob):
    used, private = collection_with(alice, {}), collection_with(alice, {})
    url = make(alice, "assistants", collections=[used.id])
    share(alice, url, BOB | EDIT)
    bob.patch(url, {"collections": [used.id, private.id]}, expect=400)
    bob.patch(url, {"collections": [used.id], "name": "Kept"})


def test_what_is_shared_survives_its_owner_if_someone_else_can_edit_it(site, alice, bob, outsider):
    handbook = collection_with(alice, {"handbook.md": HANDBOOK})
    assistant, prompt, unedited = make(alice, "assistants"), make(alice, "prompts"), make(alice, "prompts")
    share(alice, handbook.url, TEAM | EDIT)
    share(alice, assistant, EVERYONE | EDIT, {"kind": "user", "name": "mallory"} | EDIT)
    share(alice, prompt, EVERYONE | EDIT)
    share(alice, unedited, BOB)
    alice.post("/api/auth/delete/", {"password": PASSWORD})
    site.settle()
    assert [bob.get(url)["owner"] for url in (handbook.url, assistant, prompt)] == ["bob", "mallory", "bob"]
    bob.get(unedited, expect=404)
    handbook.attach(bob)
    assert "PL-7" in str(given(bob, LEAVE))
