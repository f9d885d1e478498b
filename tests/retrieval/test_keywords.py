import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrieval.fusion import top
from retrieval.keywords import LENGTH_NORMALISATION, MOST_TERMS, SATURATION, KeywordIndex
from retrieval.postings import Postings
from retrieval.tokens import occurrences, term_id, terms
from retrieval.words import alphabet, words_in

pytestmark = pytest.mark.once
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
documents = st.lists(st.lists(st.sampled_from(["ant", "bee", "cat", "dog", "elk"]), min_size=1, max_size=6), max_size=5)


def index_of(*texts):
    index = KeywordIndex()
    index.add(Postings.of(texts))
    return index


def textbook_bm25(rows, query):
    kept = [row for row in rows if row]
    average = sum(map(len, kept)) / (len(kept) or 1)

    def part(row, term):
        having = sum(term in other for other in kept)
        damping = SATURATION * (1 - LENGTH_NORMALISATION + LENGTH_NORMALISATION * len(row) / average)
        rarity = math.log(1 + (len(kept) - having + 0.5) / (having + 0.5))
        return rarity * row.count(term) * (SATURATION + 1) / (row.count(term) + damping)

    return [sum(part(row, term) for term in query if term in row) for row in rows]


@quick
@given(st.lists(st.tuples(documents, st.sets(st.integers(0, 20), max_size=3)), max_size=6))
def test_any_run_of_additions_and_removals_scores_as_a_fresh_bm25_would(steps):
    index, rows = KeywordIndex(), []
    for added, removed in steps:
        index.add(Postings.of([" ".join(row) for row in added]))
        rows += added
        index.remove(np.array([number for number in removed if number < len(rows)], int))
        rows = [[] if number in removed else row for number, row in enumerate(rows)]
    assert index.match(["ant", "cat"]).scores().tolist() == pytest.approx(textbook_bm25(rows, ["ant", "cat"]), abs=1e-4)
    assert set(index.completions("")) == {word for row in rows for word in row}


@quick
@given(st.text("ab É李白のก1 ,.-_\n😀ｘ’，…\0\u0301\ud800٣", max_size=30))
def test_a_text_is_indexed_under_exactly_the_terms_that_it_would_be_searched_by(text):
    assert set(occurrences(["other", text])[0].tolist()) == set(map(term_id, terms(f"other {text}")))


@pytest.mark.parametrize(
    ("one", "other"), [("Running", "ran"), ("cafés", "CAFE"), ("ＡＢＣ", "abc"), ("27th", "27"), ("children", "child")]
)
def test_forms_of_a_word_are_one_term(one, other):
    assert terms(one) == terms(other)


def test_chinese_gives_characters_and_pairs_and_stop_words_can_be_left_out():
    assert terms("李白的诗") == ["李", "白", "的", "诗", "李白", "白的", "的诗"]
    assert terms("What is my 什么 name", stop_words=False) == ["name"]


def test_a_pasted_page_is_searched_by_its_rarest_terms():
    common = [f"w{number}" for number in range(200)]
    matches = index_of(" ".join(common), " ".join(common), "needl").match([*common, "absent", "needl"])
    assert len(matches.terms) == MOST_TERMS
    assert "needl" in matches.terms
    assert "absent" not in matches.terms


def test_the_commonest_terms_are_left_out_once_enough_entries_have_been_read():
    index = index_of("ant bee cat", "ant bee", "ant")
    assert index.match(["ant", "elk", "bee", "cat"], most_entries=3).terms == ["elk", "bee", "cat"]


def test_a_row_counts_the_terms_that_it_was_first_to_have():
    index = index_of("ant bee", "ant cat")
    index.add(Postings.of(["bee cat", "dog dog elk"]))
    assert index.new_terms.tolist() == [2, 1, 0, 2]


def test_rows_resemble_an_example_by_its_rare_terms_and_it_does_not_resemble_itself():
    index = index_of("the cousin thirty", "the cousin jazz", "the weather", "the train", "nothing")
    scores = index.resemblance(np.array([0]), np.array([1.0]))
    assert scores[1] > 5 * scores[2] > 0
    assert scores[0] == scores[4] == 0


@quick
@given(st.lists(st.lists(st.sampled_from([b"a", b"b", b"aaaaaaa", b"a" * 8, b"B", b" ", b"."])).map(b"".join)))
def test_words_of_any_length_are_told_apart_and_counted_in_their_own_texts(texts):
    distinct, counts, owners = words_in(texts, alphabet(b"ab"))
    found = Counter(zip(np.repeat(np.array(distinct, object), counts), owners.tolist(), strict=True))
    spaced = (text.lower().replace(b".", b" ") for text in texts)
    assert found == Counter((word, number) for number, text in enumerate(spaced) for word in text.split())


def test_small_batches_are_merged_so_that_a_search_looks_into_few():
    index = index_of(*["Ants, ants and bees."] * 20)
    for _ in range(50):
        index.add(Postings.of(["An ant."]))
    assert index.row_counts(["ant"]).tolist() == [70]
    assert len(index._segments) <= 3


def test_a_removed_word_is_kept_in_no_form():
    index = index_of("secrets of ants", "ants")
    index.remove(np.array([0]))
    held = b"".join(array.tobytes() for segment in index._segments for array in segment)
    assert b"secret" not in held
    assert np.uint32(term_id("secret")).tobytes() not in held
    index.add(Postings.of(["secrets"]))
    assert index.completions("s") == ["secret"]


@quick
@given(st.lists(st.sampled_from([-1, 0, 1, 2, 3, 4.5, math.nan]), min_size=40), st.integers(0, 4))
def test_the_best_positive_scores_come_first_and_of_equals_the_earliest(scores, count):
    positive = [position for position, score in enumerate(scores) if score > 0]
    assert top(np.array(scores), count).tolist() == sorted(positive, key=lambda position: -scores[position])[:count]
