import threading
from io import StringIO

import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command

from accounts.deletion import delete_account
from jobs import files
from knowledge import cleanup, ingestion, tasks
from knowledge.models import Document, Passage, Status, partition_of
from knowledge.parsing import sandbox
from knowledge.parsing.blocks import Unreadable
from providers.errors import failure
from providers.tokens import estimate_tokens
from retrieval.cache import indexes
from retrieval.models import Embedding
from retrieval.queries import forget_queries
from tests.knowledge.library import LEAVE, collection_with, finished, given, send, upload
from tests.knowledge.samples import HANDBOOK, encoded, page_of, pdf, zipped
from tests.support.clients import eventually
from tests.support.site import places_holding


@pytest.fixture
def shelf(alice):
    return collection_with(alice, {})


@pytest.fixture
def pathless_storage(settings):
    """Like S3, it is not on this machine's disk."""
    settings.STORAGES = {**settings.STORAGES, "default": {"BACKEND": "django.core.files.storage.InMemoryStorage"}}


def stored_files():
    return default_storage.listdir("documents")[1]


def test_a_failed_document_gives_its_reason_in_the_callers_language(alice, shelf):
    document = shelf.add("locked.pdf", pdf("Secret", encrypted=True))
    assert (document["status"], document["failure"]) == ("failed", "encrypted")
    assert "password" in document["error"]
    assert "密码" in alice.request("GET", document["url"], headers={"Accept-Language": "zh-hans"}).json()["error"]


@pytest.mark.once
def test_a_photo_of_a_document_is_recognised_and_found(shelf):
    document = shelf.add("IMG_1.JPG", encoded(page_of("The gate code is 4711"), "JPEG"))
    assert (document["status"], document["pages"]) == ("ready", 1)
    assert shelf.search("gate code") == ["The gate code is 4711\n\n"]


def test_a_long_scan_shows_its_progress_and_holds_up_neither_typed_files_nor_short_scans(alice, shelf, monkeypatch):
    finish, parse = threading.Event(), sandbox.parse

    def slow_ocr(data, name, reading):
        if reading.ocr_pages < int(data):
            raise Unreadable("long_scan")
        if name.startswith("long"):
            reading.report_progress(0.25)
            finish.wait(30)
        return parse(data, name, reading)

    monkeypatch.setattr(sandbox, "parse", slow_ocr)
    monkeypatch.setattr(ingestion, "PROGRESS_SECONDS", 0)
    long = [f"{shelf.documents}{send(alice, shelf.documents, f'long{n}.txt', '300')['id']}/" for n in range(3)]
    try:
        eventually(lambda: ("reading", 0.25) in [(each["status"], each["progress"]) for each in map(alice.get, long)])
        assert [shelf.add(name, pages)["status"] for name, pages in (("a.txt", "0"), ("b.txt", "2"))] == ["ready"] * 2
    finally:
        finish.set()
    assert [finished(alice, url)["status"] for url in long] == ["ready"] * 3
    assert "1,000 scanned pages" in shelf.add("c.txt", "1001")["error"]


def test_the_preview_is_the_whole_text_with_where_each_part_stands(alice, shelf):
    code = "def pay():\n    return 1\n" * 60
    document = shelf.add("app.zip", zipped({"src/pay.py": code, "a.bin": bytes(range(99))}))
    first = alice.get(f"{document['url']}text/", limit=1)
    passages = first["results"] + alice.get(first["next"].replace("limit=1", "limit=9"))["results"]
    text = "".join(each["text"] for each in passages)
    assert (text, document["tokens"]) == (f"==> src/pay.py <==\n{code}\n", estimate_tokens(text))
    assert [each["location"] for each in passages] == ["src/pay.py, Lines 1–73", "src/pay.py, Lines 74–120"]
    assert document["warning"] == "These files were skipped: a.bin"


def test_a_short_file_shows_the_encoding_that_was_guessed_and_can_be_read_in_another(site, alice, shelf):
    url = shelf.add("a.txt", "Hello 高雄".encode("big5"))["url"]
    assert alice.get(url)["encoding"] == "gb18030"
    alice.patch(url, {"encoding": "rot13"}, expect=400)
    alice.patch(url, {"encoding": "big5"})
    assert finished(alice, url)["encoding"] == "big5"
    assert shelf.search("Hello") == ["Hello 高雄"]
    alice.patch(shelf.add("a.pdf", pdf("Typed"))["url"], {"encoding": "big5"}, expect=400)


def test_a_bad_upload_is_refused_with_its_cause_and_stores_nothing(alice, shelf, settings, monkeypatch):
    def refusal(name, data, status):
        return send(alice, shelf.documents, name, data, expect=status)["error"]

    settings.LONGTHREAD_DOCUMENTS_MB = 1
    monkeypatch.setattr(sandbox, "MAX_FILE_BYTES", 2 * 2**20)
    assert refusal("film.mp4", bytes(range(256)), 400)["code"] == "unsupported_file"
    assert "empty" in refusal("a.txt", "", 400)["message"]
    assert refusal("a.txt", "a" * 3 * 2**20, 413)["code"] == "too_large"
    assert refusal("a.txt", "a" * 2 * 2**20, 413)["code"] == "storage_full"
    alice.post(shelf.documents, files=[("file", ("a.txt", "a")), ("file", ("b.txt", "b"))], expect=400)
    assert not Document.objects.exists()
    assert not default_storage.exists("documents")


def test_the_same_file_sent_twice_is_one_document_but_a_namesake_is_another(shelf):
    first, again, namesake = (shelf.add("说明.txt", text)["id"] for text in ("One", "One", "Two"))
    assert first == again != namesake


def test_an_uploaded_page_is_downloaded_and_never_shown(alice, shelf):
    response = alice.request("GET", shelf.add("a.html", "<p>Hi<script>x()</script>")["url"] + "file/", expect=200)
    assert response.headers["Content-Type"] == "application/octet-stream"
    assert response.headers["Content-Disposition"] == 'attachment; filename="a.html"'


@pytest.mark.parametrize("what", ["document", "conversation", "account"])
def test_files_passages_and_vectors_go_with_what_holds_them(pathless_storage, real_embedder, site, alice, what):
    alice.store("chat", "Hello")
    document = upload(alice, "/api/conversations/chat/documents/", "handbook.md", HANDBOOK)
    vectors = Embedding.objects.filter(partition__startswith="collection")
    assert (len(stored_files()), vectors.count(), document["progress"]) == (1, 6, 1)
    if what == "account":
        delete_account(alice.user)
    else:
        alice.delete(document["url"] if what == "document" else "/api/conversations/chat/")
    site.settle()
    assert (stored_files(), vectors.count(), places_holding("PL-7"), places_holding("handbook")) == ([], 0, [], [])


def test_a_file_is_deleted_once_storage_is_back(site, alice, handbook, monkeypatch):
    def unreachable(name):
        raise ConnectionError

    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "delete", unreachable)
        alice.delete(handbook.url)
        site.settle()
    assert len(stored_files()) == 1
    files.catch_up()
    assert stored_files() == []


def test_a_document_replaced_while_it_is_read_ends_with_the_new_text_alone(site, alice, shelf, monkeypatch):
    started, replaced, parse = threading.Event(), threading.Event(), sandbox.parse

    def held(data, name, reading):
        started.set()
        if name == "old.md":
            replaced.wait(30)
        return parse(data, name, reading)

    monkeypatch.setattr(sandbox, "parse", held)
    url = f"{shelf.documents}{send(alice, shelf.documents, 'old.md', HANDBOOK)['id']}/"
    assert started.wait(30)
    send(alice, url, "new.txt", "New text", "PUT")
    replaced.set()
    finished(alice, url)
    site.settle()
    assert [passage.text for passage in Passage.objects.all()] == ["New text"]
    assert len(stored_files()) == 1


def test_a_replacement_that_cannot_be_read_leaves_the_old_document(alice, handbook):
    url = handbook.document["url"]
    error = send(alice, url, "locked.pdf", pdf("Secret", encrypted=True), "PUT", expect=400)["error"]
    assert error["code"] == "encrypted" and "not replaced" in error["message"]
    assert "PL-7" in handbook.search(LEAVE)[0]
    assert alice.request("GET", f"{url}file/").text == HANDBOOK
    assert len(stored_files()) == 1


def test_text_counts_towards_the_accounts_space_however_small_its_file(alice, handbook, settings):
    settings.LONGTHREAD_DOCUMENTS_MB = 1
    Document.objects.update(passage_count=2000)
    assert send(alice, handbook.documents, "a.txt", "a", expect=413)["error"]["code"] == "storage_full"


def test_opening_the_chat_page_loads_the_collections_of_recent_chats(site, alice, handbook):
    unused = collection_with(alice, {})
    indexes.clear()
    alice.socket()
    eventually(lambda: indexes.holds(partition_of(handbook.id)))
    assert not indexes.holds(partition_of(unused.id))


def test_a_providers_embedder_serves_either_store_and_a_late_one_is_not_waited_for(
    store, word_embedder, alice, monkeypatch
):
    alice.store("chat", "Hello")
    assert upload(alice, "/api/conversations/chat/documents/", "note.txt", "The code is 4711.")["progress"] == 1
    shelf = collection_with(alice, {"handbook.md": HANDBOOK})
    alice.patch("/api/conversations/chat/", {"collections": [shelf.id]})
    passages = given(alice, LEAVE)
    assert "PL-7" in passages[0] and "The code is 4711." in passages
    answered = threading.Event()
    monkeypatch.setattr(word_embedder, "embed_query", lambda text: answered.wait(60))
    monkeypatch.setattr("knowledge.scoring.PATIENCE_SECONDS", 0.001)
    try:
        assert "PL-7" in shelf.search("parental leave form")[0]
    finally:
        answered.set()
        forget_queries()


def test_a_text_that_the_embedder_refuses_holds_up_no_other_passage_or_fact(site, word_embedder, alice, monkeypatch):
    embed = word_embedder.embed_passages

    def choosy(texts):
        if any("Bicycles" in text for text in texts):
            raise failure("content_filter")
        return embed(texts)

    monkeypatch.setattr(word_embedder, "embed_passages", choosy)
    for text in ("Bicycles bore me", "I keep bees"):
        alice.post("/api/memory/facts/", {"text": text})
    shelf = collection_with(alice, {"handbook.md": HANDBOOK})
    site.run_delayed_jobs()
    assert (shelf.document["progress"], Embedding.objects.filter(partition__startswith="facts").count()) == (1, 2)
    assert "basement" in shelf.search("Where are bicycles parked?")[0]


def test_reading_that_a_restart_cut_short_is_finished_with_no_passage_twice(site, alice, handbook):
    site.settle()
    Passage.objects.filter(position__gte=3).delete()
    Document.objects.update(status=Status.READING)
    assert handbook.search(LEAVE) == []
    tasks.catch_up()
    finished(alice, handbook.document["url"])
    assert Passage.objects.count() == 6
    assert "PL-7" in handbook.search(LEAVE)[0]


def test_a_failed_document_can_be_read_again(alice, shelf, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ingestion.sandbox, "MAX_SECONDS", 0)
        url = shelf.add("a.txt", "Some text")["url"]
    assert alice.get(url)["failure"] == "timeout"
    alice.post(f"{url}retry/")
    assert finished(alice, url)["status"] == "ready"


def test_a_document_read_without_the_embedder_gets_its_vectors_later(site, alice, handbook, request, monkeypatch):
    assert handbook.document["progress"] == 0
    request.getfixturevalue("real_embedder")
    monkeypatch.setattr("knowledge.embedding.BATCH", 4)
    tasks.catch_up()
    site.settle()
    assert alice.get(handbook.document["url"])["progress"] == 1
    assert "Bicycles" in handbook.search("自行车停在哪里？")[0]


def test_the_reindex_command_makes_the_vectors_of_documents_and_facts_anew(site, alice, store, word_embedder, handbook):
    alice.post("/api/memory/facts/", {"text": "I keep bees."})
    site.run_delayed_jobs()
    before = dict(Embedding.objects.values_list("pk", "partition"))
    assert len(set(before.values())) == 2
    call_command("reindex", "--all", stdout=StringIO())
    assert Embedding.objects.exclude(pk__in=before).count() == Embedding.objects.count() == len(before)
    assert alice.get(handbook.document["url"])["progress"] == 1


@pytest.mark.parametrize("change", ["delete", "replace"])
def test_the_words_of_a_document_leave_the_index_without_waiting_for_a_search(alice, handbook, change):
    def words():
        entry = indexes._entries[partition_of(handbook.id)]
        with entry.lock:
            return entry.index.keywords.completions("basement")

    assert handbook.search(LEAVE)
    assert words()
    if change == "delete":
        alice.delete(handbook.document["url"])
    else:
        send(alice, handbook.document["url"], "new.md", "Nothing here.", method="PUT")
    eventually(lambda: not words())


@pytest.mark.parametrize("crashes", [False, True])
def test_a_large_document_is_replaced_in_parts_and_is_whole_after_a_crash(site, alice, monkeypatch, crashes):
    def between_parts():
        counts.append(Passage.objects.count())
        assert alice.get(f"{document['url']}text/")["results"] == []
        if crashes and len(counts) == 2:
            raise OSError("The process ends here")

    url, counts = f"/api/collections/{alice.post('/api/collections/', {'name': 'Birds'})['id']}/", []
    document = upload(alice, f"{url}documents/", "long.txt", old := "The zebrafinch sings at dawn.\n\n" * 200)
    monkeypatch.setattr(cleanup, "PASSAGES_AT_ONCE", 2)
    with monkeypatch.context() as patch:
        patch.setattr(cleanup, "give_way", between_parts)
        alice.request("PUT", document["url"], files={"file": ("new.txt", "Owls hoot.")}, expect=500 if crashes else 200)
    assert counts[:2] == [document["passage_count"], document["passage_count"] - 2]
    tasks.catch_up()
    site.settle()
    text = "".join(each["text"] for each in alice.get(f"{document['url']}text/")["results"])
    assert text.strip() == (old.strip() if crashes else "Owls hoot.")
    assert bool(places_holding("zebrafinch")) == crashes


def test_a_large_document_that_a_job_reads_while_it_is_replaced_is_whole_after_a_crash(site, alice, monkeypatch):
    def between_parts():
        parts.append(None)
        if len(parts) == 2:
            ingestion.read(Document.objects.get())
        elif len(parts) == 3:
            raise OSError("The process ends here")

    url, parts = f"/api/collections/{alice.post('/api/collections/', {'name': 'Birds'})['id']}/", []
    document = upload(alice, f"{url}documents/", "long.txt", old := "The zebrafinch sings at dawn.\n\n" * 200)
    monkeypatch.setattr(cleanup, "PASSAGES_AT_ONCE", 2)
    monkeypatch.setattr(cleanup, "give_way", between_parts)
    alice.request("PUT", document["url"], files={"file": ("new.txt", "Owls hoot.")}, expect=500)
    tasks.catch_up()
    site.settle()
    assert "".join(each["text"] for each in alice.get(f"{document['url']}text/")["results"]).strip() == old.strip()


@pytest.mark.parametrize("holder", ["collections", "projects", "conversations"])
def test_a_large_document_leaves_searches_at_once_and_its_removal_outlasts_a_crash(site, alice, monkeypatch, holder):
    def die_at_the_second_part():
        if Passage.objects.count() < document["passage_count"]:
            raise OSError("The process ends here")

    url = f"/api/{holder}/{alice.post(f'/api/{holder}/', {'name': 'Birds'})['id']}/"
    document = upload(alice, f"{url}documents/", "long.txt", "The zebrafinch sings at dawn.\n\n" * 200)
    monkeypatch.setattr(cleanup, "PASSAGES_AT_ONCE", 2)
    with monkeypatch.context() as patch:
        patch.setattr(cleanup, "give_way", die_at_the_second_part)
        alice.request("DELETE", url, expect=500)
    assert Passage.objects.count() == document["passage_count"] - 2
    if holder == "collections":
        assert alice.get(f"{url}search/", q="zebrafinch")["results"] == []
        assert alice.post(f"{document['url']}retry/")["error"] == "This document is being deleted."
    tasks.catch_up()
    site.settle()
    assert (Document.objects.count(), places_holding("zebrafinch")) == (0, [])
