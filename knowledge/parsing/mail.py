"""Saved e-mail: who wrote to whom, the text, and the attachments."""

import email
import re
from collections.abc import Iterable, Iterator
from email.header import decode_header
from email.policy import Compat32
from functools import partial
from typing import Any

from knowledge.parsing.blocks import Block, ParseContext, heading, paragraph
from knowledge.parsing.decoding import decode
from knowledge.parsing.html import html_blocks
from knowledge.parsing.members import count_files, member_blocks

HEADERS = ("From", "To", "Cc", "Bcc", "Date")
# The standard library takes quadratic time over a header.
LONGEST_HEADER = 20_000
# Mail that says GB2312 or Latin-1 holds whatever Windows can write.
LABELS = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "windows-1252", "ks_c_5601-1987": "euc-kr"}


class _ShortHeaders(Compat32):
    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        return name, value[:LONGEST_HEADER]


def read_mbox(data: bytes, reading: ParseContext) -> Iterator[Block]:
    for message in filter(bytes.strip, re.split(rb"(?:\A|[\r\n])From [^\r\n]*+(?:\r?\n|\r)(?=[\w-]++:)", data)):
        yield from read_eml(message, reading)


def read_eml(data: bytes, reading: ParseContext) -> Iterator[Block]:
    message = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=_ShortHeaders())
    headers = {name: _header(message, name, reading) for name in HEADERS}
    yield from _head(_header(message, "Subject", reading), headers)
    attachments = []
    for part in _parts(message):
        name, kind = _name(part, reading), part.get_content_type()
        if kind == "message/rfc822":
            attachments.append((f"{name.removesuffix('.eml') or 'message'}.eml", part.get_payload(0).as_bytes()))
        elif not name and kind in ("text/plain", "text/html"):
            text = _text(part.get_payload(decode=True), part.get_content_charset(), reading)
            yield from html_blocks(text) if kind == "text/html" else [paragraph(text)]
        elif kind.startswith("image/") and part.get_content_disposition() != "attachment":
            reading.omit("pictures")
        else:
            attachments.append((name or kind.replace("/", "."), part.get_payload(decode=True)))
    yield from _attached(attachments, reading)


def read_msg(data: bytes, reading: ParseContext) -> Iterator[Block]:
    """Outlook's own format."""
    from oxmsg import Message

    message = Message.load(data)
    receivers = ", ".join(f"{each.name} <{each.email_address}>" for each in message.recipients)
    yield from _head(
        message.subject, {"From": message.sender or "", "To": receivers, "Date": str(message.sent_date or "")}
    )
    markup = message.html_body
    yield from html_blocks(markup) if markup else [paragraph((message.body or "").replace("\r\n", "\n"))]
    for each in message.attachments:
        if not each.attached_by_value:
            reading.omit("files", each.file_name or "message")
    files = [
        (each.file_name or "file", each.file_bytes or b"") for each in message.attachments if each.attached_by_value
    ]
    yield from _attached(files, reading)


def _head(subject: str, headers: dict[str, str]) -> list[Block]:
    return [heading(subject, 1), paragraph("\n".join(f"{name}: {text}" for name, text in headers.items() if text))]


def _attached(files: list[tuple[str, bytes]], reading: ParseContext) -> Iterator[Block]:
    count_files(reading, [len(data) for _name, data in files])
    for name, data in files:
        yield from member_blocks(name, partial(bytes, data), reading)


def _parts(part: Any) -> Iterable[Any]:
    """Of alternatives, the richest that is text: a plain one may only say "view this in a browser"."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        return [part]
    inner = part.get_payload()
    if part.get_content_subtype() == "alternative":
        readable = [
            each for each in inner if each.get_content_type() in ("text/plain", "text/html") or each.is_multipart()
        ]
        inner = readable[-1:] or inner
    return [leaf for each in inner for leaf in _parts(each)]


def _header(message: Any, name: str, reading: ParseContext) -> str:
    return _words(message.get(name, ""), reading)


def _name(part: Any, reading: ParseContext) -> str:
    return _words(part.get_filename(""), reading)


def _words(header: Any, reading: ParseContext) -> str:
    if isinstance(header, str) and not header.isascii():
        return header
    pieces = (text if isinstance(text, str) else _text(text, label, reading) for text, label in decode_header(header))
    return " ".join("".join(pieces).split())


def _text(data: bytes, label: str | None, reading: ParseContext) -> str:
    """A label that is missing, unknown or merely says ASCII leaves it to detection."""
    try:
        return decode(
            data, ParseContext(reading.language, "" if label in (None, "us-ascii") else LABELS.get(label, label))
        )
    except LookupError:
        return decode(data, ParseContext(reading.language))
