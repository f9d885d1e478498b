"""Which reader takes which file: by what it holds, and among kinds of text by its name."""

import io
import zipfile
from collections.abc import Iterable
from pkgutil import resolve_name

from knowledge.parsing.blocks import Block, ParseContext, Unreadable
from knowledge.parsing.decoding import decode

# Named, not imported: a child process loads only the libraries that its file needs.
TEXT = {
    **dict.fromkeys(["txt", "text"], "plain:read_text"),
    **dict.fromkeys(["md", "markdown", "mdx"], "markdown:read_markdown"),
    **dict.fromkeys(["csv", "tsv", "xls"], "delimited:read_csv"),
    **dict.fromkeys(["html", "htm", "xhtml"], "html:read_html"),
    **dict.fromkeys(["eml", "mht", "mhtml"], "mail:read_eml"),
    "mbox": "mail:read_mbox",
    "ipynb": "notebook:read_notebook",
}
# By the folder that an Office file has, or the type that another kind of zip declares.
OFFICE = {"word": "word:read_docx", "xl": "xlsx:read_xlsx", "ppt": "powerpoint:read_pptx"}
DECLARED = {
    b"application/epub+zip": "epub:read_epub",
    b"application/vnd.oasis.opendocument.text": "opendocument:read_odt",
    b"application/vnd.oasis.opendocument.spreadsheet": "opendocument:read_ods",
    b"application/vnd.oasis.opendocument.presentation": "opendocument:read_odp",
}
PICTURES = ("jpg", "jpeg", "png", "webp", "gif", "bmp", "tif", "tiff", "heic", "heif", "avif")
NEVER_TEXT = ("pdf", "docx", "xlsx", "pptx", "odt", "ods", "odp", "epub", "zip", "msg")
PICTURE_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*")
ZIP = (b"PK\x03\x04", b"PK\x05\x06")
# Office before 2007, Outlook, and any Office file that has a password.
COMPOUND = b"\xd0\xcf\x11\xe0"
HEAD_BYTES = 4096


def extension_of(name: str) -> str:
    return name.rpartition(".")[2].lower() if "." in name else ""


def may_be_readable(head: bytes, name: str) -> bool:
    """A quick look at a file's start, which turns away programs, films and the like."""
    extension = extension_of(name)
    if extension in (*TEXT, *PICTURES, *NEVER_TEXT) or head.startswith((*ZIP, COMPOUND, b"%PDF-", *PICTURE_SIGNATURES)):
        return True
    try:
        decode(head, ParseContext())
    except Unreadable:
        return False
    return True


def read(data: bytes, name: str, reading: ParseContext) -> Iterable[Block]:
    return resolve_name(f"knowledge.parsing.{_reader(data, extension_of(name))}")(data, reading)


def _reader(data: bytes, extension: str) -> str:
    if data.startswith(ZIP):
        return _zip_reader(zipfile.ZipFile(io.BytesIO(data)))
    if data.startswith(COMPOUND):
        return _compound_reader(data)
    if data.startswith(b"%PDF-") or extension == "pdf":
        return "pdf:read_pdf"
    if data.startswith(PICTURE_SIGNATURES) or extension in PICTURES:
        return "photo:read_photo"
    if data.startswith(b"{\\rtf"):
        raise Unreadable("old_office")
    if extension in NEVER_TEXT:
        raise Unreadable("damaged")
    # Many systems export a web page under the name of an Office file.
    if extension in ("xls", "doc") and data[:HEAD_BYTES].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return (
            "plain:read_code" if b"urn:schemas-microsoft-com:office:spreadsheet" in data[:HEAD_BYTES] else TEXT["html"]
        )
    return TEXT.get(extension, "plain:read_code")


def _zip_reader(archive: zipfile.ZipFile) -> str:
    names = set(archive.namelist())
    if "[Content_Types].xml" in names:
        folders = {name.partition("/")[0] for name in names}
        if "xl/workbook.bin" in names or not (kinds := [OFFICE[each] for each in OFFICE if each in folders]):
            raise Unreadable("unsupported")
        return kinds[0]
    declared = archive.open("mimetype").read(100).strip().removesuffix(b"-template") if "mimetype" in names else b""
    return DECLARED.get(declared, "archive:read_zip")


def _compound_reader(data: bytes) -> str:
    import olefile

    streams = {path[0] for path in olefile.OleFileIO(io.BytesIO(data)).listdir()}
    if "EncryptedPackage" in streams:
        raise Unreadable("encrypted")
    if "__properties_version1.0" in streams:
        return "mail:read_msg"
    if streams & {"Workbook", "Book"}:
        return "xls:read_xls"
    raise Unreadable("old_office" if streams & {"WordDocument", "PowerPoint Document"} else "unsupported")
