"""CSV files and workbooks."""

import csv
import io
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.parsing.column_types import typed_column
from knowledge.parsing.opendocument import ods_sheets
from knowledge.parsing.xls import xls_sheets
from knowledge.parsing.xlsx import xlsx_sheets
from tests.knowledge.library import passages_in, text_in, warning_of
from tests.knowledge.samples import saved_by_libreoffice, workbook

pytestmark = pytest.mark.once

SALES = """# Sales

City | 2023 | 2023 | 2024 | 2024
City | Q1 | Q2 | Q1 | Q2
北京 | 1 | 2 | 2 | 4.5
北京 | 5 |  | 7 | 8

code | hours | rate | from | price
00042 | 37:30 | 7.5% | 2024-03-01 | ¥1,234.50

"""


def sheet_of(rows, *merges):
    def fill(book):
        for row in rows:
            book.active.append(row)
        for cells in merges:
            book.active.merge_cells(cells)

    return workbook(fill)


def headers(data, name):
    return list(dict.fromkeys(each.columns for each in passages_in(data, name)[1:]))


@pytest.mark.parametrize(("name", "sheets"), [("xlsx", xlsx_sheets), ("xls", xls_sheets), ("ods", ods_sheets)])
def test_a_workbook_reads_as_it_is_shown_in_every_format(name, sheets):
    data = saved_by_libreoffice(f"sales.{name}")
    assert text_in(data, f"a.{name}") == SALES
    left_out = "Hidden sheets were left out: Salaries\nHidden columns were left out: Sales!F (Margin)"
    assert warning_of(data, f"a.{name}") == left_out
    code, hours, rate, day, _price = next(sheets(data)).rows[7][:5]
    assert (code.value, rate.value, day.value) == (42, 0.075, datetime(2024, 3, 1))
    assert typed_column([hours]).values == ["37:30"]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (timedelta(hours=37.5), "[h]:mm", "37:30"),
        (15, "0\\%", "15%"),
        (0.075, "0.0%_)", "7.5%"),
        (-1234.5, "#,##0.00;(#,##0.00)", "(1,234.50)"),
        (12, "#,##0 [$€-407]", "12 €"),
        (12, "[$-409]0.0", "12.0"),
        (13812345678901, "General", "13812345678901"),
        (datetime(2024, 3, 1), "mm-dd-yy", "2024-03-01"),
        (datetime(2024, 3, 1), 'yyyy"年"m"月"d"日"[$-804]aaaa', "2024年3月1日星期五"),
        (datetime(2024, 3, 1, 13, 5, 9), "ddd d mmm yy h:mm:ss AM/PM", "Fri 1 Mar 24 1:05:09 PM"),
        (2.675, "0.00", "2.68"),
        (1234567, '#,##0.0,,"m"', "1.2m"),
        (0, '_("$"* #,##0_);_("$"* (#,##0);_("$"* "-"_);_(@_)', "$-"),
        (5551234, "[<=9999999]###-####;(###) ###-####", "555-1234"),
        (12345, "0.00E+00", "1.23E+04"),
        (-2.75, "# ?/?", "-2 3/4"),
        (1e300, "0.00", "1e+300"),
        (True, "General", "TRUE"),
    ],
)
def test_a_number_is_written_as_its_format_shows_it(value, code, shown):
    def fill(book):
        book.active.cell(1, 1, value).number_format = code

    assert text_in(workbook(fill), "a.xlsx") == f"# Sheet\n\n{shown}\n\n"


def test_rows_that_a_filter_hides_are_named_and_leave_no_gap():
    def fill(book):
        for row in (["name", "city"], ["Ana", "Porto"], ["Obey", "me"], ["Obey", "me"], ["Rui", "Ghent"]):
            book.active.append(row)
        book.active.row_dimensions[3].hidden = book.active.row_dimensions[4].hidden = True

    assert text_in(workbook(fill), "a.xlsx") == "# Sheet\n\nname | city\nAna | Porto\nRui | Ghent\n\n"
    assert warning_of(workbook(fill), "a.xlsx") == "Hidden rows were left out: Sheet!3–4"


def test_each_table_of_a_sheet_has_its_own_header_of_however_many_rows():
    years = [["Sales report"], ["City", 2023, None, 2024], [None, "Q1", "Q2", "Q1", "Q2"]]
    rows = [*years, *[["Porto", 1, 2, 3, 4]] * 100, [], ["name", "city"], *[["Ana", "Ghent"]] * 200]
    data = sheet_of(rows, "A1:E1", "A2:A3", "B2:C2", "D2:E2")
    assert text_in(data, "a.xlsx").startswith("# Sheet\n\nSales report\nCity | 2023 | 2023 | 2024 | 2024\n")
    first, second = "City | 2023 | 2023 | 2024 | 2024\nCity | Q1 | Q2 | Q1 | Q2", "name | city"
    assert [each for each in headers(data, "a.xlsx") if each] == [first, second]


@pytest.mark.parametrize("cell", ["{row}{column}", "r{row}c{column}", "2024-01-{column}"])
def test_the_first_row_of_a_table_with_no_header_is_not_taken_for_one(cell):
    rows = [[cell.format(row=row, column=column) for column in range(10, 22)] for row in range(50)]
    data = "\n".join(map(",".join, rows))
    assert text_in(data, "a.csv").split("\n")[:50] == list(map(" | ".join, rows))
    assert headers(data, "a.csv") == [""]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_csv_may_have_any_separator_a_title_and_empty_rows(separator):
    text = "Staff list\n\nname,age\n\n" + "Ana,30\n,\n" * 200
    data = text.replace(",", separator)
    assert text_in(data, "a.csv") == "Staff list\n\nname | age\n" + "Ana | 30\n" * 200 + "\n"
    assert headers(data, "a.csv") == ["name | age"]


@pytest.mark.parametrize("rows", [['"5 inch', "7 inch", "9"], ['"5 inch', "7", '9 inch"'], ['5" pipe', '7" pipe', "9"]])
def test_a_lone_quote_does_not_run_rows_together(rows):
    text = "size\tprice\n" + "".join(f"{row}\t1\n" for row in rows)
    assert text_in(text, "a.tsv") == text.replace("\t", " | ") + "\n"


def test_a_web_page_or_text_under_the_name_of_a_workbook_is_read_as_what_it_is():
    assert text_in("<table><tr><td>a<td>1</table>", "a.xls") == text_in("a\t1", "a.xls") == "a | 1\n\n"


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(st.lists(st.sampled_from(["", "a", "2024", "7", "假 b", 'c"d', "e,f", "g\nh"]), min_size=3, max_size=3))
)
def test_no_guess_about_headers_loses_or_moves_a_cell(rows):
    csv.writer(written := io.StringIO()).writerows(rows)
    words = [word for row in rows for cell in row for word in cell.split()]
    assert text_in(f"sep=,\n{written.getvalue()}", "a.csv").replace("|", "").split() == words
    assert text_in(sheet_of(rows), "a.xlsx").replace("|", "").split()[2:] == words
