"""A large index is loaded from saved pages, and gives what one that was built from the messages gives."""

import pytest

from memory.ranking.history import History
from memory.tasks import find_large_scopes
from retrieval import snapshots
from retrieval.cache import indexes
from retrieval.models import Snapshot
from retrieval.vectors.matrix import Signs
from tests.memory.asking import recalled, searched, tell
from tests.support.site import places_holding

MARKER = "zq7marker"


@pytest.fixture(autouse=True)
def _saved_history(site, alice, word_embedder, monkeypatch):
    monkeypatch.setattr(snapshots, "PAGE_ROWS", 10)
    monkeypatch.setattr(snapshots, "FEWEST_ROWS", 2)
    tell(alice, "early", *[f"Bed {number} has tomatoes." for number in range(12)])
    tell(alice, "secret", f"The safe opens with {MARKER}.", "Noted.")
    tell(alice, "late", *[f"Shelf {number} has books." for number in range(19)])
    site.run_delayed_jobs()
    find_large_scopes()
    site.run_delayed_jobs()


def ranking(caller):
    results = caller.get("/api/memory/recall/", q="Which bed has books near the safe?", limit=100)["results"]
    return {each["id"]: pytest.approx(each["score"], abs=0.01) for each in results}


def restart(site):
    site.settle()
    indexes.clear()


def test_after_a_restart_only_the_messages_past_the_last_page_are_read(site, alice, monkeypatch):
    packed, pack = [], History.pack
    monkeypatch.setattr(History, "pack", lambda messages: packed.extend(messages) or pack(messages))
    restart(site)
    from_pages = ranking(alice)
    assert (len(packed), Snapshot.objects.count()) == (3, 6)
    Snapshot.objects.all().delete()
    restart(site)
    assert ranking(alice) == from_pages


@pytest.mark.parametrize("change", ["delete", "edit"])
def test_a_page_goes_with_any_text_that_it_holds_and_is_saved_again_without_it(site, alice, change):
    assert "retrieval_snapshot" in places_holding(MARKER)
    path = "/api/conversations/secret/messages/1/"
    alice.delete(path) if change == "delete" else alice.patch(path, {"content": "A kayak"})
    assert places_holding(MARKER) == []
    for _round in range(2):
        restart(site)
        assert (searched(alice, MARKER), len(searched(alice, "has"))) == ([], 20)
        assert searched(alice, "Shelf 2") == ["Shelf 2 has books."]
        site.run_delayed_jobs()
    assert (places_holding(MARKER), Snapshot.objects.count()) == ([], 6)


def test_a_page_does_not_bring_back_a_chat_that_is_no_longer_remembered(site, alice):
    alice.patch("/api/conversations/secret/", {"remember": False})
    restart(site)
    assert MARKER not in str(recalled(alice, f"safe {MARKER}"))


def test_vectors_too_many_for_the_cache_are_held_as_signs_and_rank_alike(site, alice, monkeypatch):
    whole = list(ranking(alice))
    monkeypatch.setattr("retrieval.vectors.sql.SHARE_OF_CACHE", 0)
    restart(site)
    assert list(ranking(alice))[:3] == whole[:3]
    assert any(isinstance(entry.index.matrix, Signs) for entry in indexes._entries.values())
