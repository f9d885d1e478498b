import io
import os
import zipfile

import pytest

from knowledge.parsing import sandbox
from knowledge.parsing.blocks import ParseContext, Unreadable
from tests.knowledge.compound import compound_file
from tests.knowledge.samples import HANDBOOK, pdf, saved_by_libreoffice, word, workbook

pytestmark = pytest.mark.once


def parse(data, extension):
    return sandbox.parse(data, f"a.{extension}", ParseContext())


def test_a_workbook_is_read_within_the_limits():
    parsed = parse(workbook(lambda book: book.active.append(["年假", 15])), "xlsx")
    assert [each.text for each in parsed] == ["# Sheet\n\n年假 | 15\n\n"]


def test_a_file_that_unpacks_past_the_memory_limit_is_refused(monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_MEMORY_BYTES", 120 * 2**20)
    original, packed = zipfile.ZipFile(io.BytesIO(word(lambda document: None))), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in original.namelist():
            archive.writestr(name, original.read(name) + b" " * (2**27 if name == "word/document.xml" else 0))
    with pytest.raises(Unreadable, match="memory"):
        parse(packed.getvalue(), "docx")


@pytest.mark.parametrize(("limit", "value", "reason"), [("MAX_SECONDS", 0, "timeout"), ("MAX_PASSAGES", 5, "too_long")])
def test_a_file_past_a_limit_is_refused(monkeypatch, limit, value, reason):
    monkeypatch.setattr(sandbox, limit, value)
    with pytest.raises(Unreadable, match=reason):
        parse(HANDBOOK.encode(), "md")


def test_a_file_that_uses_up_its_processor_time_is_stopped(monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 1)
    monkeypatch.setattr(sandbox, "CLOCK_ALLOWANCE", 1000)
    with pytest.raises(Unreadable, match="timeout"):
        parse(b"# a\n" * 1_000_000, "md")


@pytest.mark.parametrize(
    ("data", "extension", "reason"),
    [
        (b"Not a zip", "docx", "damaged"),
        (b"%PDF-1.4 and no more", "pdf", "damaged"),
        (b" \n", "txt", "empty"),
        (pdf("Secret", encrypted=True), "pdf", "encrypted"),
        (compound_file({"EncryptedPackage": b"a"}), "docx", "encrypted"),
        (saved_by_libreoffice("contract.doc"), "doc", "old_office"),
        (bytes(range(256)) * 9, "txt", "not_text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_says_why(data, extension, reason):
    with pytest.raises(Unreadable, match=reason):
        parse(data, extension)


@pytest.mark.parametrize(("can_wait", "niceness"), [(False, 10), (True, 19)])
def test_only_a_long_scan_is_left_to_what_the_server_spares(tmp_path, monkeypatch, can_wait, niceness):
    (tmp_path / "probe.py").write_text(
        f"import os; from knowledge.parsing import confinement as c; c.confine(2**30, 60, {can_wait})\n"
        "c.allow_ocr_page()\n"
        "print(os.getsid(0), os.getpgid(0) == os.getpid(), os.nice(0))"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with sandbox.start_child("probe") as child:
        assert child.stdout.read().decode().split() == [str(os.getsid(0)), "True", str(min(19, os.nice(0) + niceness))]
