"""Why a document, or a part of it, could not be read, in words."""

from django.utils.translation import gettext_lazy as _

from knowledge.parsing import sandbox
from knowledge.parsing.members import MAX_FILES, MAX_UNPACKED_BYTES

BEING_DELETED = "being_deleted"
REASONS = {
    BEING_DELETED: _("This document is being deleted."),
    "unsupported": _(
        "This type of file cannot be read. Use a document, a spreadsheet, text, a photo or a zip of them."
    ),
    "scanned": _("This PDF is a scan, and OCR found no text in it."),
    "no_ocr": _("This file is a scan or a photo, and text recognition (OCR) is not installed on this server."),
    "long_scan": _("This file has more than %(scanned_pages)s scanned pages. Split it into smaller files."),
    "encrypted": _("This file is encrypted. Save a copy without its password and upload that."),
    "old_office": _("This is a DOC, PPT or RTF file, from before 2007. Save it as DOCX or PPTX."),
    "damaged": _("This file is damaged, or is not of the type that its name says."),
    "not_text": _("This file is not text in an encoding that can be read. Save it as UTF-8."),
    "empty": _("This file has no text in it."),
    "too_long": _("This file has more than %(passages)s passages. Split it into smaller files."),
    "too_many_files": _("A zip or a folder can hold up to %(files)s files and %(unpacked)s MB. Leave some out."),
    "memory": _("Reading this file needs more than %(megabytes)s MB of memory. Split it into smaller files."),
    "timeout": _("Reading this file took more than %(seconds)s seconds. Split it into smaller files."),
    "crashed": _("The reader stopped on this file. It may be damaged or too complex."),
    "missing": _("The uploaded file is no longer in the server's storage. Upload it again."),
}
OMISSIONS = {
    "scanned_pages": _("These pages need text recognition (OCR), which is not installed on this server: %(list)s"),
    "hidden_sheets": _("Hidden sheets were left out: %(list)s"),
    "hidden_columns": _("Hidden columns were left out: %(list)s"),
    "hidden_rows": _("Hidden rows were left out: %(list)s"),
    "hidden_slides": _("Hidden slides were left out: %(list)s"),
    "pictures": _("The pictures inside it were not read."),
    "encoding": _("The encoding was guessed from very few characters, so check them in the preview: %(list)s"),
    "files": _("These files were skipped: %(list)s"),
}


def explain(failure: str) -> str:
    limits = {
        "passages": f"{sandbox.MAX_PASSAGES:,}",
        "scanned_pages": f"{sandbox.MAX_OCR_PAGES:,}",
        "files": f"{MAX_FILES:,}",
        "unpacked": MAX_UNPACKED_BYTES // 2**20,
        "megabytes": sandbox.MAX_MEMORY_BYTES // 2**20,
        "seconds": sandbox.MAX_SECONDS,
    }
    return REASONS[failure] % limits if failure else ""


def warn_of(omitted: dict[str, list[str]]) -> str:
    return "\n".join(words % {"list": "; ".join(omitted[kind])} for kind, words in OMISSIONS.items() if kind in omitted)
