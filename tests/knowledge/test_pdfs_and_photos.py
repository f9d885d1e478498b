import io

import pypdfium2
import pytest
from PIL import Image

from knowledge.parsing import garbage
from knowledge.parsing.blocks import Unreadable
from tests.knowledge.library import passages_in, text_in, warning_of
from tests.knowledge.samples import HANDBOOK, HANDBOOK_ZH, PICTURE, encoded, handbook_pdf, page_of, pdf

pytestmark = pytest.mark.once

LEASE = "The tenant pays the rent on the first day of each month"


def joined(*documents):
    whole = pypdfium2.PdfDocument.new()
    for data in documents:
        whole.import_pages(pypdfium2.PdfDocument(data))
    whole.save(saved := io.BytesIO())
    return saved.getvalue()


def with_wrong_characters(line, first):
    """Its font's map sends each letter to another character."""
    table = f"1 beginbfrange <21> <7e> <{first:04x}> endbfrange"
    font = "/L <</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 9 0 R>>"
    stream = f"9 0 obj\n<</Length {len(table)}>>\nstream\n{table}\nendstream\nendobj\nxref".encode()
    return pdf(line, fonts=font).replace(b"xref", stream, 1)


@pytest.mark.parametrize(("source", "words"), [(HANDBOOK, "eleven working days"), (HANDBOOK_ZH, "十一个工作日")])
def test_a_typed_pdf_needs_no_ocr_and_each_passage_knows_its_page(source, words):
    assert [each.page for each in passages_in(handbook_pdf(source), "a.pdf") if words in each.text] == [2]


def test_a_line_that_runs_off_the_page_is_read_whole():
    assert text_in(pdf("/etc" * 60 + "/end"), "a.pdf").endswith("/end\n\n")


def test_what_was_filled_in_or_noted_on_a_page_is_read():
    field = "<</Type/Annot/Subtype/Widget/FT/Tx/T(Tenant)/V(Ana Silva)/Rect[0 0 90 20]>>"
    note = "<</Type/Annot/Subtype/Text/T(Rui)/Contents(Too high)/Rect[0 0 9 9]>>"
    data = pdf("Lease", extra=f"/Annots[{field}{note}]", catalog="/AcroForm<</Fields[]>>")
    assert text_in(data, "a.pdf") == "Lease\n- Tenant: Ana Silva\n[Comment by Rui: Too high]\n\n"


def test_scanned_pages_among_typed_ones_are_recognised_in_their_place_with_progress_by_page():
    chinese = pypdfium2.PdfDocument(pdf("员工每年有十五天年假"))[0].render(3, crop=(40, 780, 400, 20)).to_pil()
    upside_down = page_of("Invoice 2041 is due", "on the third of March").rotate(180)
    data, shares = joined(encoded(chinese, "PDF"), pdf("Typed"), encoded(upside_down, "PDF")), []
    found = passages_in(data, "a.pdf", ocr_pages=2, report_progress=shares.append)
    assert [(each.page, each.text.strip()) for each in found] == [
        (1, "员工每年有十五天年假"),
        (2, "Typed"),
        (3, "Invoice 2041 is due\non the third of March"),
    ]
    assert shares == [0.5, 1]


def test_a_page_whose_font_extracts_as_garbage_is_recognised():
    assert text_in(with_wrong_characters(LEASE, 0xE021), "a.pdf", ocr_pages=1).strip() == LEASE


@pytest.mark.parametrize("first", [0xE021, 0x24, 0xA1, 0x3421])
def test_every_kind_of_garbage_is_sent_to_ocr(first):
    with pytest.raises(Unreadable, match="long_scan"):
        text_in(with_wrong_characters(LEASE, first), "a.pdf")


@pytest.mark.parametrize(
    "text",
    [
        LEASE,
        HANDBOOK_ZH,
        "員工每年有十五天的特別休假，須提前三天向主管申請。",
        "Сотрудники имеют право на отпуск.",
        "12.5 " * 50,
    ],
)
def test_ordinary_text_is_not_taken_for_garbage(text):
    assert not garbage.looks_garbled(text)


def test_a_photo_is_read_upright_and_a_long_screenshot_in_strips():
    (exif := Image.Exif())[0x0112] = 6
    photo = encoded(page_of("Room 14 is free").rotate(90, expand=True), "JPEG", exif=exif)
    assert text_in(photo, "a.jpg", ocr_pages=1) == "Room 14 is free\n\n"
    screenshot = page_of("First line", *[""] * 48, "Last line")
    assert text_in(encoded(screenshot, "PNG"), "a.png", ocr_pages=2) == "First line\nLast line\n\n"


def test_without_ocr_a_scan_says_so_and_scanned_pages_are_named(without_ocr):
    assert warning_of(pdf(PICTURE, "Typed", PICTURE, PICTURE), "a.pdf").endswith("on this server: 1, 3–4")
    for data, name in ((pdf(PICTURE), "a.pdf"), (encoded(page_of("a"), "PNG"), "a.png")):
        with pytest.raises(Unreadable, match="no_ocr"):
            text_in(data, name)
