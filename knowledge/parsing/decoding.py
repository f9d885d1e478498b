"""Bytes as text."""

import io
import json
import re

import chardetng_py

from knowledge.parsing.blocks import ParseContext, Unreadable

# What a user may choose, by the names that Python and browsers share.
ENCODINGS = (
    *("utf-8", "utf-16le", "utf-16be", "gb18030", "big5", "shift_jis", "euc-jp", "euc-kr"),
    *("windows-1250", "windows-1251", "windows-1252", "windows-1253", "windows-1254", "windows-1255", "windows-1256"),
    *("windows-1257", "koi8-u"),
)
# Windows writes more under these names than Python reads.
SUPERSETS = {"big5": "cp950", "shift_jis": "cp932", "euc-kr": "cp949"}
# With no more distinct bytes past ASCII than this, any guess is weak, and the uploader's language decides.
FEW_BYTES = 8
CONTROLS = re.compile(r"[\x00-\x07\x0e-\x1a]")


def decode(data: bytes, reading: ParseContext) -> str:
    encoding = reading.encoding or _detect(data, reading)
    text = data.decode(SUPERSETS.get(encoding, encoding), "replace")
    sample = text[:100_000]
    if len(CONTROLS.findall(sample)) > 2 + len(sample) / 100:
        raise Unreadable("not_text")
    if reading.found.encoding in ("", "utf-8"):
        reading.found.encoding = encoding
    return text.removeprefix("\ufeff").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _detect(data: bytes, reading: ParseContext) -> str:
    """Firefox's detector leaves out UTF-16, which a byte order mark or its spaces and line ends give away."""
    if (marked := json.detect_encoding(data)) in ("utf-16", "utf-32"):
        return marked
    head = data[:100_000]
    for wide in ("utf-16le", "utf-16be") if b"\0" in head else ():
        if 30 * sum(map(head.decode(wide, "ignore").count, " \n")) > sum(map(head.count, b" \n")):
            return wide
    unusual = set(data.translate(None, bytes(range(128))))
    hint = b"cn" if reading.language.startswith("zh") and len(unusual) <= FEW_BYTES else None
    guess = chardetng_py.detect(data, allow_utf8=True, tld=hint).lower() if unusual else "utf-8"
    if guess != "utf-8" and len(unusual) <= FEW_BYTES:
        reading.omit("encoding", guess)
    return guess


def lines_of(text: str) -> list[str]:
    """As an editor counts them. `splitlines` also breaks at a form feed and at U+2028."""
    return io.StringIO(text).readlines()
