"""Each way to forget, judged by what the provider is sent afterwards."""

import json
import sqlite3
import threading
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from conversations.models import Conversation, Forgetting, Message
from forgetting import narrowing
from tests.facts.helpers import FACTS, add, facts, recalled, texts
from tests.forgetting.helpers import attach, import_file, sent, talk, withheld
from tests.support.clients import eventually
from tests.support.fake_provider import Reply
from tests.support.site import places_holding

pytestmark = pytest.mark.usefixtures("unlimited")
ADVICE = "With lupus, avoid strong sun. Porto is lovely in May."


@pytest.mark.parametrize("change", [None, {"text": "my locker is 9902"}])
def test_a_fact_that_is_deleted_or_corrected_leaves_its_own_chat(site, alice, provider, change):
    talk(alice, provider, "a", "Remember my locker is 4417. I swim on Mondays.", "Locker 4417, noted. Enjoy the pool.")
    alice.patch("/api/conversations/a/messages/1/", {"pinned": True})
    alice.request("PATCH" if change else "DELETE", f"{FACTS}{facts(alice)[0]['id']}/", change)
    prompt = sent(alice, provider, "a", "Which locker?")
    assert "4417" not in prompt
    assert "I swim on Mondays" in prompt
    assert "Enjoy the pool" in prompt
    assert ("9902" in prompt) == bool(change)
    assert withheld(alice, "a") == ["Remember my locker is 4417.", "Locker 4417, noted."]
    assert "4417" not in alice.get("/api/conversations/a/")["title"]
    assert [each["seq_id"] for each in alice.get("/api/search/", q="4417")["results"]] == [2, 1]


def test_a_reply_that_retold_a_deleted_message_is_withheld_here_and_where_it_was_recalled(site, alice, provider):
    talk(alice, provider, "a", "I have lupus", ADVICE)
    assert talk(alice, provider, "b", "Should I avoid strong sun?", "Your lupus says so. Wear a hat.")["sources"]
    alice.delete("/api/conversations/a/messages/1/")
    site.settle()
    assert (withheld(alice, "a"), withheld(alice, "b")) == (["With lupus, avoid strong sun."], ["Your lupus says so."])
    assert "lupus" not in str([sent(alice, provider, chat, "Strong sun, a hat and Porto in May?") for chat in "abc"])
    assert "Porto is lovely in May" in str(provider.requests[-1])


def test_the_summary_and_the_title_are_made_again_without_it(site, alice, provider, settings):
    settings.LONGTHREAD_HISTORY_TOKENS = 0
    provider.respond_as_utility = lambda body: "Earns 92000" if "92" in body["messages"][1]["content"] else "Small talk"
    talk(alice, provider, "a", "My salary is 92,000", "92000 a year is good pay.")
    for number in range(22):
        talk(alice, provider, "a", f"Question {number}", "An answer.")
    site.settle()
    chat = alice.get("/api/conversations/a/")
    assert (chat["title"], chat["summary"]) == ("Earns 92000", "Earns 92000")
    provider.utility_requests.clear()
    alice.delete("/api/conversations/a/messages/1/")
    assert "92" not in sent(alice, provider, "a")
    site.run_delayed_jobs()
    chat = alice.get("/api/conversations/a/")
    assert (chat["title"], chat["summary"]) == ("Small talk", "Small talk")
    assert "92" not in str([each["messages"] for each in provider.utility_requests])


def test_a_title_that_was_given_goes_too_if_it_retells(site, alice):
    alice.store("a", "I have lupus")
    alice.store("a", "Which boots are best?")
    alice.patch("/api/conversations/a/", {"title": "Living with lupus"})
    alice.delete("/api/conversations/a/messages/1/")
    site.settle()
    assert alice.get("/api/conversations/a/")["title"] == "Which boots are best?"


@pytest.mark.parametrize("method", ["DELETE", "PUT"])
def test_answers_about_a_file_and_their_translations_leave_recall_with_it(site, alice, provider, method):
    alice.post("/api/conversations/", {"id": "a"})
    path = attach(alice, "a", "The penalty for leaving early is forty thousand crowns.")
    talk(alice, provider, "a", "What does it cost?", "The penalty is forty thousand crowns.")
    talk(alice, provider, "a", "Now in French", "La sanction vaut quarante mille couronnes.")
    assert "La sanction vaut quarante mille couronnes." in recalled(alice, "sanction couronnes")
    files = {"file": ("notes.txt", b"There is no charge.")} if method == "PUT" else None
    assert alice.request(method, path, files=files).ok
    site.settle()
    assert "couronnes" not in sent(alice, provider, "b", "La sanction, the penalty in crowns?")
    assert ("couronnes" in sent(alice, provider, "a")) == (method == "PUT")


def test_what_was_written_with_memory_off_is_not_learned_once_it_is_on(alice, provider, distiller):
    distiller.teach("I have lupus", "Has lupus")
    alice.post("/api/conversations/", {"id": "a", "remember": False})
    talk(alice, provider, "a", "I have lupus", "Noted.")
    alice.patch("/api/conversations/a/", {"remember": True})
    talk(alice, provider, "a", "I keep bees", "Bees and lupus, then.")
    distiller.run()
    assert (texts(alice), recalled(alice, "lupus bees")) == ([], ["I keep bees"])


def test_a_word_that_the_user_still_says_is_withheld_once_that_goes_too(site, alice, provider):
    talk(alice, provider, "a", "I have lupus", ADVICE)
    alice.store("b", "My lupus is calm")
    alice.delete("/api/conversations/a/messages/1/")
    site.settle()
    assert withheld(alice, "a") == []
    alice.delete("/api/conversations/b/")
    site.settle()
    assert withheld(alice, "a") == ["With lupus, avoid strong sun."]


@pytest.mark.parametrize("between", ["edit", "delete"])
def test_a_retelling_is_found_although_the_reply_that_passed_it_on_has_changed(site, alice, provider, between):
    alice.store("a", "I have lupus")
    talk(alice, provider, "b", "Is lupus common?", "Lupus needs shade at the seaside.")
    alice.patch("/api/conversations/b/messages/1/", {"content": "Is it common?"})
    cited = talk(alice, provider, "c", "Where is shade at the seaside?", "Lupus calls for a parasol.")["sources"]
    assert {each["conversation"] for each in cited} == {"b"}
    if between == "edit":
        alice.patch("/api/conversations/b/messages/2/", {"content": "Lupus needs shade."})
    else:
        alice.delete("/api/conversations/b/")
    site.settle()
    alice.delete("/api/conversations/a/")
    site.settle()
    assert withheld(alice, "c") == ["Lupus calls for a parasol."]


@pytest.mark.once
def test_deleting_fifty_old_chats_leaves_a_current_one_intact(site, alice, provider):
    names = ["enumerate", "pathlib", "dataclass", "itertools", "asyncio"]
    answer = "Use {0} for that in Python. It keeps your loop tidy:\n```python\nimport {0}\nrows = {0}(items)\n```"
    for number in range(50):
        said = [
            ("user", f"How do I use {names[number % 5]} in a Python loop?"),
            ("assistant", answer.format(names[number % 5])),
        ]
        alice.post(f"/api/conversations/old{number}/messages/", [{"role": r, "content": c} for r, c in said])
    for name in names:
        assert talk(alice, provider, "now", "How can I keep my Python loop tidy?", answer.format(name))["sources"]
    for number in range(50):
        alice.delete(f"/api/conversations/old{number}/")
    site.settle()
    assert withheld(alice, "now") == []


def test_until_it_is_narrowed_all_in_reach_is_withheld_and_the_job_survives_a_crash(site, alice, provider, monkeypatch):
    talk(alice, provider, "a", "I have lupus", ADVICE)
    with monkeypatch.context() as patch:
        patch.setattr(narrowing, "narrow", lambda record: None)
        patch.setattr("conversations.turn.prepare.HELD_SECONDS", 0)
        alice.delete("/api/conversations/a/messages/1/")
        assert withheld(alice, "a") == [ADVICE]
        assert "Porto" not in str([sent(alice, provider, "a", "And in May?"), sent(alice, provider, "b", "In May?")])
        assert "conversations_forgetting" not in places_holding("I have lupus")
    eventually(lambda: not Forgetting.objects.exists())
    assert withheld(alice, "a") == ["With lupus, avoid strong sun."]


def test_a_reply_fails_rather_than_answer_a_question_that_is_withheld_for_now(site, alice, provider, monkeypatch):
    talk(alice, provider, "a", "I have lupus", ADVICE)
    talk(alice, provider, "a", "Where shall I go?", "To Porto.")
    with monkeypatch.context() as patch:
        patch.setattr(narrowing, "narrow", lambda record: None)
        patch.setattr("conversations.turn.prepare.HELD_SECONDS", 0)
        alice.delete("/api/conversations/a/messages/1/")
        reply = alice.post("/api/conversations/a/messages/4/regenerate/")["reply"]
    assert (reply["status"], "still being checked" in reply["error"]["message"], len(provider.requests)) == (
        "failed",
        True,
        2,
    )
    eventually(lambda: not Forgetting.objects.exists())


def test_a_reply_that_was_running_gets_the_same_test(site, alice, provider):
    alice.store("a", "I have lupus")
    provider.queue(Reply(ADVICE, hold=(hold := threading.Event())))
    socket = alice.socket()
    socket.say("a", "Where shall I go?")
    eventually(lambda: provider.requests)
    alice.delete("/api/conversations/a/messages/1/")
    socket.say("a", "And then?")
    hold.set()
    eventually(lambda: len(provider.requests) == 2)
    assert "lupus" not in str(provider.requests[1])
    assert "Porto is lovely" in str(provider.requests[1])


def test_the_owner_can_release_or_erase_what_is_withheld_and_an_edit_keeps_it_withheld(site, alice, provider):
    talk(alice, provider, "a", "I have lupus", ADVICE)
    talk(alice, provider, "a", "Why?", "Because lupus flares.")
    alice.delete("/api/conversations/a/messages/1/")
    site.settle()
    alice.patch("/api/conversations/a/messages/2/", {"content": f"Hello. {ADVICE}"})
    site.settle()
    assert withheld(alice, "a") == ["With lupus, avoid strong sun.", "Because lupus flares."]
    assert alice.post("/api/conversations/a/messages/2/erase/")["content"] == "Hello. […] Porto is lovely in May."
    assert alice.post("/api/conversations/a/messages/4/release/")["withheld"] == []
    assert "Because lupus flares" in sent(alice, provider, "a")


def test_withheld_words_stay_so_through_an_export_and_an_import(site, alice, provider):
    talk(alice, provider, "a", "I have lupus", ADVICE)
    alice.delete("/api/conversations/a/messages/1/")
    site.settle()
    heir = site.person("heir")
    import_file(site, heir, "all.zip", alice.request("GET", "/api/export/").content)
    assert withheld(heir, "a") == ["With lupus, avoid strong sun."]
    assert "lupus" not in sent(heir, provider, "a")


def test_a_share_link_has_neither_withheld_words_nor_what_was_edited_out(site, alice, provider):
    def page(share):
        return site.stranger().request("GET", share["url"]).text

    talk(alice, provider, "a", "I have lupus", ADVICE)
    first = alice.post("/api/conversations/a/shares/")
    alice.delete("/api/conversations/a/messages/1/")
    site.settle()
    assert "lupus" not in page(first)
    assert "Porto is lovely" in page(first)

    provider.respond_as_utility = lambda body: "Divorce" if "divorce" in str(body) else "Boots"
    talk(alice, provider, "b", "About my divorce", "Go on.")
    site.settle()
    before = alice.post("/api/conversations/b/shares/")
    provider.queue(Reply("Leather ones."))
    alice.ask("b", "Which boots?", replaces=1)
    after = alice.post("/api/conversations/b/shares/")
    assert "ivorce" not in page(before) + page(after)
    alice.post("/api/conversations/b/messages/1/select/")
    assert "ivorce" not in page(after)


def test_an_import_skips_what_was_deleted_and_can_bring_a_chat_back(site, alice):
    said = [{"role": "user", "content": "I have lupus"}, {"role": "user", "content": "I owe 5000"}]
    export = json.dumps({"id": "x", "messages": said}).encode()
    import_file(site, alice, "chat.json", export)
    chat = Conversation.objects.get().public_id
    alice.delete(f"/api/conversations/{chat}/messages/2/")
    assert import_file(site, alice, "chat.json", export)["messages"] == 0
    alice.delete(f"/api/conversations/{chat}/")
    report = import_file(site, alice, "chat.json", export)
    assert (report["status"], report["deleted"], report["imported"]) == ("done", 1, 0)
    assert import_file(site, alice, "chat.json", export, bring_back=True)["imported"] == 1
    assert recalled(alice, "lupus owe") == ["I have lupus"]


@pytest.mark.parametrize("gone", ["messages/1/", ""])
def test_a_deleted_message_that_a_client_resends_is_relayed_but_not_kept(site, alice, provider, gone):
    client, history = alice.with_key(), []

    def ask(text):
        history.append({"role": "user", "content": text})
        body = {"model": "fake-model", "messages": history, "user": "ann"}
        answer = client.post("/v1/chat/completions", body, headers={"X-Conversation-Id": "a"})
        history.append({"role": "assistant", "content": answer["choices"][0]["message"]["content"]})

    provider.respond = lambda body: f"Answer {len(history)}."
    ask("I have lupus")
    ask("Which boots?")
    client.delete(f"/api/conversations/a/{gone}")
    for question in ("Which hat?", "Which coat?"):
        ask(question)
        relayed = [each["content"] for each in provider.requests[-1]["messages"][1:]]
        assert [text[-12:] for text in relayed[:-1]] == [each["content"][-12:] for each in history[:-2]]
    site.run_delayed_jobs()
    assert places_holding("lupus") == []
    assert not Conversation.objects.get().branched
    ask("I have lupus")
    assert "conversations_message" in places_holding("lupus")


def test_what_the_model_saw_never_shows_later_text(alice, provider):
    talk(alice, provider, "a", "First", "One.")
    talk(alice, provider, "a", "Second", "Two.")
    alice.patch("/api/conversations/a/messages/1/", {"content": "Rewritten"})
    seen = alice.get("/api/conversations/a/messages/4/prompt/")
    assert [each["content"] for each in seen["window"]] == ["One.", "Second"]
    assert "changed or deleted" in seen["warnings"][0]


@pytest.mark.once
def test_what_is_deleted_during_a_backup_leaves_the_log_when_the_backup_ends(site, alice):
    alice.store("a", "The word is zq7marker")
    path = Path(connection.settings_dict["NAME"])
    backup = sqlite3.connect(path, isolation_level=None)
    backup.execute("BEGIN")
    backup.execute("SELECT count(*) FROM conversations_message").fetchall()
    alice.store("a", "Again, zq7marker")
    alice.delete("/api/conversations/a/")
    log = path.with_name(f"{path.name}-wal")
    assert b"zq7marker" in log.read_bytes()
    backup.close()
    eventually(lambda: b"zq7marker" not in log.read_bytes())


@pytest.mark.once
def test_a_paraphrase_and_a_translation_are_withheld_by_their_meaning(site, alice, provider, real_embedder):
    fact = add(alice, "I am pregnant", pinned=True)
    reply = "Since you are expecting a baby, skip the sauna. 你怀孕了。The train leaves at nine."
    talk(alice, provider, "a", "Plan a trip", reply)
    alice.delete(f"{FACTS}{fact['id']}/")
    site.settle()
    assert withheld(alice, "a") == ["Since you are expecting a baby, skip the sauna. 你怀孕了。"]


@pytest.mark.once
@pytest.mark.parametrize("request_", ["翻译成中文", "Again, for my mother"])
def test_of_a_translated_reply_the_sentences_go_that_went_from_its_source(
    site, alice, provider, real_embedder, request_
):
    talk(alice, provider, "a", "I have gout", "Gout flares after beer and shellfish. The ferry leaves at nine.")
    talk(alice, provider, "a", request_, "喝啤酒、吃海鲜后痛风容易发作。渡轮九点出发。")
    alice.delete("/api/conversations/a/messages/1/")
    site.settle()
    assert withheld(alice, "a") == ["Gout flares after beer and shellfish.", "喝啤酒、吃海鲜后痛风容易发作。"]


def test_a_retelling_is_found_although_the_reply_that_passed_it_on_is_withheld_already(site, alice, provider):
    for said in ("Hello", "Good morning", "I have lupus"):
        alice.store("a", said)
    talk(alice, provider, "a", "Any advice?", "Lupus needs shade at the seaside.")
    cited = talk(alice, provider, "c", "Where is shade at the seaside?", "Lupus calls for a parasol.")["sources"]
    assert {each["seq_id"] for each in cited} == {4, 5}
    Message.objects.filter(content__contains="needs shade").update(withheld=[[0, 33]], withheld_at=timezone.now())
    alice.delete("/api/conversations/a/messages/3/")
    site.settle()
    assert withheld(alice, "c") == ["Lupus calls for a parasol."]


@pytest.mark.once
def test_paraphrases_are_looked_for_until_they_thin_out(site, alice, real_embedder, monkeypatch):
    monkeypatch.setattr(narrowing, "FEW", 2)
    monkeypatch.setattr(narrowing, "FIRST", 1)
    fact = add(alice, "I am pregnant", pinned=True)
    replies = [
        f"Since you are expecting a baby, skip the {place}."
        for place in ["sauna", "bar", "gym", "hike", "dive", "ride"]
    ]
    for number, reply in enumerate(replies):
        alice.store(f"c{number}", reply, "assistant")
    site.run_delayed_jobs()
    alice.delete(f"{FACTS}{fact['id']}/")
    site.settle()
    assert [text for number in range(len(replies)) for text in withheld(alice, f"c{number}")] == replies


@pytest.mark.once
def test_an_edit_embeds_no_text_twice_and_its_queries_do_not_grow_with_the_replies(
    site, alice, real_embedder, monkeypatch
):
    def queries_after_editing(chat, turns):
        said = ["I have lupus", "Lupus needs shade."]
        said += [text for number in range(turns) for text in (f"Ferry {number}?", "The ferry leaves at nine.")]
        listed = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(said)]
        alice.post(f"/api/conversations/{chat}/messages/", listed)
        alice.patch(f"/api/conversations/{chat}/messages/1/", {"content": "Hello"})
        embedded.clear()
        with CaptureQueriesContext(connection) as made:
            narrow(Forgetting.objects.get())
        assert withheld(alice, chat) == ["Lupus needs shade."]
        assert sorted(embedded) == ["Hello", "I have lupus", "Lupus needs shade.", "The ferry leaves at nine."]
        return sum('FROM "conversations_message"' in each["sql"].replace("`", '"') for each in made)

    embedded, embed, narrow = [], real_embedder.embed_queries, narrowing.narrow
    monkeypatch.setattr(real_embedder, "embed_queries", lambda texts: embedded.extend(texts) or embed(texts))
    monkeypatch.setattr(narrowing, "narrow", lambda record: None)
    assert queries_after_editing("long", 25) <= queries_after_editing("short", 2) + 2  # The index may catch up.


@pytest.mark.once
def test_a_translation_goes_by_its_own_meaning_too(site, alice, provider, real_embedder):
    talk(alice, provider, "a", "I have lupus", "别忘了，你对核桃过敏。 You told me: I have lupus.")
    talk(alice, provider, "a", "Now in Chinese", "别忘了，你得了狼疮。")
    alice.delete("/api/conversations/a/messages/1/")
    site.settle()
    assert "别忘了，你得了狼疮。" in withheld(alice, "a")
