import struct
from email.message import EmailMessage

import pytest

from knowledge.parsing import members
from knowledge.parsing.blocks import Unreadable
from tests.knowledge.compound import compound_file
from tests.knowledge.library import passages_in, text_in, warning_of
from tests.knowledge.samples import pdf, zipped

pytestmark = pytest.mark.once

REPOSITORY = {
    "app/src/pay.py": "def pay():\n    pass",
    "app/README.md": "# App\n\nIt pays.\n",
    "app/page.html": "<p>{{ rent }}</p>\n",
    "app/docs/terms.pdf": pdf("One", "Two"),
    "app/src/__init__.py": "",
    "app/.git/config": "[core]",
    "app/.git/HEAD": "ref",
    "app/logo.png": b"\x89PNG",
    "app/tool": bytes(range(256)) * 4,
    "app/broken.docx": "Not a zip",
    "__MACOSX/app/._README.md": b"\0\5",
}


def test_a_repository_is_one_text_with_each_file_under_its_path():
    assert [(p.path, p.page or (p.first, p.last), p.text) for p in passages_in(zipped(REPOSITORY), "app.zip")] == [
        ("app/README.md", (1, 3), "==> app/README.md <==\n# App\n\nIt pays.\n\n"),
        ("app/docs/terms.pdf", 1, "==> app/docs/terms.pdf <==\nOne\n\n"),
        ("app/docs/terms.pdf", 2, "Two\n\n"),
        ("app/page.html", (1, 1), "==> app/page.html <==\n<p>{{ rent }}</p>\n\n"),
        ("app/src/__init__.py", (None, None), "==> app/src/__init__.py <==\n\n"),
        ("app/src/pay.py", (1, 2), "==> app/src/pay.py <==\ndef pay():\n    pass\n\n"),
    ]


def test_what_a_zip_skips_is_named():
    listed = warning_of(zipped(REPOSITORY), "app.zip").removeprefix("These files were skipped: ").split("; ")
    assert set(listed) == {"app/.git/", "app/logo.png", "app/broken.docx", "app/tool"}


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_names_that_a_zip_does_not_mark_as_unicode_are_still_read_as_written(encoding):
    name = "合同\\租赁说明.txt".encode(encoding)
    data = zipped({"x" * len(name): "Rent"}).replace(b"x" * len(name), name)
    assert text_in(data, "a.zip") == "==> 合同/租赁说明.txt <==\nRent\n\n"


def test_zips_in_zips_are_read_to_a_depth():
    data = zipped({"a.txt": "Deep"})
    for _ in range(4):
        data = zipped({"a.txt": "Text", "z.zip": data})
    assert [each.path for each in passages_in(data, "a.zip")][-2:] == ["z.zip/z.zip/a.txt", "z.zip/z.zip/z.zip"]
    assert "z.zip/z.zip/z.zip/a.txt" in warning_of(data, "a.zip")


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILES", 2), ("MAX_UNPACKED_BYTES", 5000)])
def test_the_limits_of_a_zip_count_the_zips_inside_it(monkeypatch, limit, value):
    monkeypatch.setattr(members, limit, value)
    with pytest.raises(Unreadable, match="too_many_files"):
        text_in(zipped({"a.txt": "a" * 3000, "z.zip": zipped({"b.txt": "b" * 3000})}), "a.zip")


def test_an_e_mail_has_its_people_its_richest_text_and_its_attachments():
    message = EmailMessage()
    message["Subject"], message["From"], message["To"] = "租金 for May", "张伟 <wei@example.com>", "ana@example.com"
    message.set_content("View this in a browser.")
    message.add_alternative("<p>租金是 <b>4000</b> 元。", "html", charset="gb2312")
    message.add_attachment(b"month,rent\nMay,4000\n", "text", "csv", filename="明细.csv")
    message.add_attachment(bytes(range(256)), "application", "octet-stream", filename="a.bin")
    head = "# 租金 for May\n\nFrom: 张伟 <wei@example.com>\nTo: ana@example.com\n\n"
    text = f"{head}租金是 4000 元。\n\n==> 明细.csv <==\nmonth | rent\nMay | 4000\n\n"
    assert text_in(message.as_bytes(), "a.eml") == text_in(message.as_bytes().replace(b"\n", b"\r\n"), "a.eml") == text
    assert warning_of(message.as_bytes(), "a.eml") == "These files were skipped: a.bin"
    assert (
        text_in(b"From wei Mon Jan 1\n" + b"\nFrom ana Tue Jan 2\n".join([message.as_bytes()] * 2), "a.mbox")
        == text * 2
    )


def test_an_e_mail_that_names_no_encoding_is_still_read():
    text = "Subject: 关于年假的通知\n\n员工每年有十五天年假。"
    assert text_in(text.encode("gbk"), "a.eml") == "# 关于年假的通知\n\n员工每年有十五天年假。\n\n"


def test_a_message_from_outlook_is_read():
    texts = {0x001A: "IPM.Note", 0x0037: "年假", 0x1000: "Fifteen days.\r\nAsk first.", 0x0C1F: "ana@example.com"}
    streams = {f"__substg1.0_{key:04X}001F": text.encode("utf-16-le") for key, text in texts.items()}
    listing = b"".join(struct.pack("<HHIQ", 0x1F, key, 0, 2 * len(text) + 2) for key, text in texts.items())
    data = compound_file({"__properties_version1.0": bytes(32) + listing, **streams})
    assert text_in(data, "a.msg") == "# 年假\n\nFrom: <ana@example.com>\n\nFifteen days.\nAsk first.\n\n"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_mailbox_has_every_message_whatever_its_line_ends(end):
    box = "".join(f"From ana\nSubject: Rent {number}\n\nIt is due.\n\n" for number in (1, 2))
    assert text_in(box.replace("\n", end), "a.mbox") == "# Rent 1\n\nIt is due.\n\n# Rent 2\n\nIt is due.\n\n"
