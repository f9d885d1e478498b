"""PDF, page by page, with headings from its bookmarks or else from their numbering."""

import re
import unicodedata
from collections import defaultdict

import pypdfium2
from pypdfium2 import raw

from knowledge.parsing.blocks import Block, Reading, Unreadable
from knowledge.parsing.plain import heading_levels, paragraphs, wrap_margin

# Fonts map some glyphs to look-alikes that nobody types: radicals for Han characters, and ligatures.
LOOK_ALIKES = re.compile("[\u2f00-\u2fdf\uf900-\ufb06]")
# PDFium puts one of these where a word was hyphenated at the end of a line.
SOFT_HYPHENS = re.compile("[\x02\ufffe]")
# A scanner's stamp or a page number does not make a picture of a page readable.
STAMP_LENGTH = 40
FAR_RIGHT = 100_000


def read_pdf(data: bytes, reading: Reading) -> list[Block]:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable("encrypted" if locked else "damaged") from error
    pages, scanned = [], []
    for number, page in enumerate(document, 1):
        # A long path or command may run off the right edge of the page.
        text = SOFT_HYPHENS.sub("", page.get_textpage().get_text_bounded(right=FAR_RIGHT))
        text = LOOK_ALIKES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
        pages.append([line for line in text.splitlines() if line.strip()])
        if len(text.strip().encode()) < STAMP_LENGTH and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
            scanned.append(number)
        page.close()
        reading.report_progress(number / len(document))
    if scanned and not any(lines for number, lines in enumerate(pages, 1) if number not in scanned):
        raise Unreadable("scanned")
    reading.found.pages = len(pages)
    for number in scanned:
        reading.omit("scanned_pages", number)
    return _blocks(pages, _bookmarks(document))


def _blocks(pages: list[list[str]], bookmarks: dict[int, dict[str, int]]) -> list[Block]:
    margin = wrap_margin(line for lines in pages for line in lines)
    blocks = []
    for number, lines in enumerate(pages, 1):
        titles = bookmarks.get(number, {})
        levels = [titles.pop(_title(line), 0) for line in lines] if bookmarks else heading_levels(lines)
        for text, level in paragraphs(zip(lines, levels, strict=True), margin):
            blocks.append(Block(f"{text}\n", level, text if level else "", page=number))
        blocks.append(Block("\n", page=number))
    return blocks


def _bookmarks(document: pypdfium2.PdfDocument) -> dict[int, dict[str, int]]:
    """Heading levels by page and title."""
    found: dict[int, dict[str, int]] = defaultdict(dict)
    for bookmark in document.get_toc():
        destination, title = bookmark.get_dest(), _title(bookmark.get_title())
        if destination and title and (index := destination.get_index()) is not None:
            found[index + 1][title] = bookmark.level + 1
    return found


def _title(line: str) -> str:
    """A bookmark often leaves out its heading's number, and may differ in quotes and spaces."""
    return re.sub(r"\W", "", re.sub(r"^(?:[A-Z]\.)?[\d.]+\s", "", line)).casefold()
