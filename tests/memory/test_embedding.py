from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from accounts.models import UsageRecord
from memory import tasks
from memory.models import IndexState
from providers import environment
from providers.errors import failure
from providers.remote_embedder import RemoteEmbedder
from retrieval.models import Embedding
from tests.memory.asking import notes_for, recalled, tell


def status(caller):
    return caller.get("/api/memory/status/")


def sweep(site):
    tasks.catch_up()
    site.run_delayed_jobs()


def refuse(monkeypatch, embedder, code, when=lambda texts: True):
    embed = embedder._embed

    def refusing(texts, seconds):
        if when(texts):
            raise failure(code)
        return embed(texts, seconds)

    monkeypatch.setattr(embedder, "_embed", refusing)


def test_keywords_serve_at_once_and_vectors_follow(site, alice, word_embedder, monkeypatch):
    monkeypatch.setattr("memory.receivers.EMBED_AFTER_SECONDS", 1000)
    monkeypatch.setattr("memory.tasks.SCOPES_PER_SWEEP", 0)
    tell(alice, "a", *[f"Note {number}" for number in range(150)], "The beagle")
    assert recalled(alice, "beagle")[0] == "The beagle"
    assert (status(alice)["messages"], status(alice)["unindexed"]) == (151, 151)
    site.run_delayed_jobs()
    assert status(alice)["unindexed"] == 0
    assert Embedding.objects.count() == 151
    assert UsageRecord.objects.filter(purpose="embedding", user=alice.user).exists()


def test_until_the_embedder_is_there_keywords_serve_alone(site, alice, provider, settings, monkeypatch):
    monkeypatch.setattr("conversations.embedding.pipeline.prepare_embedder", lambda: pytest.fail("It failed before"))
    monkeypatch.setattr("providers.embeddings._loader.status", type("S", (), {"state": "failed", "progress": 0.0}))
    settings.LONGTHREAD_EMBEDDING_MODEL = ""
    alice.store("a", "My beagle is Biscuit.")
    site.run_delayed_jobs()
    assert (status(alice)["unindexed"], status(alice)["embedder_state"]) == (1, "failed")
    assert "Biscuit" in notes_for(alice, provider, "Who is my beagle?")


def test_the_sweep_embeds_what_no_job_was_queued_for_and_only_once(site, alice, provider, request):
    tell(alice, "a", "one", "two")
    request.getfixturevalue("word_embedder")
    sweep(site)
    assert Embedding.objects.count() == 2
    calls = len(provider.embedding_requests)
    alice.patch("/api/conversations/a/messages/1/", {"pinned": True})
    sweep(site)
    assert len(provider.embedding_requests) == calls


def test_what_is_not_remembered_is_never_sent_to_the_embedder(site, alice, provider, word_embedder):
    alice.post("/api/conversations/", {"id": "private", "remember": False})
    alice.ask("private", "A secret")
    sweep(site)
    assert "secret" not in str(provider.embedding_requests)
    assert status(alice)["unindexed"] == 0


def test_another_embedder_reindexes_and_vectors_are_never_mixed(site, alice, store, word_embedder, use_embedder):
    tell(alice, "a", "one beagle", "two cats")
    site.run_delayed_jobs()
    assert recalled(alice, "beagle")[0] == "one beagle"
    other = RemoteEmbedder(environment.endpoint(), "another")
    embed = other._embed
    other._embed = lambda texts, seconds: embed(texts, seconds)[:, ::-1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("memory.tasks.SCOPES_PER_SWEEP", 0)
        use_embedder(other)
        assert status(alice)["unindexed"] == 2
        assert recalled(alice, "beagle")[0] == "one beagle"
    sweep(site)
    assert status(alice)["unindexed"] == 0
    assert list(Embedding.objects.values_list("space", flat=True)) == [store.space(other)] * 2
    assert recalled(alice, "cats")[0] == "two cats"


def test_a_provider_that_is_down_costs_only_time(site, alice, provider, word_embedder):
    with pytest.MonkeyPatch.context() as patch:
        refuse(patch, word_embedder, "unavailable")
        alice.store("a", "My beagle is Biscuit.")
        site.run_delayed_jobs()
        assert (status(alice)["unindexed"], status(alice)["error"]) == (1, "unavailable")
        assert "Biscuit" in notes_for(alice, provider, "Who is my beagle?")
    IndexState.objects.update(retry_at=None)
    sweep(site)
    assert (status(alice)["unindexed"], status(alice)["error"]) == (0, None)


def test_one_text_that_a_provider_refuses_does_not_hold_up_the_rest(site, alice, word_embedder, monkeypatch):
    refuse(monkeypatch, word_embedder, "content_filter", lambda texts: "forbidden" in texts)
    tell(alice, "a", "first", "forbidden", "last")
    site.run_delayed_jobs()
    assert recalled(alice, "forbidden")[0] == "forbidden"
    assert status(alice)["unindexed"] == 0


def test_the_reindex_command_makes_every_vector_anew(site, alice, word_embedder):
    tell(alice, "a", *[f"Note {number}" for number in range(70)])
    site.run_delayed_jobs()
    before, printed = set(Embedding.objects.values_list("pk", flat=True)), StringIO()
    call_command("reindex", "--all", stdout=printed)
    assert Embedding.objects.exclude(pk__in=before).count() == Embedding.objects.count() == 70
    assert word_embedder.name in printed.getvalue()


def test_the_reindex_command_says_when_embedding_is_off():
    with pytest.raises(CommandError, match="is off"):
        call_command("reindex")


def test_a_continued_reply_is_embedded_again(site, alice, provider, word_embedder):
    alice.ask("a", "Go")
    site.run_delayed_jobs()
    provider.respond = lambda body: " And kayaks."
    alice.post("/api/conversations/a/messages/2/continue/")
    site.run_delayed_jobs()
    assert any("Very well. And kayaks." in request["input"] for request in provider.embedding_requests)
