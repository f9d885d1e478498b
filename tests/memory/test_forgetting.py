import threading

import numpy as np
import pytest

from conversations.models import Conversation, Scope
from memory.index import ScopeIndex
from memory.models import partition_of
from retrieval.cache import indexes
from retrieval.models import Embedding, Erasure
from tests.memory.asking import chatter, last_prompt, recalled, searched
from tests.support.clients import PASSWORD, eventually
from tests.support.site import places_holding

MARKER = "zq7marker"
SECRET = f"The safe opens with {MARKER} and a twist."


def index_holds_marker(scope_id):
    """Looks at the index as it lies in memory, without bringing it up to date."""
    entry = indexes._entries.get(partition_of(scope_id))
    with entry.lock if entry else threading.Lock():
        words = entry and entry.index and entry.index.keywords
        return bool(words and (words.row_counts([MARKER]).any() or words.completions(MARKER)))


def vectors_in(store, scope_id, message_id):
    count = Embedding.objects.filter(partition=partition_of(scope_id), item=message_id).count()
    if client := getattr(store, "_client", None):
        wanted = f'owner == "{partition_of(scope_id)}" and item == {message_id}'
        count += sum(len(client.query(name, filter=wanted)) for name in client.list_collections())
    return count


DELETIONS = {
    "message": lambda owner: owner.delete("/api/conversations/old/messages/1/"),
    "edit": lambda owner: owner.patch("/api/conversations/old/messages/1/", {"content": ""}),
    "conversation": lambda owner: owner.delete("/api/conversations/old/"),
    "end user": lambda owner: owner.delete("/api/end-users/ann/"),
    "account": lambda owner: owner.post("/api/auth/delete/", {"password": PASSWORD}),
}


@pytest.mark.parametrize("deletion", DELETIONS)
def test_what_is_deleted_is_in_no_table_cache_index_or_prompt(site, alice, provider, store, word_embedder, deletion):
    ann = {"end_user": "ann"}
    said = alice.store("old", SECRET, **ann)
    alice.store("other", "The weather was grey.", **ann)
    site.run_delayed_jobs()
    scope_id = Scope.objects.get(end_user="ann").pk
    assert alice.ask("new", "How does the safe open?", **ann)["sources"]
    site.run_delayed_jobs()
    assert MARKER in last_prompt(provider)
    assert index_holds_marker(scope_id)
    assert vectors_in(store, scope_id, said["id"])

    DELETIONS[deletion](alice)
    assert places_holding(MARKER) == []
    assert vectors_in(store, scope_id, said["id"]) == Erasure.objects.count() == 0
    eventually(lambda: not index_holds_marker(scope_id))
    if deletion != "account":
        assert searched(alice, MARKER, **ann) == []
        alice.ask("newer", "How does the safe open?", **ann)
        assert MARKER not in last_prompt(provider)


def test_a_reply_that_repeated_a_deleted_message_does_not_bring_it_back(alice, provider):
    alice.store("old", SECRET)
    provider.respond = lambda body: f"You told me {MARKER} opens the safe."
    alice.ask("new", "How does the safe open?")
    assert len(recalled(alice, MARKER)) > 1
    alice.delete("/api/conversations/old/")
    assert MARKER not in str(recalled(alice, f"safe {MARKER}"))
    alice.ask("newer", "How does the safe open?")
    assert MARKER not in last_prompt(provider)


def test_another_process_that_missed_the_event_forgets_before_it_answers(site, alice, store, word_embedder):
    alice.store("old", SECRET)
    chatter(alice)
    site.run_delayed_jobs()
    elsewhere, query = ScopeIndex(Scope.objects.get().pk), word_embedder.embed_query(SECRET)
    elsewhere.catch_up()
    store.load(elsewhere, word_embedder, len(query))
    assert store.compare(elsewhere, word_embedder, query).plain[0] > 0.99
    alice.delete("/api/conversations/old/")
    elsewhere.catch_up()
    assert not elsewhere.keywords.row_counts([MARKER]).any()
    assert np.isnan(store.compare(elsewhere, word_embedder, query).plain[0])


@pytest.mark.parametrize("deletion", ["conversation", "edit", "end user"])
def test_a_job_that_was_running_stores_nothing_of_what_went(site, alice, store, word_embedder, monkeypatch, deletion):
    started, deleted, embed = threading.Event(), threading.Event(), word_embedder.embed_passages

    def slowly(texts):
        started.set()
        deleted.wait(30)
        return embed(texts)

    monkeypatch.setattr(word_embedder, "embed_passages", slowly)
    monkeypatch.setattr("memory.receivers.EMBED_AFTER_SECONDS", 0)
    said = alice.store("old", SECRET, end_user="ann")
    scope_id = Scope.objects.get(end_user="ann").pk
    assert started.wait(30)
    DELETIONS[deletion](alice)
    deleted.set()
    site.run_delayed_jobs()
    assert vectors_in(store, scope_id, said["id"]) == 0


def test_an_edited_message_is_found_by_its_new_text_alone(site, alice, word_embedder):
    alice.store("old", SECRET)
    site.run_delayed_jobs()
    assert searched(alice, MARKER)
    alice.patch("/api/conversations/old/messages/1/", {"content": "A kayak"})
    assert (searched(alice, MARKER), searched(alice, "kayak")) == ([], ["A kayak"])
    site.run_delayed_jobs()
    assert Embedding.objects.count() == 1
    assert alice.get("/api/memory/status/")["unindexed"] == 0


def test_an_expired_chat_is_not_found_even_before_it_is_swept_away(alice, monkeypatch):
    monkeypatch.setattr("conversations.actions.deletion.delete_expired", lambda conversation: None)
    alice.store("old", SECRET)
    assert recalled(alice, MARKER)
    Conversation.objects.update(expires_at="2020-01-01T00:00:00Z")
    assert recalled(alice, MARKER) == searched(alice, MARKER) == []
