"""Small documents, made in memory."""

import io
import zipfile
from pathlib import Path

import docx
import openpyxl
from PIL import Image, ImageDraw, ImageFont

HANDBOOK = """# Handbook

## Parental leave

Employees may take parental leave after the birth or adoption of a child. Apply with form PL-7.

## Parental leave approval

Approval of parental leave takes eleven working days.

## Expenses

Travel expenses are claimed in the Orbit portal. Reimbursement takes thirty days.

## Laptops

A broken laptop is replaced by the helpdesk. A replacement takes two days.

## Parking

Bicycles are parked in the basement. Cars need a permit from reception.

## Canteen

Lunch is served from noon, with a vegetarian dish daily.
"""

HANDBOOK_ZH = """# 员工手册

## 育儿假

员工在子女出生或收养后可以申请育儿假，须填写 PL-7 表格。

## 育儿假审批

育儿假的审批需要十一个工作日。

## 报销

差旅费在 Orbit 系统中报销，到账需要三十天。

## 电脑

损坏的笔记本电脑由服务台更换，更换需要两天。

## 停车

自行车停放在地下室，汽车须向前台领取停车证。

## 食堂

午餐从十二点开始供应，每天都有素菜。
"""

PICTURE = None  # A page that is only an image.
_FONTS = (
    "/L <</Type/Font/Subtype/Type1/BaseFont/Helvetica>> /C <</Type/Font/Subtype/Type0/BaseFont/STSong-Light"
    "/Encoding/UniGB-UCS2-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType0/BaseFont/STSong-Light"
    "/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>"
)
_LOCK = f"/Encrypt <</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>> /ID[<33><33>]"


def pdf(*pages, encrypted=False, fonts=_FONTS, extra="", catalog=""):
    """Each page is its lines in one string, or PICTURE."""
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [f"<</Type/Catalog/Pages 2 0 R{catalog}>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in pages:
        drawing = "q 500 0 0 700 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q" if page is PICTURE else _typeset(page)
        resources = f"/MediaBox[0 0 595 842]/Resources<</Font<<{fonts}>>>>{extra}"
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream")
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"<</Size {len(objects) + 1}/Root 1 0 R {_LOCK if encrypted else ''}>>"
    return f"{body}xref\n0 {len(objects) + 1}\n{table}trailer\n{trailer}\nstartxref\n{len(body)}\n%%EOF".encode()


def _typeset(page):
    def show(line):
        font, encoding = ("L", "ascii") if line.isascii() else ("C", "utf-16-be")
        return f"/{font} 10 Tf <{line.encode(encoding).hex()}> Tj T*"

    return f"BT 14 TL 50 800 Td {' '.join(map(show, page.splitlines()))} ET"


def handbook_pdf(markdown):
    """One section a page, so parental leave's approval is on page 2."""
    sections = markdown.split("## ")[1:]
    return pdf(*(f"{number}. {section}".replace("\n\n", "\n") for number, section in enumerate(sections, 1)))


def word(fill):
    document = docx.Document()
    fill(document)
    return _saved(document)


def workbook(fill):
    book = openpyxl.Workbook()
    fill(book)
    return _saved(book)


def saved_by_libreoffice(name):
    """Made from benchmarks/knowledge/sources by `python -m benchmarks.knowledge libreoffice --keep`."""
    return (Path(__file__).parent / "saved" / name).read_bytes()


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def page_of(*lines):
    page = Image.new("RGB", (640, 40 + 48 * len(lines)), "white")
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text((20, 20 + 48 * number), line, "black", ImageFont.load_default(30))
    return page


def encoded(image, kind, **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def _saved(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()
