"""Documents, images and what points to them, through an export and an import."""

import json

from conversations.models import Share
from knowledge.models import Document
from tests.knowledge.library import LEAVE, cited, collection_with, finished, send, upload
from tests.knowledge.samples import HANDBOOK
from tests.transfer.samples import branch, bring, chatgpt, node, read_one, zipped
from tests.transfer.test_exporting import download, picture


def texts(user):
    return sorted(each.file.read() for each in Document.objects.filter(collection__owner=user))


def test_citations_files_at_their_messages_and_shares_travel(site, alice, provider):
    collection_with(alice, {"handbook.md": HANDBOOK}).attach(alice)
    alice.store("chat", "Hello")
    upload(alice, "/api/conversations/chat/documents/", "diet.txt", "Hello 高雄".encode("big5"))
    diet = f"/api/conversations/chat/documents/{Document.objects.get(name='diet.txt').pk}/"
    alice.patch(diet, {"encoding": "big5"})
    finished(alice, diet)
    provider.queue("Ask the helpdesk [1].")
    before = cited(alice, alice.ask("chat", LEAVE))
    link = alice.post("/api/conversations/chat/shares/", {"members_only": True, "expires_at": "2199-01-01T00:00:00Z"})[
        "url"
    ]
    alice.store("chat", "Said after sharing")

    heir, archive = site.person("heir"), download(alice)
    assert [bring(heir, archive)["restored"].get("shares") for _ in range(2)] == [1, None]
    site.settle()
    messages = heir.messages("chat")
    assert [[file["name"] for file in each["documents"]] for each in messages] == [[], ["diet.txt"], [], []]
    shown = [(each["number"], each["title"], each["location"], each["text"]) for each in before]
    assert [(s["number"], s["title"], s["location"], s["text"]) for s in cited(heir, messages[2])] == shown
    assert {"handbook.md", "diet.txt"} == {each["title"] for each in before}
    assert Document.objects.get(name="diet.txt", collection__owner=heir.user).passages.get().text == "Hello 高雄"
    (share,) = heir.get("/api/conversations/chat/shares/")["results"]
    assert share["url"] != link
    assert (share["members_only"], share["expires_at"][:4]) == (True, "2199")
    assert Share.objects.get(conversation__account=heir.user).messages.count() == 3


def test_of_two_versions_of_a_document_the_later_stays_whichever_is_imported_first(site, alice):
    shelf = collection_with(alice, {"twin.md": b"Ten days.", "leave.md": b"Ten days."})
    older = download(alice)
    send(alice, shelf.document["url"], "leave-2.md", b"Twenty days.", "PUT")
    newer, both = download(alice), [b"Ten days.", b"Twenty days."]
    for person, archives in ((alice, [older]), (site.person("b"), [older, newer]), (site.person("c"), [newer, older])):
        assert [bring(person, archive)["skipped"] for archive in archives] == [[]] * len(archives)
        assert texts(person.user) == both


def test_chatgpts_images_and_files_arrive_where_the_export_holds_them_and_are_counted_where_not(site, alice):
    def showing(asset, *words, **part):
        image = {"content_type": "image_asset_pointer", "asset_pointer": asset, **part}
        return {"content_type": "multimodal_text", "parts": [image, *words]}

    names = {"file-Photo": "ferret.png", "file-Diet": "diet.txt", "file-Lost": "lost.pdf", "file-Run": "a.exe"}
    attached = {"attachments": [{"id": asset, "name": name} for asset, name in names.items()]}
    nodes = {
        "q": node("root", "user", showing("file-service://file-Photo", "Draw him"), metadata=attached),
        "drawn": node("q", "tool", showing("sediment://file_00ab", metadata={"dalle": {"gen_id": "g"}}), 1),
        "again": node("drawn", "user", showing("sediment://file_gone"), 2),
    }
    files = {"file-Photo-ferret.png": picture(), "user-x/file_00ab-1.png": picture(), "file-Diet.dat": b"Meat only."}
    archive = zipped({"conversations.json": [chatgpt(nodes=nodes)], "file-Run.dat": bytes(range(9)) * 99, **files})
    report = bring(alice, archive)
    assert (report["missing_files"], report["restored"]) == (2, {"documents": 1})
    assert [(each["title"], each["code"]) for each in report["skipped"]] == [("a.exe", "document_refused")]
    asked, drawn, again = alice.messages("chatgpt-c1")
    assert [each["name"] for each in asked["attachments"] + asked["documents"]] == ["ferret.png", "diet.txt"]
    assert alice.request("GET", drawn["attachments"][0]["url"], expect=200).content == picture()
    assert (asked["metadata"], again["metadata"]) == ({"files": ["lost.pdf"]}, {"files": ["image"]})
    report = bring(alice, archive)
    assert (report["missing_files"], report["restored"], texts(alice.user)) == (0, {}, [b"Meat only."])


def test_a_canvas_and_its_edits_are_kept_even_with_no_words_after_them():
    made = json.dumps({"name": "plan", "type": "code/python", "content": "pass"})
    edited = json.dumps({"updates": [{"pattern": ".*", "replacement": "print(1)"}]})
    nodes = {
        "q": node("root", "user", "Plan it"),
        "made": node("q", "assistant", made, 1, recipient="canmore.create_textdoc"),
        "silent": node("made", "assistant", "", 2),
        "more": node("silent", "user", "Print one", 3),
        "edited": node("more", "assistant", edited, 4, recipient="canmore.update_textdoc"),
        "a": node("edited", "assistant", "Done", 5),
    }
    said = ["Plan it", "plan\n```python\npass\n```", "Print one", "plan\n```python\nprint(1)\n```\n\nDone"]
    assert branch(read_one([chatgpt(nodes=nodes)])) == said
