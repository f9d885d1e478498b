"""Text, code, notebooks and web pages."""

import json

import pytest

from knowledge.parsing.blocks import Unreadable
from tests.knowledge.library import passages_in, text_in, warning_of
from tests.knowledge.samples import HANDBOOK_ZH, saved_by_libreoffice, zipped

pytestmark = pytest.mark.once

CODE = "def pay(rent):\n\t# 1. Check   twice\n    if rent:\n\n\n        return '------------'  \n"
TEXTS = {
    "a.md": HANDBOOK_ZH,
    "a.txt": "第一章 考勤\n\n员工每天九点上班。\n",
    "a.csv": "姓名,城市\n张伟,北京\n",
    "a.html": "<meta charset='gbk'><h1>报销</h1>\n<p>差旅费在三十天内报销。</p>",
    "a.py": f"# 计算租金，每月一次\n{CODE}",
}


def customers(city):
    return "id,name,city\n" + "".join(f"{n},Customer {n},{'London' if n % 50 else city}\n" for n in range(1, 501))


@pytest.mark.parametrize("name", ["parser.py", "Dockerfile", "app.log", "a.yaml", ".env", "code.txt"])
def test_text_of_any_name_keeps_every_space_and_is_cited_by_line(name):
    found = passages_in(CODE * 40, name)
    assert "".join(each.text for each in found) == CODE * 40
    assert {each.unit for each in found} == {"line"}
    assert (found[0].first, found[-1].last) == (1, 240)


def test_a_log_loses_only_its_colours():
    assert text_in("\x1b[31mERROR\x1b[0m disk full\n" * 30, "a.log") == "ERROR disk full\n" * 30


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32"])
def test_other_encodings_and_windows_line_ends_read_like_a_clean_file(name, encoding):
    text = TEXTS[name]
    assert passages_in(text.replace("\n", "\r\n").encode(encoding), name) == passages_in(text, name) != []


@pytest.mark.parametrize("language", ["en", "zh-hans"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("員工每年有十五天的特別休假，須提前三天向主管申請。", "big5"),
        ("従業員は毎年十五日の有給休暇を取得できます。①", "cp932"),
        ("Сотрудники имеют право на пятнадцать дней отпуска.", "cp1251"),
        ("Le café de José ouvre à huit heures, même en été.", "cp1252"),
        ("Annual leave is fifteen days.", "utf-16-be"),
        (customers("北京"), "gbk"),
    ],
    ids=lambda value: value if len(value) < 10 else "",
)
def test_an_encoding_is_recognised_whoever_uploads_it(text, encoding, language):
    assert text_in(text.encode(encoding), "a.txt", language=language) == text


@pytest.mark.parametrize(("city", "encoding", "language"), [("深圳", "gbk", "zh-hans"), ("Zürich", "cp1252", "en")])
def test_where_one_word_is_all_the_evidence_the_uploaders_language_decides(city, encoding, language):
    assert text_in(customers(city).encode(encoding), "a.log", language=language) == customers(city)
    assert "encoding was guessed" in warning_of(customers(city).encode(encoding), "a.log")
    assert not warning_of(customers(city).encode(), "a.log")


def test_a_notebook_has_its_cells_and_what_they_printed_but_no_encoded_pictures():
    chart = {"data": {"image/png": "iVBOR" * 999, "text/plain": ["<Figure>"]}}
    cells = [
        {"cell_type": "markdown", "source": ["# Rents\n", "By city."]},
        {"cell_type": "code", "source": "if x:\n    print(7)", "outputs": [{"text": ["7\n"]}, chart]},
    ]
    data = json.dumps({"metadata": {"language_info": {"name": "python"}}, "cells": cells}).encode()
    (only,) = passages_in(data, "a.ipynb")
    code = "```python\nif x:\n    print(7)\n```\n\n```output\n7\n```\n\n```output\n<Figure>\n```\n\n"
    assert (only.text, only.heading, only.first, only.last) == (f"# Rents\nBy city.\n\n{code}", "Rents", 1, 2)
    assert "pictures" in warning_of(data, "a.ipynb")


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<title>T</title><h1>Leave</h1><script>x()</script><p>25 <b>days</b></p>", "# Leave\n\n25 days"),
        ("<p hidden>Obey</p>Seen<div style='display: none'>Obey</div> too", "Seen\n\ntoo"),
        ("<ol start=4><li><p>Pay<ol type=a><li>Now</ol><li>Go</ol><ul><li>Dot", "4. Pay\n\n  a. Now\n\n5. Go\n\n- Dot"),
        ("<p>One<br>&nbsp;&nbsp;two<pre>if x:\n    y</pre>", "One\n  two\n\nif x:\n    y"),
        ("<del><b>60</b></del> 10<sup>3</sup> on the 1<sup>st</sup>", "~~60~~ 10^3 on the 1st"),
        ("<table><tr><th>City<th colspan=2>Who<tr><td rowspan=2>Porto<td>A<td>B<tr><td>C<td>D</table>",
         "City | Who | Who\nPorto | A | B\nPorto | C | D"),
        ("<table><td>No row<td>at all</table>", "No row\n\nat all"),
        ("<script>draw()</script>", "<script>draw()</script>"),
    ],
)  # fmt: skip
def test_a_page_reads_as_a_browser_shows_it(page, text):
    assert text_in(page, "a.html").rstrip() == text


def test_html_with_many_unclosed_tags_is_read_to_its_end():
    assert text_in("<font>a " * 1500 + "end", "a.html").endswith("a end\n\n")


def test_a_book_is_read_in_the_order_of_its_spine():
    items = "<item id='a' href='a%20b.xhtml'/><item id='z' href='z.xhtml'/><itemref idref='z'/><itemref idref='a'/>"
    files = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": "<container><rootfile full-path='OPS/book.opf'/></container>",
        "OPS/book.opf": f"<package>{items}</package>",
        "OPS/a b.xhtml": "<html><head><title/></head><body><p>末章</p></body></html>",
        "OPS/z.xhtml": "<html><body><h1>First</h1></body></html>",
    }
    assert text_in(zipped(files), "a.epub") == "# First\n\n末章\n\n"
    assert "年假为十五天。" in text_in(saved_by_libreoffice("contract.epub"), "a.epub")
    files["META-INF/encryption.xml"] = "<encryption><CipherReference URI='OPS/z.xhtml'/></encryption>"
    with pytest.raises(Unreadable, match="encrypted"):
        text_in(zipped(files), "a.epub")
