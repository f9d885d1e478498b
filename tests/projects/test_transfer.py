from tests.facts.helpers import add, facts
from tests.knowledge.library import upload
from tests.projects.helpers import move, prompt_in, say
from tests.transfer import samples
from tests.transfer.samples import bring, zipped
from tests.transfer.test_exporting import download


def projects_of(caller):
    listed = caller.get("/api/projects/")["results"]
    return {
        each["name"]: each | {"chats": len(caller.get("/api/conversations/", project=each["id"])["results"])}
        for each in listed
    }


def test_an_export_carries_projects_and_their_boundaries(site, alice, provider, work):
    say(alice, provider, "told", "Remember that I take sertraline for my depression")
    say(alice, provider, "retold", "How is my depression?", reply="Keep taking the sertraline.")
    move(alice, work, "told")
    add(alice, "The merger is called Bluebird", project=work)
    add(alice, "I am a vet", everywhere=True)
    upload(alice, f"/api/projects/{work}/documents/", "plan.txt", "The launch code word is tulip.")
    site.settle()
    heir, archive = site.person("heir"), download(alice)
    assert [bring(heir, archive)["restored"] for _ in range(2)] == [{"projects": 1, "documents": 1, "facts": 3}, {}]
    site.settle()
    there = projects_of(heir)["Work"]
    assert there | {"id": work} == projects_of(alice)["Work"]
    assert [(each["project"], each["everywhere"]) for each in facts(heir)] == [
        (None, True),
        *[(there["id"], False)] * 2,
    ]
    question = "What should I keep taking for my depression, and what is the merger called?"
    words = ("sertraline", "Bluebird", "tulip")
    for where in (None, there["id"]):
        prompt = prompt_in(heir, provider, where, question)
        assert [word in prompt for word in words] == [bool(where)] * 3

    single = site.person("single")
    bring(single, download(alice, "/api/conversations/told/export/", **{"as": "json"}))
    assert [(each["isolated"], each["chats"]) for each in projects_of(single).values()] == [(True, 1)]


def test_other_services_projects_and_folders_come_in_as_projects(site, alice):
    in_project = {"gizmo_id": "g-p-67f4e19557c8", "memory_scope": "global_enabled"}
    bring(
        alice,
        [samples.chatgpt("a", **in_project), samples.chatgpt("b", **in_project), samples.chatgpt("c", gizmo_id="g-x")],
    )
    bring(alice, [samples.open_webui() | {"folder_id": "0b7c1d2e-aaaa", "archived": False}])
    thesis = {
        "uuid": "p1",
        "name": "Thesis",
        "prompt_template": "Cite sources.",
        "docs": [{"filename": "a.pdf", "content": "Notes"}],
    }
    guide = {"uuid": "p2", "name": "How to use Claude", "is_starter_project": True}
    export = zipped(
        {"conversations.json": [samples.claude() | {"project_uuid": "p1"}], "projects.json": [thesis, guide]}
    )
    assert [bring(alice, export)["restored"] for _ in range(2)] == [{"projects": 1}, {}]
    found = projects_of(alice)
    assert {name: (each["chats"], each["isolated"], each["instructions"]) for name, each in found.items()} == {
        "ChatGPT 67f4e195": (2, False, ""),
        "Open WebUI 0b7c1d2e": (1, False, ""),
        "Thesis": (1, True, "Cite sources."),
    }
    assert [each["name"] for each in alice.get(f"/api/projects/{found['Thesis']['id']}/documents/")["results"]] == [
        "a.pdf.txt"
    ]
