"""PDF, page by page, with headings from its bookmarks or else from their numbering."""

import ctypes
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import pypdfium2
from pypdfium2 import PdfDocument, PdfPage, PdfTextPage, raw

from knowledge.parsing import garbage, marks, ocr
from knowledge.parsing.blocks import Block, ParseContext, Unreadable, ranges
from knowledge.parsing.headings import heading_levels
from knowledge.parsing.line_wrap import paragraphs, wrap_margin

# Fonts map some glyphs to look-alikes that nobody types: radicals for Han characters, and ligatures.
LOOK_ALIKES = re.compile("[\u2f00-\u2fdf\uf900-\ufb06]")
# PDFium puts one of these where a word was hyphenated at the end of a line.
SOFT_HYPHENS = re.compile("[\x02\ufffe]")
# A scanner's stamp or a page number does not make a picture of a page readable.
STAMP_BYTES = 200
# With no text at all, so many shapes are letters that were drawn as outlines.
OUTLINES = 40
FAR_RIGHT = 100_000
SAMPLED_CHARACTERS = 10


def read_pdf(data: bytes, reading: ParseContext) -> list[Block]:
    try:
        document = PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable("encrypted" if locked else "damaged") from error
    if document.get_formtype() == raw.FORMTYPE_ACRO_FORM:
        document.init_forms()
    texts, doubtful = {}, []
    for number, page in enumerate(document, 1):
        layer = page.get_textpage()
        # A long path or command may run off the right edge of the page.
        text = SOFT_HYPHENS.sub("", layer.get_text_bounded(right=FAR_RIGHT))
        text = LOOK_ALIKES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
        if _is_picture(page, text) or _is_unmapped(layer) or garbage.looks_garbled(text):
            doubtful.append(number)
        texts[number] = "\n".join([text, *_annotations(document, page)])
        page.close()
        if not doubtful:
            reading.report_progress(number / len(document))
    reading.found.pages = len(texts)
    if doubtful and ocr.is_installed():
        _recognise(document, doubtful, texts, reading)
        if not any(map(str.strip, texts.values())):
            raise Unreadable("scanned")
    elif doubtful:
        if not any(text.strip() for number, text in texts.items() if number not in doubtful):
            raise Unreadable("no_ocr")
        reading.omit("scanned_pages", ranges(doubtful))
    return _blocks(
        [[line for line in text.splitlines() if line.strip()] for text in texts.values()], _bookmarks(document)
    )


def _is_picture(page: PdfPage, text: str) -> bool:
    if len(text.strip().encode(errors="replace")) >= STAMP_BYTES:
        return False
    shapes = list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH]))
    pictures = [shape for shape in shapes if shape.type == raw.FPDF_PAGEOBJ_IMAGE]
    if not text.strip():
        return bool(pictures) or len(shapes) >= OUTLINES
    # Inside a form, a picture's bounds are not in the page's units.
    bounds = [page.get_bbox() if each.level else each.get_bounds() for each in pictures]
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > page.get_width() * page.get_height() / 4)


def _is_unmapped(layer: PdfTextPage) -> bool:
    """Whether its fonts fail to say which characters their glyphs are."""
    count = layer.count_chars()
    sampled = range(0, count, count // SAMPLED_CHARACTERS + 1)
    return sum(raw.FPDFText_HasUnicodeMapError(layer, index) == 1 for index in sampled) > len(sampled) / 2


def _annotations(document: PdfDocument, page: PdfPage) -> Iterator[str]:
    """What was filled in or written on the page, which is not part of its text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if (
            kind in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
            or raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN
        ):
            pass
        elif kind != raw.FPDF_ANNOT_WIDGET:
            if text := _string(partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")):
                yield marks.comment(_string(partial(raw.FPDFAnnot_GetStringValue, annotation, b"T")), text)
        elif form := document.formenv:
            text = _string(partial(raw.FPDFAnnot_GetFormFieldValue, form, annotation))
            if text not in ("", "Off"):
                yield f"- {_string(partial(raw.FPDFAnnot_GetFormFieldName, form, annotation))}: {text}"
        raw.FPDFPage_CloseAnnot(annotation)


def _string(get: Callable[..., int]) -> str:
    buffer = ctypes.create_string_buffer(get(None, 0))
    get(ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")


def _recognise(document: PdfDocument, numbers: list[int], texts: dict[int, str], reading: ParseContext) -> None:
    ocr.reserve(reading, len(numbers))
    for done, number in enumerate(numbers, 1):
        page = document[number - 1]
        seen = "\n".join(ocr.recognise(page.render(ocr.LONGEST_SIDE / max(page.get_size())).to_pil().convert("RGB")))
        page.close()
        if not texts[number].strip() or not garbage.confirms(seen, texts[number]):
            texts[number] = seen
        if not texts[number].strip():
            reading.omit("pictures")
        reading.report_progress(done / len(numbers))


def _blocks(pages: list[list[str]], bookmarks: dict[int, dict[str, int]]) -> list[Block]:
    margin = wrap_margin(line for lines in pages for line in lines)
    blocks = []
    for number, lines in enumerate(pages, 1):
        titles = bookmarks.get(number, {})
        levels = (
            [titles.pop(_title(line), 0) if titles else 0 for line in lines] if bookmarks else heading_levels(lines)
        )
        for text, level in paragraphs(zip(lines, levels, strict=True), margin):
            blocks.append(Block(f"{text}\n", level, text if level else "", page=number))
        blocks.append(Block("\n" if lines else "", page=number))
    return blocks


def _bookmarks(document: PdfDocument) -> dict[int, dict[str, int]]:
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
