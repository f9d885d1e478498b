"""A document's passages are its text, whole and in order."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.parsing.blocks import Block
from knowledge.parsing.splitter import PASSAGE_BYTES, split
from tests.knowledge.library import passages_in, text_in
from tests.knowledge.samples import HANDBOOK, pdf

pytestmark = pytest.mark.once
quickly = settings(derandomize=True, max_examples=60, deadline=None, database=None)

CLAUSES = "".join(f"{number}. The tenant pays item {number}\n" for number in range(1, 17))
PIECES = [
    "1. Pay",
    "2.1 Leave",
    "第三章 考勤",
    "# Pay",
    "- Pay",
    "```",
    "| a | b |",
    "|-|-|",
    "===",
    "......... 4",
    "假。",
]
typed = st.lists(
    st.tuples(st.sampled_from([*PIECES, "word ", "    ", "\t", "\n", "\n\n"]), st.sampled_from([1, 1, 1, 2, 200])),
    max_size=30,
).map(lambda runs: "".join(piece * times for piece, times in runs) + "end")


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
@quickly
@given(typed)
def test_typed_text_is_kept_to_the_character_and_each_passage_knows_its_lines(name, text):
    found, lines = passages_in(text, name), text.split("\n")
    assert "".join(each.text for each in found) == text
    for each in found:
        assert each.text.strip() in "\n".join(lines[each.first - 1 : each.last])


@quickly
@given(st.lists(st.builds(Block, typed, st.integers(0, 3), page=st.integers(1, 2)), max_size=6))
def test_no_guess_about_headings_changes_the_text_and_every_passage_is_bounded(blocks):
    found = [each.text for each in split(blocks)]
    assert "".join(found) == "".join(block.text for block in blocks)
    assert all(0 < len(text.rstrip().encode()) <= PASSAGE_BYTES or text.isspace() for text in found)


def test_short_numbered_clauses_are_one_passage_and_no_headings():
    assert [(each.heading, each.text) for each in passages_in(CLAUSES, "lease.txt")] == [("", CLAUSES)]


def test_a_list_whose_items_are_later_headings_is_kept():
    text = "Do these:\n\n- Leave\n- Pay\n- Travel\n\n# Leave\n\na\n\n# Pay\n\nb\n\n# Travel\n\nc"
    assert text_in(text, "a.md") == text


def test_markdown_is_cut_before_its_headings():
    found = passages_in(HANDBOOK, "a.md")
    assert len(found) == 6
    assert found[0].text.startswith("# Handbook\n\n## Parental leave\n\nEmployees")
    assert (found[1].heading, found[1].first, found[1].last) == ("Handbook › Parental leave approval", 7, 9)


def test_a_comment_in_a_code_block_is_no_heading():
    assert [each.heading for each in passages_in("# Setup\n\n```\n# build\nmake\n```", "a.md")] == ["Setup"]


def test_plain_text_has_numbered_headings():
    (only,) = passages_in("第二章 休假\n\n2.1 年假\n\n年假为十五天。\n", "a.txt")
    assert only.heading == "第二章 休假 › 2.1 年假"


def test_a_long_table_has_its_header_once_and_each_later_passage_carries_it_apart():
    rows = [f"bolt-{row},{row}.50" for row in range(2, 302)]
    first, *later = passages_in("\n".join(["part,price", *rows]), "a.csv")
    assert first.text.startswith("part | price\nbolt-2 | 2.50\n") and not first.columns
    assert len(later) > 3
    for each in later:
        assert each.columns == "part | price"
        assert each.text.split() == " ".join(rows[each.first - 2 : each.last - 1]).replace(",", " | ").split()


def test_what_only_looks_like_a_running_header_is_kept_on_every_page():
    pages = [f"Invoice {1001 + page}\nIt is due." for page in range(5)]
    assert [each.text.strip() for each in passages_in(pdf(*pages), "a.pdf")] == pages
