"""Checks that what LibreOffice saves in each format reads the same as its source. Needs `soffice`."""

import csv
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import openpyxl

from knowledge.parsing import sandbox
from knowledge.parsing.blocks import ParseContext
from knowledge.parsing.xlsx import xlsx_sheets

SOURCES = Path(__file__).with_name("sources")
SAVED_FOR_TESTS = Path(__file__).parents[2] / "tests" / "knowledge" / "saved"
CSV = "csv:Text - txt - csv (StarCalc):44,34,76"
# The first is the source's own format. These must give the very same text.
FAITHFUL = {"contract.fodt": ("odt", "docx"), "sales.fods": ("ods", "xlsx", "xls"), "plan.fodp": ("odp", "pptx")}
# These formats hold less than the source, so each must only have every one of these.
LOSSY = {
    "contract.fodt": (
        ("pdf", "html", "epub", "txt:Text (encoded):UTF8"),
        "Late fees|年假为十五天|Rui",
    ),
    "sales.fods": ((CSV, "html", "pdf"), "北京|00042|37:30|7.5%|¥1,234.50"),
    "plan.fodp": (("pdf",), "Open in 北京|Hire nine|Costs|45"),
}

NUMBERS = (0, 0.075, 2.675, -1234.5, 15, 1234567.891)
NUMBER_FORMATS = (
    *(
        "0",
        "0.00",
        "#,##0",
        "0.0#",
        "00000",
        "0%",
        "0.0%_)",
        "0\\%",
        "0.00E+00",
        "##0.0E+0",
        "# ?/?",
        "# ??/16",
        "?/??",
    ),
    *("#,##0.00;[Red](#,##0.00)", '0.0;-0.0;"nil"', '#,##0.0,,"m"', "#,##0.00 [$€-407]", '"¥"#,##0.00', "0;;", ".00"),
    *(
        '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)',
        '[>=1000]0.0,"k";[<0]-0;0',
        "000-0000",
        'General" kg"',
    ),
)
DAYS = (45352, 45657.545139, 45400.04167)
DATE_FORMATS = (
    *("yyyy-mm-dd", "d/m/yy", "d-mmm-yy", "dddd, mmmm d, yyyy", "h:mm AM/PM", "hh:mm:ss", "[h]:mm:ss", "[mm]:ss"),
    *("mm:ss.0", 'yyyy"年"m"月"d"日" h"时"mm"分"', "mmmmm"),
)


def run(keep: bool) -> None:
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for source, formats in FAITHFUL.items():
            own, *others = (_saved(source, each, folder) for each in formats)
            results += [(each.name, f"the same text as {own.name}", _read(each) == _read(own)) for each in others]
        for source, (formats, phrases) in LOSSY.items():
            for saved in (_saved(source, each, folder) for each in formats):
                text = re.sub(r"\s", "", _read(saved)[0])
                results.append((saved.name, phrases, all(each.replace(" ", "") in text for each in phrases.split("|"))))
        results += _number_formats(folder)
        if keep:
            _saved("contract.fodt", "doc", folder)
            for sample in SAVED_FOR_TESTS.iterdir():
                shutil.copy(folder / sample.name, sample)
    for name, wanted, is_right in results:
        print(f"{'ok' if is_right else 'WRONG':6}{name:16}{wanted}")
    sys.exit(not all(is_right for _name, _wanted, is_right in results))


def _number_formats(folder: Path) -> list[tuple[str, str, bool]]:
    book, codes = openpyxl.Workbook(), dict.fromkeys(NUMBER_FORMATS, NUMBERS) | dict.fromkeys(DATE_FORMATS, DAYS)
    for row, (code, values) in enumerate(codes.items(), 1):
        for column, value in enumerate(values, 1):
            book.worksheets[0].cell(row, column, value).number_format = code
    book.save(path := folder / "formats.xlsx")
    theirs = csv.reader(converted(path, CSV, folder).read_text("utf-8").splitlines())
    results = []
    for code, ours, cells in zip(codes, next(xlsx_sheets(path.read_bytes())).rows.values(), theirs, strict=True):
        wanted = [" ".join(cell.split()) for cell in cells[: len(codes[code])]]
        results.append(("format", f"{code}: {' | '.join(wanted)}", ours[: len(wanted)] == wanted))
    return results


def _saved(source: str, kind: str, folder: Path) -> Path:
    return converted(SOURCES / source, kind, folder)


def converted(path: Path, kind: str, folder: Path) -> Path:
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command: list[str | Path] = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", folder, path]
    subprocess.run(command, check=True, capture_output=True)
    return folder / f"{path.stem}.{kind.partition(':')[0]}"


def _read(path: Path) -> tuple[str, dict[str, list[str]]]:
    excerpts = sandbox.parse(path.read_bytes(), path.name, reading := ParseContext())
    return "".join(each.text for each in excerpts), reading.found.omitted
