import io
import json
import zipfile

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from markdown_it import MarkdownIt
from PIL import Image

from accounts.deletion import delete_account
from conversations.actions import summaries
from conversations.actions.history.bulk_insert import restore_sources
from conversations.models import Attachment, Message
from knowledge.models import Document
from memory.facts.actions.archive import export_facts
from memory.facts.actions.edits import correct, remember
from tests.transfer import samples
from tests.transfer.samples import as_lines, bring, counts, said, zipped
from transfer import layout, limits
from transfer.exporting import records
from transfer.exporting.account import zip_of


def picture():
    buffer = io.BytesIO()
    Image.new("RGB", (4, 4), "teal").save(buffer, "PNG")
    return buffer.getvalue()


def download(caller, path="/api/export/", **params):
    return caller.request("GET", path, expect=200, params=params).content


def members(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def fill(site, person):
    """One of everything that an account can own."""
    person.patch("/api/auth/me/", {"custom_instructions": "Be brief.", "time_zone": "Asia/Shanghai"})
    collection = person.post("/api/collections/", {"name": "Manuals", "description": "手册"})["id"]
    person.post(f"/api/collections/{collection}/documents/", files={"file": ("pump.md", b"# Pump\nPrime it first.")})
    assistant = {"name": "Vet", "instructions": "Be kind.", "parameters": {"seed": 7}, "collections": [collection]}
    settings = {"assistant": person.post("/api/assistants/", assistant)["id"], "collections": [collection]}
    person.post("/api/conversations/", {"id": "pets", "tags": ["家"], "metadata": {"a": [1]}, **settings})
    person.patch(f"/api/assistants/{settings['assistant']}/", {"reasoning_effort": "low"})
    person.patch("/api/conversations/pets/", {"reasoning_effort": "high"})
    person.post("/api/prompts/", {"name": "Dose", "text": "How much {{drug}}?"})
    person.post("/api/memory/facts/", {"text": "I am a vet", "pinned": True})
    image = person.post("/api/attachments/", files={"file": ("ferret.png", picture())})["id"]
    person.store("pets", "Remember that my ferret is called Noodle", attachments=[image], metadata={"via": "phone"})
    person.ask("pets", "Does my ferret need a vet?")
    person.post("/api/conversations/pets/messages/3/regenerate/", {})
    person.patch("/api/conversations/pets/messages/4/", {"rating": 1, "rating_comment": "Good", "pinned": True})
    calls = [{"id": "t", "type": "function", "function": {"name": "clock", "arguments": "{}"}}]
    person.store("pets", "", "assistant", tool_calls=calls, reasoning="Ask the clock", client_id="mine")
    person.store("pets", "noon", "tool", tool_call_id="t", created_at="1950-01-01T00:00:00Z")
    person.store("pets", "A slip")
    person.delete("/api/conversations/pets/messages/7/")
    person.post("/api/conversations/pets/documents/", files={"file": ("diet.txt", b"Meat only.")})
    person.post("/api/conversations/", {"id": "empty", "remember": False, "archived": True, "ttl_seconds": 9999})
    person.store("ticket", "Remember that my order is late", end_user="ana")
    person.with_key().store("nameless", "Who am I?")
    bring(person, [samples.branched_chatgpt()])
    scope = person.user.scopes.get(kind="own")
    correct(scope, remember(scope, "I live in Porto").pk, {"text": "I live in Ghent"})
    site.settle()
    summaries.store_summary(person.user.conversations.get(public_id="pets"), "About a ferret.", 2)


def recalled(person):
    sources = person.get("/api/conversations/pets/messages/4/sources/")["results"]
    return [each["text"] for each in sources if each["kind"] != "document"]


def holdings(user):
    """All that the account holds, without what a site numbers or works out for itself."""

    def row(each, *local):
        return {name: value for name, value in vars(each).items() if name not in ("_state", "id", *local)}

    def collections(ids):
        return [user.collections.get(pk=pk).name for pk in ids]

    def message(each):
        images = [Attachment.objects.get(pk=pk, conversation=each.conversation) for pk in each.attachment_ids]
        local = ("conversation_id", "scope_id", "clock", "backlog", "seen", "sources", "attachments")
        return row(each, *local), [(image.name, image.file.read()) for image in images]

    def conversation(each):
        local = ("account_id", "scope_id", "assistant_id", "collections", "revision", "upkeep_at", "title_state")
        local += ("held_through",)
        summary = hasattr(each, "context") and (each.context.summary, each.context.summarized_until)
        links = each.scope.kind, each.scope.end_user, str(each.assistant), collections(each.collections)
        return row(each, *local), links, summary, [message(each) for each in each.messages.order_by("seq_id")]

    user.refresh_from_db()
    facts = [fact for scope in user.scopes.all() for fact in export_facts(scope)]
    texts = {fact["id"]: fact["text"] for fact in facts}
    return {
        "profile": [getattr(user, name) for name in layout.PROFILE],
        "conversations": [conversation(each) for each in user.conversations.order_by("public_id")],
        "assistants": [(row(a, "owner_id", "collections"), collections(a.collections)) for a in user.assistants.all()],
        "prompts": [row(each, "owner_id") for each in user.saved_prompts.all()],
        "facts": {f["text"]: f | {"id": 0, "superseded_by": texts.get(f["superseded_by"])} for f in facts},
        "documents": {
            (each.name, each.file.read(), each.status, each.collection.name, each.collection.description)
            for each in Document.objects.filter(collection__owner=user)
        },
    }


def test_an_account_comes_back_whole_on_an_empty_site(site, alice, provider, monkeypatch):
    monkeypatch.setattr(records, "PART_MESSAGES", 2)
    monkeypatch.setattr(records, "PAGE_ROWS", 3)
    fill(site, alice)
    before, archive = holdings(alice.user), download(alice)
    sources = recalled(alice)
    assert (len(before["facts"]), len(before["documents"])) == (5, 2)
    assert counts(bring(alice, archive)) == ("done", 0, 5, 0)
    assert holdings(alice.user) == before
    delete_account(alice.user)
    provider.reset()

    heir = site.person("heir")
    report = bring(heir, archive)
    site.settle()
    assert (counts(report), report["skipped"], report["warnings"]) == (("done", 5, 0, 12), [], [])
    assert report["restored"] == {"collections": 1, "assistants": 1, "prompts": 1, "documents": 2, "facts": 5}
    assert holdings(heir.user) == before
    assert provider.utility_requests == []
    assert recalled(heir) == sources != []

    repacked = zipped({f"unpacked/{name}": data for name, data in members(archive).items()})
    again = bring(heir, repacked)
    assert (counts(again), again["restored"], again["skipped"]) == (("done", 0, 5, 0), {}, [])
    assert (holdings(heir.user), Attachment.objects.count()) == (before, 1)


def test_forgetting_still_reaches_a_reply_that_recalled_the_source(site, alice):
    source = alice.store("old", "My locker code is 4711")
    alice.post("/api/conversations/new/messages/", [{"role": "assistant", "content": "It is 4711"}])
    Message.objects.filter(role="assistant").update(backlog=True)
    cited = [{"kind": "message", "id": source["id"], "passage": 0, "conversation": "old", "seq_id": 1}]
    restore_sources(alice.user.conversations.get(public_id="new"), 1, cited, {})
    heir = site.person("heir")
    bring(heir, download(alice))
    assert heir.messages("new")[0]["sources"] == [cited[0] | {"id": heir.messages("old")[0]["id"]}]
    heir.delete("/api/conversations/old/")
    site.settle()
    assert heir.messages("new")[0]["withheld"] == [[0, 10]]


def test_another_conversation_with_the_same_id_is_left_alone(alice, outsider):
    alice.store("notes", "Remember that I am Alice")
    outsider.store("notes", "Mine")
    archive = download(alice)
    assert [counts(bring(outsider, archive)) for _ in "12"] == [("done", 1, 0, 1), ("done", 0, 1, 0)]
    assert said(outsider, "notes") == ["Mine"]
    (fact,) = export_facts(outsider.user.scopes.get())
    assert said(outsider, fact["sources"][0]["conversation"]) == ["Remember that I am Alice"]


def test_two_sites_that_both_went_on_can_swap_exports(alice, outsider):
    alice.store("trip", "Where to?")
    bring(outsider, download(alice))
    alice.store("trip", "Porto")
    outsider.store("trip", "Ghent")
    hers, theirs = download(alice), download(outsider)
    assert [bring(outsider, hers)["messages"], bring(alice, theirs)["messages"]] == [1, 1]
    assert [bring(outsider, download(alice))["messages"], bring(alice, download(outsider))["messages"]] == [0, 0]
    assert (said(alice, "trip")[1], said(outsider, "trip")[1]) == ("Porto", "Ghent")


@pytest.mark.parametrize("in_its_place", ["Ghent", "She wrote: Remember that I live in Porto"])
def test_a_fact_follows_its_message_when_an_import_renumbers_it(site, alice, outsider, in_its_place):
    alice.store("trip", "Where to?")
    bring(outsider, download(alice))
    alice.store("trip", "Remember that I live in Porto")
    outsider.store("trip", in_its_place, "assistant")
    site.settle()
    assert bring(outsider, download(alice))["restored"] == {"facts": 1}
    (fact,) = export_facts(outsider.user.scopes.get())
    assert [source["seq_id"] for source in fact["sources"]] == [3]


def test_an_integration_exports_and_imports_one_end_user_only(alice, outsider, monkeypatch):
    program = alice.with_key()
    alice.store("own", "Private")
    for name in ("ana", "bo"):
        program.store(name, f"Remember that I am {name}-the-customer", end_user=name)
    program.get("/api/export/", expect=403)
    part = b"".join(members(download(program, end_user="ana")).values())
    assert [word in part for word in (b"ana-the", b"bo-the", b"Private", b"alice")] == [True, False, False, False]
    report = bring(outsider.with_key(end_user="ana"), download(alice))
    assert {each["code"] for each in report["skipped"]} == {"other_scope"}
    assert list(outsider.user.scopes.values_list("end_user", flat=True)) == ["ana"]
    assert not outsider.user.conversations.filter(public_id="bo").exists()
    monkeypatch.setattr(limits, "EXPORTS_PER_HOUR", 0)
    alice.get("/api/export/", expect=429)


def test_an_export_holds_no_secret_and_nothing_of_others(alice, outsider):
    outsider.store("theirs", "Not Alice's")
    alice.store("mine", "Hello")
    token, key = alice.post("/api/conversations/mine/shares/")["url"].split("/")[-1], alice.with_key().key
    everything = b"".join(members(download(alice)).values()).decode()
    assert [each for each in (token, key, alice.user.password, "Not Alice's") if each in everything] == []
    outsider.get("/api/conversations/mine/export/", expect=404)


def test_an_export_tells_what_was_shared_what_was_used_and_what_the_model_saw(site, alice, outsider):
    outsider.ask("theirs", "Hello")
    alice.ask("pets", "I have a ferret")
    site.settle()
    summaries.store_summary(alice.user.conversations.get(), "About a ferret.", 2)
    alice.post("/api/conversations/pets/shares/")
    alice.with_key(personal=True).ask("pets", "Name it")
    site.settle()
    files = {name: list(map(json.loads, data.splitlines())) for name, data in members(download(alice)).items()}
    assert [(each["conversation"], each["seq_ids"]) for each in files[layout.SHARES]] == [("pets", [1, 2])]
    replies = [(each["api_key"], each["prompt_tokens"]) for each in files[layout.USAGE] if each["purpose"] == "chat"]
    assert replies == [(None, 11), (alice.user.api_keys.get().name, 11)]
    seen, (summary,) = files[layout.CONVERSATIONS][0]["messages"][3]["seen"], files[layout.SUMMARIES]
    assert (seen["window"][-1][-1], seen["checkpoint"]) == (3, summary["id"])
    assert summary["summary"] == "About a ferret."
    assert not {layout.SHARES, layout.USAGE} & set(members(download(alice, end_user="ana")))


def test_an_export_takes_a_query_for_each_page_of_messages_and_makes_no_model_of_them(
    site, alice, monkeypatch, django_assert_max_num_queries
):
    bring(alice, [samples.chatgpt(str(number)) for number in range(40)])
    site.settle()
    monkeypatch.setattr(Message, "from_db", None)
    with django_assert_max_num_queries(40 + 20):
        archive = b"".join(zip_of(alice.user))
    assert members(archive)[layout.CONVERSATIONS].count(b'"seq_id"') == 80


def test_bad_records_in_a_zip_are_named_and_the_rest_restored(site, alice):
    remember(alice.store("a", "Hi") and alice.user.scopes.get(), "I am a vet")
    files = members(download(alice))
    files[layout.FACTS] += as_lines({"text": 7}, b"{oops")
    files[layout.ASSISTANTS] = as_lines({"id": 1, "name": "Greedy", "parameters": {"n": 99}})
    files[layout.DOCUMENTS] = as_lines({"name": "gone.txt", "file": "../../x", "conversation": "a"})
    report = bring(site.person("heir"), zipped(files))
    assert (report["status"], report["imported"], report["restored"]) == ("done", 1, {"facts": 1})
    assert [(each["title"], each["code"]) for each in report["skipped"]] == [
        *(("Greedy", "malformed"), ("gone.txt", "missing_file"), ("", "bad_json"), ("", "malformed"))
    ]
    assert bring(alice, zipped(files | {layout.MANIFEST: {"longthread": 2}}))["error"]["code"] == "newer_version"


def test_a_time_at_the_edge_of_the_calendar_costs_only_its_own_record(alice):
    alice.patch("/api/auth/me/", {"time_zone": "Asia/Shanghai"})
    alice.store("chat", "Hello")
    files = members(download(alice))
    sound, edge = json.loads(files[layout.CONVERSATIONS]), {"created_at": "0001-01-01T00:00:00"}
    files[layout.CONVERSATIONS] = as_lines(sound | edge, sound | {"id": "other"})
    files[layout.COLLECTIONS] = files[layout.ASSISTANTS] = as_lines({"id": 1, "name": "Old", **edge})
    report = bring(alice, zipped(files))
    assert (report["status"], report["imported"], report["skipped_count"]) == ("done", 1, 3)


def test_any_field_of_our_own_format_may_hold_any_value(site, alice, unlimited):
    calls = [{"id": "t", "type": "function", "function": {"name": "clock", "arguments": "{}"}}]
    alice.store("a", "Hi", metadata={"a": 1}, name="Al", client_id="c")
    alice.store("a", "Noon", "assistant", tool_calls=calls)
    (entry,) = json.loads(download(alice, "/api/conversations/a/export/"))
    entry |= {"summary": "S", "summarized_until": 0, "tags": ["t"], "ttl_seconds": 999, "earlier": {"9": "k"}}
    entry["messages"][1] |= {"error": {"code": "x"}, "usage": {"n": 1}, "attachments": [{"name": "n"}], "rating": 1}
    lines = []
    for holder, key in list(samples.slots(entry)):
        for odd in (None, "\ud800", [{}], float("nan")):
            entry["id"] = f"odd-{len(lines)}"
            kept, holder[key] = holder[key], odd
            lines.append(samples.as_bytes(entry))
            holder[key] = kept
    report = bring(alice, as_lines(*lines))
    assert (report["status"], report["imported"] + report["skipped_count"]) == ("done", len(lines))
    assert {each["code"] for each in report["skipped"]} == {"malformed", "newer_version"}
    assert len(members(download(alice))[layout.CONVERSATIONS].splitlines()) == report["imported"] + 1


def test_one_conversation_as_json_keeps_its_branches_and_names_its_images(alice, outsider):
    bring(alice, [samples.branched_chatgpt()])
    image = alice.post("/api/attachments/", files={"file": ("ferret.png", picture())})["id"]
    alice.store("chatgpt-c1", "Look", attachments=[image])
    file = download(alice, "/api/conversations/chatgpt-c1/export/")
    assert len(json.loads(file)[0]["messages"]) == 5
    report = bring(outsider, file)
    assert (report["messages"], report["warnings"][0]["code"]) == (5, "missing_image")
    assert said(outsider, "chatgpt-c1") == said(alice, "chatgpt-c1")
    assert outsider.messages("chatgpt-c1")[-1]["metadata"] == {"files": ["ferret.png"]}


def test_markdown_shows_the_current_branch_with_each_message_under_its_heading(alice):
    bring(alice, [samples.branched_chatgpt(title='雪貂 <b>"a/b"\n')])
    alice.store("chatgpt-c1", "```py\nstopped here", "assistant", reasoning="One\n\nTwo")
    alice.store("chatgpt-c1", "Go on")
    response = alice.request("GET", "/api/conversations/chatgpt-c1/export/?as=markdown", expect=200)
    page = MarkdownIt().render(response.text)
    assert (page.count("<h2>"), "<b>" in page, "Bandit" in page) == (5, False, False)
    assert "<h2>User · 2023-11-14 22:13</h2>\n<p>Name my ferret</p>" in page
    assert "<p>One</p>\n<p>Two</p>\n</blockquote>" in page
    assert response.headers["Content-Disposition"].endswith("%E9%9B%AA%E8%B2%82%20%20b%20a%20b.md")


def test_the_commands_move_an_account(alice, outsider, tmp_path, capsys):
    source, archive = tmp_path / "chats.json", tmp_path / "alice.zip"
    source.write_bytes(samples.as_bytes([samples.chatgpt(), {"title": "Shell", "create_time": 1}]))
    call_command("import_history", "alice", source)
    assert "conversations imported 1, messages 2, already here 0, skipped 1" in capsys.readouterr().out
    call_command("export_account", "alice", archive)
    call_command("import_history", "mallory", archive)
    assert said(outsider, "chatgpt-c1") == ["Question c1", "Answer c1"]
    assert archive.stat().st_mode & 0o077 == 0
    source.write_text("Not JSON")
    for *wrong, cause in [
        ("export_account", "alice", archive, "exists"),
        ("import_history", "nobody", archive, "no account"),
        ("import_history", "alice", source, "1 of 1"),
    ]:
        with pytest.raises(CommandError, match=cause):
            call_command(*wrong)


@pytest.mark.once
def test_every_model_is_classified_for_export():
    """Add a new model to one of the sets in transfer/layout.py, and to the export if it holds an account's data."""
    classified = [*layout.EXPORTED, *layout.ON_RECORD, *layout.DERIVED, *layout.CREDENTIALS, *layout.THE_SITES]
    assert sorted(classified) == sorted(model._meta.label for model in apps.get_models() if not model._meta.proxy)


@pytest.mark.once
@pytest.mark.parametrize("label", layout.EXPORTED_BY_FIELD)
def test_every_field_is_classified_for_export(label):
    carried, set_here = layout.EXPORTED_BY_FIELD[label]
    assert sorted([*carried, *set_here]) == sorted(field.name for field in apps.get_model(label)._meta.concrete_fields)
