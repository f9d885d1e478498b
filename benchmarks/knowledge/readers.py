"""Each reader's processor time and memory at a usual size and at ten times that. Needs `soffice`."""

import io
import json
import os
import random
import tempfile
import zipfile
from collections.abc import Callable
from email.message import EmailMessage
from pathlib import Path

from benchmarks.knowledge.libreoffice import SOURCES, converted
from knowledge.parsing import sandbox
from knowledge.parsing.blocks import ParseContext, Unreadable

WORDS = "the tenant pays rent before each month ends and the landlord repairs 房屋 租金 按月 支付".split()  # noqa: SIM905
# What takes a careless parser or regular expression quadratic time, by the name that it is read under.
AWKWARD = {
    "txt": ["\n", " ", "\r", "1.", "第", "\u0301", "\x1b[1;", "1. a\n", "chapter "],
    "md": ["#", "> ", "[", "```\n", "|a", "|-|\n", "a\n", "# a\n", "- ", " \t", "a|b\n-|-\n"],
    "csv": ['"', '"a\n', '"\n', ",", "1,", "1 ", '""\n"', "a,b\n\n", '"a"b,'],
    "html": [
        "<b>",
        "<table><tr><td>a",
        "<ul><li>a",
        "<td>a",
        "<h1>a",
        "&",
        "<",
        "<p style='display:",
        "<tr><td rowspan=999>a",
    ],
    "eml": ["To: a\n", "=?utf-8?q?a", " a\n", ";", "\n", "Content-Type: message/rfc822\n\n"],
    "mbox": ["\nFrom ", "\nFrom a\nTo: b\n"],
}
PREFIXES = {"eml": "Content-Type: text/plain; a=", "html": "<table>"}
AWKWARD_CHARACTERS = 100_000


def run(kinds: list[str]) -> None:
    """`kinds` are the first words of the rows."""
    with tempfile.TemporaryDirectory() as scratch:
        print(f"{'':34}{'usual':>22}{'ten times':>22}")
        for label, name, make in _usual_files(Path(scratch)):
            if kinds and label.partition(",")[0] not in kinds:
                continue
            print(f"{label:34}" + "".join(f"{_cost(make(times), name):>22}" for times in (1, 10)), flush=True)


def run_awkward(kinds: list[str]) -> None:
    print(f"One piece repeated to {AWKWARD_CHARACTERS:,} characters, and to ten times that:")
    for extension, pieces in AWKWARD.items():
        for piece in pieces if not kinds or extension in kinds else ():
            texts = (
                PREFIXES.get(extension, "") + piece * (times * AWKWARD_CHARACTERS // len(piece)) + "x"
                for times in (1, 10)
            )
            costs = "".join(f"{_cost(text.encode(), f'a.{extension}'):>22}" for text in texts)
            print(f"{extension:5}{piece[:24]!r:29}{costs}", flush=True)


def _cost(data: bytes, name: str) -> str:
    """In a fork, whose only child is the reader."""
    readable, writable = os.pipe()
    if not (fork := os.fork()):
        try:
            sandbox.parse(data, name, ParseContext(ocr_pages=sandbox.MAX_OCR_PAGES))
        except Unreadable as error:
            os.write(writable, f"{error} ".encode())
        os._exit(0)
    os.close(writable)
    usage = os.wait4(fork, 0)[2]
    with os.fdopen(readable) as failure:
        return f"{failure.read()}{usage.ru_utime + usage.ru_stime:.2f} s {usage.ru_maxrss // 1024:4} MB"


def _usual_files(folder: Path) -> list[tuple[str, str, Callable[[int], bytes]]]:
    def saved(source: str, repeated: tuple[str, str], count: int, kind: str) -> Callable[[int], bytes]:
        """LibreOffice's copy of a source whose middle is there many times."""

        def make(times: int) -> bytes:
            text = (SOURCES / source).read_text("utf-8")
            start, end = text.index(repeated[0]), text.index(repeated[1], text.index(repeated[0]))
            middle = text[start:end].replace("Rent is due", _prose(60)).replace(' xml:id="clauses"', "")
            (long := folder / source).write_text(text[:start] + middle * count * times + text[end:], "utf-8")
            return converted(long, kind, folder).read_bytes()

        return make

    contract = "contract.fodt", ("<text:h ", "</office:text>"), 60
    sales = "sales.fods", ("<table:table-row>", "</table:table>"), 800
    plan = "plan.fodp", ("<draw:page>", "</office:presentation>"), 15
    code = Path(__file__).read_text("utf-8")
    cells = [{"cell_type": "code", "source": code[:1000], "outputs": [{"text": _prose(50)}]}] * 100
    return [
        *(
            (f"{kind}, 30 pages", f"a.{kind}", saved(*contract, kind))
            for kind in ("pdf", "docx", "odt", "html", "epub")
        ),
        *((f"{kind}, 5,000 rows", f"a.{kind}", saved(*sales, kind)) for kind in ("xlsx", "xls", "ods", "csv")),
        *((f"{kind}, 30 slides", f"a.{kind}", saved(*plan, kind)) for kind in ("pptx", "odp")),
        ("txt, 300 KB", "a.txt", lambda times: f"1.1 Rent\n{_prose(500)}\n".encode() * 100 * times),
        ("md, 300 KB", "a.md", lambda times: f"# Rent\n\n{_prose(500)}\n\n".encode() * 100 * times),
        ("log, 2 MB", "a.log", lambda times: f"12:00:00 {_prose(15)}\n".encode() * 20_000 * times),
        ("notebook, 100 cells", "a.ipynb", lambda times: json.dumps({"cells": cells * times}).encode()),
        ("zip, 300 source files", "a.zip", lambda times: _zip(code, 300 * times)),
        ("mbox, 100 messages", "a.mbox", lambda times: (b"From ana\n" + _mail(300) + b"\n") * 100 * times),
        ("eml, 30 KB", "a.eml", lambda times: _mail(5000 * times)),
        # OCR costs the same for each page, so a few show it.
        ("scan, 1 page and only 3", "a.pdf", lambda times: scan(min(times, 3))),
        ("photo, 1 page and only 3", "a.tiff", lambda times: scan(min(times, 3), "TIFF")),
    ]


def _prose(words: int) -> str:
    return " ".join(random.Random(words).choices(WORDS, k=words))


def _zip(text: str, count: int) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(count):
            archive.writestr(f"src/{number}.py", text)
    return packed.getvalue()


def _mail(words: int) -> bytes:
    message = EmailMessage()
    message["Subject"], message["From"] = _prose(8), "ana@example.com"
    message.set_content(f"<p>{_prose(words)}", "html")
    return message.as_bytes()


def scan(pages: int, kind: str = "PDF") -> bytes:
    """A4 at 200 dots an inch, with 36 full lines."""
    from PIL import Image, ImageDraw, ImageFont

    page = Image.new("L", (1654, 2339), "white")
    for line in range(36):
        words = " ".join(random.Random(line).choices(WORDS[:11], k=14))
        ImageDraw.Draw(page).text((140, 140 + 56 * line), words, "black", ImageFont.load_default(34))
    page.save(saved := io.BytesIO(), kind, resolution=200, save_all=True, append_images=[page] * (pages - 1))
    return saved.getvalue()
