import threading

import numpy as np
import pytest

from retrieval.cache import IndexCache, StillLoading
from retrieval.index import Index, Item
from retrieval.queries import forget_queries, start_query
from retrieval.vectors.matrix import Matrix, quantise

pytestmark = pytest.mark.once


class Large(Index):
    nbytes = 400_000

    def catch_up(self):
        self.put([Item(1, ["text"])])


def use(cache, partition, wait=-1):
    with cache.open(partition, lambda: Large(partition), wait) as index:
        return index


def test_the_least_recently_used_index_makes_way(settings):
    settings.INDEX_CACHE_MB, cache = 1, IndexCache()
    for partition in "abac":
        use(cache, partition)
    assert cache.partitions() == ["a", "c"]


def test_an_index_that_failed_half_way_is_built_anew():
    cache = IndexCache()
    broken = use(cache, "a")
    broken.catch_up = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        use(cache, "a")
    assert use(cache, "a") is not broken


def test_a_caller_with_a_deadline_does_not_wait_for_a_busy_index():
    cache = IndexCache()
    with cache.open("a", lambda: Large("a")), pytest.raises(StillLoading):
        use(cache, "a", wait=0.01)


def test_what_all_passages_share_does_not_count_as_distinctive_and_erasing_undoes_filling():
    vectors = np.array([[1, 0.3, 0]] * 300 + [[1, 0, 0.3], [0, 1, 0]], np.float32)
    matrix, query = Matrix("", 3), np.array([1, 0, 0.3])
    matrix.grow(302)
    matrix.fill(np.arange(301), quantise(vectors[:301]))
    before = matrix.compare(query)
    assert before.plain[0] > 0.9 > 0.2 > before.distinctive[0]
    assert before.distinctive[300] == pytest.approx(1, abs=0.01)
    matrix.fill(np.array([301]), quantise(vectors[301:]))
    matrix.erase(np.array([301]))
    np.testing.assert_allclose(matrix.compare(query).distinctive, before.distinctive, atol=1e-4)


def test_sources_that_ask_at_once_share_one_embedding_but_not_a_failure():
    class Counting:
        name, calls = "counting", 0

        def embed_query(self, text):
            self.calls += 1
            return np.ones(1 // (self.calls > 1))

    embedder = Counting()
    with pytest.raises(ZeroDivisionError):
        start_query(embedder, "q").result()
    threads = [threading.Thread(target=lambda: start_query(embedder, "q").result()) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert embedder.calls == 2
    forget_queries()
    start_query(embedder, "q").result()
    assert embedder.calls == 3
