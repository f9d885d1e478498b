import threading
from datetime import UTC, datetime, timedelta

import pytest
from django.db import DataError
from django.utils import timezone

from conversations import signals
from conversations.actions import summaries
from conversations.actions.history import bulk_insert, rows, tree_merge
from conversations.models import Conversation, Message
from tests.support.clients import eventually
from tests.support.site import places_holding
from tests.transfer import samples
from tests.transfer.samples import START, bring, chatgpt, counts, node, outcome_of, plain, said, upload, zipped
from transfer import limits, tasks
from transfer.importing import normalisation, run
from transfer.models import Import

CHAT = "chatgpt-c1"


def grown(current, **more):
    entry = samples.branched_chatgpt(current_node=current)
    entry["mapping"] |= more
    return [entry]


def assert_sound_trees():
    for conversation in Conversation.objects.select_related("scope"):
        messages = {message.seq_id: message for message in conversation.messages.all()}
        path, seq_id = set(), conversation.leaf_seq
        while seq_id:
            path.add(seq_id)
            seq_id = messages[seq_id].parent_seq
        assert path == {each.seq_id for each in messages.values() if each.on_branch}
        assert conversation.branched == (len(path) < len(messages))
        assert conversation.last_seq >= max(messages)
        for message in messages.values():
            assert message.parent_seq is None or message.parent_seq < message.seq_id
            assert 0 < message.clock <= conversation.scope.clock


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(tree_merge, "step_size", lambda: (3, 1_000_000))


def test_every_format_arrives_once_and_no_model_is_asked(site, alice, provider):
    assert counts(bring(alice, samples.one_of_each())) == ("done", 7, 0, 21)
    assert counts(bring(alice, samples.one_of_each())) == ("done", 0, 7, 0)
    site.run_delayed_jobs()
    assert Message.objects.filter(backlog=True).count() == Message.objects.count() == 21
    assert provider.utility_requests == provider.requests == []
    assert_sound_trees()
    assert said(alice, "librechat-l1") == ["Be brief.", "Ask", "Later answer"]
    assert alice.messages("claude-k1")[1]["reasoning"] == "Check the loop."
    assert Message.objects.get(role="tool").tool_call_id == "t"


def test_branches_times_and_flags_are_kept_and_the_chat_can_go_on(alice, provider):
    bring(alice, [samples.branched_chatgpt(is_do_not_remember=True, is_starred=True)])
    conversation, messages = alice.get(f"/api/conversations/{CHAT}/"), alice.messages(CHAT)
    assert (conversation["title"], conversation["remember"], conversation["pinned"]) == ("Chat c1", False, True)
    assert conversation["updated_at"] == datetime.fromtimestamp(START + 5, UTC).isoformat()
    assert messages[1]["created_at"] == datetime.fromtimestamp(START + 1, UTC).isoformat()
    assert (messages[1]["content"], messages[1]["siblings"]) == ("Noodle", [2, 4])
    assert alice.ask(CHAT, "And a surname?")["status"] == "complete"
    assert "Noodle" in str(provider.requests[-1]) and "Bandit" not in str(provider.requests[-1])


def test_imported_history_is_found_and_recalled_unless_it_is_not_to_be_remembered(alice, provider):
    bring(alice, [samples.branched_chatgpt(), samples.branched_chatgpt("secret", is_do_not_remember=True)])
    assert CHAT in {each["conversation"] for each in alice.get("/api/search/", q="名字")["results"]}
    assert {each["conversation"] for each in alice.get("/api/memory/recall/", q="ferret")["results"]} == {CHAT}
    assert provider.utility_requests == provider.requests == []


def test_fifty_shards_with_a_shell_among_them(alice):
    shards = {f"conversations-{i:03}.json": [chatgpt(str(i))] for i in range(50)}
    shards["conversations-007.json"].insert(0, {"title": "No mapping", "create_time": START})
    shards["conversations-008.json"].append(chatgpt("8"))
    report = bring(alice, zipped(shards))
    assert counts(report) == ("done", 50, 1, 100)
    assert [(each["title"], each["place"]) for each in report["skipped"]] == [
        ("No mapping", "conversations-007.json #1")
    ]


def test_a_later_export_extends_the_branch(alice):
    bring(alice, grown("q2"))
    assert counts(bring(alice, grown("a3", a3=node("q2", "assistant", "Good", 9)))) == ("done", 1, 0, 1)
    assert said(alice, CHAT)[2:] == ["我喜欢这个名字", "Good"]
    assert_sound_trees()


def test_a_later_export_on_another_branch_takes_the_summary_back(alice):
    bring(alice, grown("q2"))
    summaries.store_summary(Conversation.objects.get(), "The ferret is Noodle.", 2)
    bring(alice, grown("q3", q3=node("a2", "user", "Bandit it is", 9)))
    assert said(alice, CHAT) == ["Name my ferret", "Bandit", "Bandit it is"]
    assert "Noodle" not in str(alice.get(f"/api/conversations/{CHAT}/context/"))
    assert_sound_trees()


def test_what_was_said_or_deleted_here_survives_a_later_export(alice):
    bring(alice, grown("q2"))
    alice.store(CHAT, "Said here")
    alice.delete(f"/api/conversations/{CHAT}/messages/2/")
    assert bring(alice, grown("a3", a3=node("q2", "assistant", "Said there", 9)))["messages"] == 1
    assert said(alice, CHAT) == ["Name my ferret", "我喜欢这个名字", "Said here"]
    assert Message.objects.filter(on_branch=False, content="Said there").exists()
    assert places_holding("Noodle") == []


def test_do_not_remember_in_a_later_export_is_honoured(alice):
    bring(alice, [chatgpt()])
    bring(alice, [chatgpt(is_do_not_remember=True)])
    assert alice.get(f"/api/conversations/{CHAT}/")["remember"] is False


def test_a_list_without_ids_that_has_grown_is_the_same_conversation(alice):
    bring(alice, plain("Remember that I am a vet", "Noted"))
    assert counts(bring(alice, plain("Remember that I am a vet", "Noted", "ok"))) == ("done", 1, 0, 1)
    (conversation,) = alice.get("/api/conversations/")["results"]
    assert conversation["title"] == "Remember that I am a vet"
    assert [message["importance_score"] for message in alice.messages(conversation["id"])] == [0.95, 0.3, 0.05]


def test_oversized_texts_and_names_are_fitted_in(alice):
    words, key = "长" * 400_000, "k" * 300
    nodes = {key: node("root", "user", words), "a": node(key, "assistant", "Long", 1)}
    report = bring(alice, [chatgpt("not an id", nodes, title="t" * 999, default_model_slug="m" * 999)])
    (warning,) = report["warnings"]
    assert warning["title"] == "t" * 200
    *parts, reply = said(alice, warning["conversation"])
    assert ("".join(parts), len(parts), reply, warning["code"]) == (words, 2, "Long", "long_message")


def test_receivers_hear_of_each_stored_message(alice, small_steps):
    heard = []

    def listen(messages, **kwargs):
        heard.extend(message.pk for message in messages)

    signals.messages_stored.connect(listen)
    bring(alice, samples.one_of_each())
    signals.messages_stored.disconnect(listen)
    assert sorted(heard) == sorted(Message.objects.values_list("pk", flat=True))
    assert_sound_trees()


def test_a_conversation_that_the_database_refuses_costs_only_itself(alice, monkeypatch):
    insert = rows.insert_rows

    def refusing(model, values):
        insert(model, values)
        if "Answer b" in str(values):
            raise DataError

    monkeypatch.setattr(rows, "insert_rows", refusing)
    report = bring(alice, [chatgpt(key) for key in "abc"])
    assert counts(report) == ("done", 2, 0, Message.objects.count())
    assert [(each["title"], each["code"]) for each in report["skipped"]] == [("Chat b", "not_stored")]


@pytest.mark.parametrize("fatal_step", [1, 2, 3, 4, 5])
def test_an_import_that_dies_goes_on_where_it_stopped(site, alice, small_steps, monkeypatch, fatal_step):
    steps, store_step = [], bulk_insert.store_step

    def dying(*arguments):
        steps.append(store_step(*arguments))
        if len(steps) == fatal_step:
            raise RuntimeError("The power fails")
        return steps[-1]

    monkeypatch.setattr(bulk_insert, "store_step", dying)
    monkeypatch.setattr("jobs.execution.MAX_TRIES", 1)
    made = upload(alice, [chatgpt("a"), None, {"id": "long", "messages": plain(*"abcdefgh")}, chatgpt("z")])
    site.settle()
    report = alice.get(f"/api/imports/{made['id']}/")
    assert counts(report) == ("running", Conversation.objects.count(), 0, Message.objects.count())
    Import.objects.update(updated_at=timezone.now() - timedelta(minutes=1))
    tasks.resume_imports()
    report = outcome_of(alice, made["id"])
    assert (counts(report), report["skipped_count"]) == (("done", 3, 0, 12), 1)
    assert said(alice, "messages-long") == list("abcdefgh")


def test_an_import_that_keeps_dying_is_given_up(site, alice, monkeypatch):
    monkeypatch.setattr(run, "Upload", None)
    made = upload(alice, [chatgpt()])
    for _try in range(run.MOST_STALLS + 1):
        site.settle()
        site.run_delayed_jobs()
    assert outcome_of(alice, made["id"])["error"]["code"] == "interrupted"


def test_others_chat_during_an_import_and_deleting_it_stops_it(site, alice, outsider, small_steps, monkeypatch):
    go_on, tree_of = threading.Event(), normalisation.tree_of

    def pausing(chat, *rest):
        assert chat.key != "c" or go_on.wait(30)
        return tree_of(chat, *rest)

    monkeypatch.setattr(normalisation, "tree_of", pausing)
    made = upload(alice, [chatgpt(key) for key in "abcd"])
    eventually(lambda: alice.get(f"/api/imports/{made['id']}/")["imported"])
    assert outsider.ask("mine", "Hello")["status"] == alice.ask("chatgpt-a", "Hello")["status"] == "complete"
    monkeypatch.setattr(limits, "MAX_WAITING_IMPORTS", 1)
    alice.post("/api/imports/", expect=429, files={"file": ("more.json", b"[]")})
    file = Import.objects.get().file
    alice.delete(f"/api/imports/{made['id']}/")
    go_on.set()
    site.settle()
    assert alice.user.conversations.count() == 1
    assert not file.storage.exists(file.name)


@pytest.mark.parametrize(
    ("file", "code"),
    [(b"", "empty_file"), (b"%PDF", "not_json"), (b"[]", "no_conversations"), (b"PK\3\4", "bad_zip")],
)
def test_a_wrong_file_fails_by_cause_and_is_not_kept(site, alice, settings, file, code):
    report = bring(alice, file)
    site.settle()
    assert (report["status"], report["error"]["code"]) == ("failed", code)
    assert not Import.objects.get().file


def test_an_import_stays_in_its_scope(alice, outsider):
    program = alice.with_key()
    own = bring(alice, [chatgpt()])
    for end_user in ("ana", "bo"):
        assert counts(bring(program, [chatgpt()], end_user=end_user)) == ("done", 1, 0, 2)
        assert len(program.get("/api/conversations/", end_user=end_user)["results"]) == 1
    for caller in (program, outsider):
        caller.get(f"/api/imports/{own['id']}/", expect=404)
        caller.delete(f"/api/imports/{own['id']}/", expect=404)
        assert caller.get("/api/imports/")["results"] == []
    alice.with_key(read_only=True).post("/api/imports/", expect=403, files={"file": ("a.json", b"[]")})


def test_an_id_that_an_end_user_holds_is_not_written_to(alice):
    alice.store(CHAT, "Ana's", end_user="ana")
    report = bring(alice, [chatgpt(), chatgpt("c2")])
    assert (report["imported"], report["skipped"][0]["code"], said(alice, CHAT)) == (1, "id_taken", ["Ana's"])


def test_queries_do_not_grow_with_the_conversations_in_a_batch(alice, tmp_path, django_assert_max_num_queries):
    alice.store("first", "Hello")
    path = tmp_path / "export.json"
    path.write_bytes(samples.as_bytes([chatgpt(str(number)) for number in range(150)]))
    record = Import.objects.create(scope=alice.user.scopes.get(), size=1)
    with django_assert_max_num_queries(25):
        run.run_import(record.pk, path.open("rb"))
    assert Message.objects.count() == 301


def test_an_open_chat_page_hears_that_its_list_has_changed(alice):
    socket = alice.socket()
    socket.send("watch")
    socket.settle()
    bring(alice, [chatgpt()])
    assert socket.until("list_reset") == {"type": "list_reset"}
