from datetime import datetime

import pytest

from knowledge.parsing.blocks import Reading, Unreadable
from knowledge.parsing.formats import read
from tests.knowledge.library import passages_in
from tests.knowledge.samples import HANDBOOK, HANDBOOK_ZH, PICTURE, handbook_pdf, pdf, word, workbook

pytestmark = pytest.mark.once


def excerpts(data, extension):
    return passages_in(data, f"a.{extension}")


def sections(data, extension):
    return [(each.heading, each.text.strip()) for each in excerpts(data, extension)]


def test_html_leaves_out_what_a_reader_does_not_see():
    page = "<title>T</title><nav>Home</nav><h1>Leave</h1><script>x()</script><p hidden>Obey</p><p>25 <b>days</b></p>"
    assert sections(page, "html") == [("Leave", "# Leave\n\n25 days")]


def test_html_with_many_unclosed_tags_is_read_to_its_end():
    assert sections("<font>a " * 1500 + "end", "html")[-1][1].endswith("a end")


def test_an_html_cell_that_spans_rows_is_repeated_in_each():
    table = "<table><tr><th>City<th>Name<tr><td rowspan=2>Porto<td>Ana<tr><td>Rui</table>"
    assert sections(table, "html") == [("", "City | Name\nPorto | Ana\nPorto | Rui")]


TEXTS = {
    "md": HANDBOOK_ZH,
    "txt": "第一章 考勤\n\n员工每天九点上班。\n",
    "csv": "姓名,城市\n张伟,北京\n",
    "html": "<meta charset='gbk'><h1>报销</h1>\n<p>差旅费在三十天内报销。</p>",
}


@pytest.mark.parametrize("extension", TEXTS)
@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
def test_other_encodings_and_windows_line_ends_read_like_a_clean_file(extension, encoding):
    text = TEXTS[extension]
    assert excerpts(text.replace("\n", "\r\n").encode(encoding), extension) == excerpts(text, extension) != []


def test_western_windows_text_is_not_taken_for_chinese():
    text = "Le café de José ouvre à huit heures, même en été."
    assert sections(text.encode("cp1252"), "txt") == [("", text)]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_csv_may_have_any_separator_a_title_and_empty_rows(separator):
    text = "Staff list\n\nname,city\nAna,Porto\n,\nRui,Ghent\n".replace(",", separator)
    assert sections(text, "csv") == [("", "Staff list\nname | city\nAna | Porto\nRui | Ghent")]


def test_a_workbook_reads_as_it_is_shown():
    def fill(book):
        book.active.title = "Rates"
        book.active.append(["code", "from", "rate"])
        book.active.append([42, datetime(2024, 3, 1), 0.075])
        book.active["A2"].number_format, book.active["C2"].number_format = "00000", "0.0%"
        hidden = book.create_sheet("Salaries")
        hidden.append(["secret"])
        hidden.sheet_state = "hidden"

    assert sections(workbook(fill), "xlsx") == [("Rates", "# Rates\n\ncode | from | rate\n00042 | 2024-03-01 | 7.5%")]


def test_an_amount_keeps_the_currency_that_only_its_format_names():
    def fill(book):
        for column, shape in enumerate(['"¥"#,##0', "#,##0 [$€-407]", "[$CHF] 0.00", "[$-409]0.0"], 1):
            book.active.cell(1, column, 12).number_format = shape

    assert sections(workbook(fill), "xlsx")[0][1] == "# Sheet\n\n12 ¥ | 12 € | 12 CHF | 12"


def test_a_word_file_keeps_its_headings_and_tables_in_order():
    def fill(document):
        document.add_heading("Leave", 1)
        document.add_heading("Kinds", 2)
        table = document.add_table(2, 2)
        for cell, text in zip(table._cells, ["kind", "days", "病假", "10"], strict=True):
            cell.text = text
        document.add_paragraph("Ask first.")
        document.add_paragraph().add_run("Unseen").font.hidden = True

    assert sections(word(fill), "docx") == [
        ("Leave › Kinds", "# Leave\n\n## Kinds\n\nkind | days\n病假 | 10\n\nAsk first.")
    ]


@pytest.mark.parametrize(("source", "words"), [(HANDBOOK, "eleven working days"), (HANDBOOK_ZH, "十一个工作日")])
def test_a_pdf_passage_knows_its_page(source, words):
    assert [each.page for each in excerpts(handbook_pdf(source), "pdf") if words in each.text] == [2]


def test_a_line_that_runs_off_the_page_is_read_whole():
    assert sections(pdf("/etc" * 60 + "/end"), "pdf")[0][1].endswith("/end")


def test_the_scanned_pages_of_a_partly_readable_pdf_are_named():
    read(pdf("Typed text", PICTURE, PICTURE), "a.pdf", reading := Reading())
    assert (reading.found.pages, reading.found.omitted) == (3, {"scanned_pages": [2, 3]})


@pytest.mark.parametrize(
    ("data", "extension", "reason"),
    [
        (pdf(PICTURE, PICTURE), "pdf", "scanned"),
        (pdf("Secret", encrypted=True), "pdf", "encrypted"),
        (b"%PDF-1.4 and no more", "pdf", "damaged"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "docx", "encrypted"),
        (b"\xd0\xcf\x11\xe0", "xlsx", "old_office"),
        (bytes(range(256)) * 9, "txt", "not_text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_says_why(data, extension, reason):
    with pytest.raises(Unreadable, match=reason):
        excerpts(data, extension)


def test_word_text_is_left_out_only_where_hiding_is_switched_on():
    def fill(document):
        paragraph = document.add_paragraph()
        for text, hidden in (("Plain", None), (" hidden", True), (" shown", False)):
            paragraph.add_run(text).font.hidden = hidden

    assert sections(word(fill), "docx") == [("", "Plain shown")]
