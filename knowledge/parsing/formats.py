"""Which reader takes which file."""

from collections.abc import Iterable
from pkgutil import resolve_name

from knowledge.parsing.blocks import Block, Reading, Unreadable

# Named, not imported: a child process loads only the one library that its file needs.
READERS = {
    "pdf": "pdf:read_pdf",
    "docx": "word:read_docx",
    "xlsx": "excel:read_xlsx",
    "csv": "tables:read_csv",
    "tsv": "tables:read_csv",
    "md": "markdown:read_markdown",
    "markdown": "markdown:read_markdown",
    "html": "markup:read_html",
    "htm": "markup:read_html",
    "txt": "plain:read_text",
}
# Office saves a file with a password in its pre-2007 container.
OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def extension_of(name: str) -> str:
    return name.rpartition(".")[2].lower() if "." in name else ""


def read(data: bytes, name: str, reading: Reading) -> Iterable[Block]:
    if data.startswith(OLD_OFFICE_SIGNATURE):
        raise Unreadable("encrypted" if "EncryptedPackage".encode("utf-16-le") in data else "old_office")
    return resolve_name(f"knowledge.parsing.{READERS[extension_of(name)]}")(data, reading)
