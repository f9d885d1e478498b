import itertools
import threading

import numpy as np
import pytest
from django.db import transaction

from retrieval.index import Index, Item
from retrieval.models import Embedding, Erasure
from retrieval.vectors.base import StoreUnavailable
from retrieval.vectors.milvus import MilvusStore
from retrieval.vectors.sql import SqlStore
from tests.support.clients import eventually
from tests.support.vectors import free_port

_numbers = itertools.count()


class Letters:
    """Texts are alike if they have the same letters."""

    def __init__(self, name="letters", alphabet="abcdefgh"):
        self.name, self.alphabet = name, alphabet

    def embed_query(self, text):
        return np.array([text.count(letter) for letter in self.alphabet], np.float32)

    def embed_passages(self, texts):
        return np.array([self.embed_query(text) for text in texts])


class Shelf:
    def __init__(self, store):
        self.store, self.index = store, Index(f"shelf-{next(_numbers)}")

    def put(self, *items, embedder=None, confirmed=None):
        self.index.put(items)
        ids = [item.id for item in items] if confirmed is None else confirmed
        self.store.embed(self.index.partition, embedder or Letters(), items, lambda: ids)

    def cosines(self, text, embedder=None, store=None):
        embedder = embedder or Letters()
        store, query = store or self.store, embedder.embed_query(text)
        store.load(self.index, embedder, len(query))
        found = store.compare(self.index, embedder, query).plain
        return [None if np.isnan(value) else round(float(value), 2) for value in found]


@pytest.fixture
def shelf(db, store):
    return Shelf(store)


def test_each_passage_gets_its_cosine_and_later_items_are_picked_up(shelf):
    shelf.put(Item(1, ["aa", "ab"]), Item(2, ["c"]))
    assert shelf.cosines("a") == [1, 0.71, 0]
    shelf.put(Item(3, ["aaab"]))
    assert shelf.cosines("a") == [1, 0.71, 0, 0.95]


def test_partitions_do_not_see_each_others_vectors(shelf):
    other = Shelf(shelf.store)
    other.put(Item(1, ["a"]))
    shelf.index.put([Item(1, ["a"])])
    shelf.store.remove(shelf.index.partition)
    assert (shelf.cosines("a"), other.cosines("a")) == ([None], [1])


def test_the_vector_of_an_old_text_is_never_used_for_the_new_one(shelf):
    shelf.put(Item(1, ["a"]))
    shelf.index.put([Item(1, ["b"])])
    assert shelf.cosines("a") == [None, None]
    shelf.put(Item(1, ["b"]))
    assert shelf.cosines("b") == [None, 1]


def test_one_embedders_vectors_are_never_compared_with_anothers(shelf):
    backwards = Letters("backwards", "hgfedcba")
    shelf.put(Item(1, ["a"]))
    assert shelf.cosines("a", backwards) == [None]
    shelf.put(Item(1, ["a"]), embedder=backwards)
    assert shelf.cosines("a", backwards) == [1]


def test_an_item_that_went_while_it_was_embedded_is_not_stored(shelf):
    shelf.put(Item(1, ["a"]), Item(2, ["a"]), confirmed=[2])
    assert shelf.cosines("a") == [None, 1]


def test_removal_holds_only_if_its_transaction_commits(shelf):
    shelf.put(Item(1, ["a"]), Item(2, ["a"]))
    with transaction.atomic():
        shelf.store.remove(shelf.index.partition, [1])
        transaction.set_rollback(True)
    with transaction.atomic():
        shelf.store.remove(shelf.index.partition, [2])
    assert shelf.cosines("a") == [1, None]


def test_while_milvus_is_down_nothing_is_recorded_as_embedded_and_no_deletion_is_lost(db, milvus, monkeypatch):
    shelf, down = Shelf(milvus), MilvusStore(f"http://127.0.0.1:{free_port()}")
    shelf.put(Item(1, ["a"]))
    with monkeypatch.context() as patch:
        patch.setattr("retrieval.vectors.milvus.SEARCH_SECONDS", 0.1)
        assert shelf.cosines("a", store=down) == [None]
    with pytest.raises(StoreUnavailable):
        down.embed(shelf.index.partition, Letters(), [Item(2, ["b"])], lambda: [2])
    down.remove(shelf.index.partition, [1])
    assert (Embedding.objects.count(), Erasure.objects.count()) == (0, 1)
    milvus.finish_erasures()
    assert (shelf.cosines("a"), Erasure.objects.count()) == ([None], 0)


def test_a_slow_milvus_holds_up_no_deletion_and_then_gets_them_in_one_call(db, milvus, monkeypatch):
    shelf, calls, goes_on = Shelf(milvus), set(), threading.Event()
    shelf.put(*(Item(number, ["a"]) for number in range(1, 6)))
    delete = milvus._client.delete
    monkeypatch.setattr(
        milvus._client, "delete", lambda *a, **k: calls.add(k["filter"]) or (goes_on.wait(20) and delete(*a, **k))
    )
    with monkeypatch.context() as patch:
        patch.setattr("retrieval.vectors.milvus.ERASING_SECONDS", 0)
        milvus.remove(shelf.index.partition, [1])
    eventually(lambda: calls)
    for number in (2, 3, 4):
        milvus.remove(shelf.index.partition, [number])
    assert (len(calls), Erasure.objects.count()) == (1, 4)
    goes_on.set()
    milvus.finish_erasures()
    assert (len(calls), shelf.cosines("a")) == (2, [None, None, None, None, 1])


def test_a_vector_that_is_stored_before_the_index_meets_its_item_is_not_lost(db, django_assert_num_queries):
    shelf, letters = Shelf(SqlStore()), Letters()
    shelf.index.put([Item(1, ["a"])])
    shelf.store.embed(shelf.index.partition, letters, [Item(2, ["b"])], lambda: [2])
    with django_assert_num_queries(1):
        shelf.store.load(shelf.index, letters, len(letters.alphabet))
        shelf.store.compare(shelf.index, letters, letters.embed_query("b"))
    shelf.index.put([Item(2, ["b"])])
    assert shelf.cosines("b") == [None, 1]


def test_an_index_that_has_all_its_vectors_asks_for_no_more(db, django_assert_num_queries):
    shelf = Shelf(SqlStore())
    shelf.put(Item(1, ["a", "b"]), Item(2, ["a"]))
    shelf.cosines("a")
    shelf.index.remove([1])
    with django_assert_num_queries(0):
        assert shelf.cosines("a") == [None, None, 1]
