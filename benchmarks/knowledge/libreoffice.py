"""Checks that what LibreOffice saves in each format reads the same as its source. Needs `soffice`."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from knowledge.parsing import sandbox
from knowledge.parsing.blocks import Reading

SOURCES = Path(__file__).with_name("sources")
SAVED_FOR_TESTS = Path(__file__).parents[2] / "tests" / "knowledge" / "saved"
# The first is the source's own format. These must give the very same text.
FAITHFUL = {"contract.fodt": ("odt", "docx"), "sales.fods": ("ods", "xlsx", "xls"), "plan.fodp": ("odp", "pptx")}
# These formats hold less than the source, so each must only have every one of these.
LOSSY = {
    "contract.fodt": (
        ("pdf", "html", "epub", "txt:Text (encoded):UTF8"),
        "Working days only|Late fees|年假为十五天|Rui",
    ),
    "sales.fods": (("csv:Text - txt - csv (StarCalc):44,34,76", "html", "pdf"), "北京|00042|37:30|7.5%|¥1,234.50"),
    "plan.fodp": (("pdf",), "Open in 北京|Hire nine|Costs|45"),
}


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
        if keep:
            _saved("contract.fodt", "doc", folder)
            for sample in SAVED_FOR_TESTS.iterdir():
                shutil.copy(folder / sample.name, sample)
    for name, wanted, is_right in results:
        print(f"{'ok' if is_right else 'WRONG':6}{name:16}{wanted}")
    sys.exit(not all(is_right for _name, _wanted, is_right in results))


def _saved(source: str, kind: str, folder: Path) -> Path:
    return converted(SOURCES / source, kind, folder)


def converted(path: Path, kind: str, folder: Path) -> Path:
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command: list[str | Path] = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", folder, path]
    subprocess.run(command, check=True, capture_output=True)
    return folder / f"{path.stem}.{kind.partition(':')[0]}"


def _read(path: Path) -> tuple[str, dict[str, list[str]]]:
    excerpts = sandbox.parse(path.read_bytes(), path.name, reading := Reading())
    return "".join(each.text for each in excerpts), reading.found.omitted
