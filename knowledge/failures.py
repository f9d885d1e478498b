"""Why a document, or a part of it, could not be read, in words."""

from itertools import groupby
from typing import Any

from django.utils.translation import gettext_lazy as _

from knowledge.parsing import sandbox

REASONS = {
    "scanned": _("This PDF is a scan: it has pictures of pages, but no text. Run text recognition (OCR) on it first."),
    "encrypted": _("This file is encrypted. Save a copy without its password and upload that."),
    "old_office": _("This is in the Office format from before 2007. Save it as DOCX or XLSX."),
    "damaged": _("This file is damaged, or is not of the type that its name says."),
    "not_text": _("This file is not text in an encoding that can be read. Save it as UTF-8."),
    "empty": _("This file has no text in it."),
    "too_long": _("This file has more than %(passages)s passages. Split it into smaller files."),
    "memory": _("Reading this file needs more than %(megabytes)s MB of memory. Split it into smaller files."),
    "timeout": _("Reading this file took more than %(seconds)s seconds. Split it into smaller files."),
    "crashed": _("The reader stopped on this file. It may be damaged or too complex."),
    "missing": _("The uploaded file is no longer in the server's storage. Upload it again."),
}
OMISSIONS = {
    "scanned_pages": _("These pages are pictures and cannot be searched: %(list)s"),
}


def explain(failure: str) -> str:
    limits = {
        "passages": f"{sandbox.MAX_PASSAGES:,}",
        "megabytes": sandbox.MAX_MEMORY_BYTES // 2**20,
        "seconds": sandbox.MAX_SECONDS,
    }
    return REASONS[failure] % limits if failure else ""


def warn_of(omitted: dict[str, list[Any]]) -> str:
    return "\n".join(OMISSIONS[kind] % {"list": _listed(items)} for kind, items in omitted.items())


def _listed(pages: list[int]) -> str:
    runs = [[page for _index, page in run] for _key, run in groupby(enumerate(pages), lambda x: x[1] - x[0])]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
