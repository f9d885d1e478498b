"""A zip of XML parts, as Office, OpenDocument and EPUB files are.

Elements and attributes go by their local names, which the strict and the usual form of Office's formats share.
"""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from functools import cached_property
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

Element = Any
_SAFE = {"resolve_entities": False, "remove_comments": True, "remove_pis": True}


class Link(NamedTuple):
    kind: str
    path: str


class Package:
    def __init__(self, data: bytes) -> None:
        self.zip = zipfile.ZipFile(io.BytesIO(data))
        self.names = set(self.zip.namelist())

    def xml(self, path: str) -> Element:
        try:
            return etree.fromstring(self.zip.read(path), etree.XMLParser(**_SAFE))
        except etree.XMLSyntaxError as error:
            raise MemoryError if error.code == etree.ErrorTypes.ERR_NO_MEMORY else error from None

    @cached_property
    def main(self) -> str:
        return next(link.path for link in self.links("").values() if link.kind == "officeDocument")

    def links(self, part: str) -> dict[str, Link]:
        """The other parts that an Office part refers to, by id."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        links = {
            each.get("Id"): Link(each.get("Type").rpartition("/")[2], beside(part, each.get("Target")))
            for each in (self.xml(listing) if listing in self.names else ())
        }
        return {key: link for key, link in links.items() if link.path in self.names}

    def linked(self, part: str, kind: str) -> list[Element]:
        return [self.xml(link.path) for link in self.links(part).values() if link.kind == kind]


def beside(part: str, reference: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(part), unquote(reference))).lstrip("/")


def streamed(part: IO[bytes], *names: str) -> Iterator[Element]:
    """Each is whole when it is given, and is freed afterwards."""
    for _event, element in etree.iterparse(part, tag=[f"{{*}}{name}" for name in names], **_SAFE):
        yield element
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """One that has a namespace."""
    for key, value in element.items() if element is not None else ():
        if key.endswith(f"}}{name}"):
            return str(value)
    return default


def child(element: Element | None, *names: str) -> Element | None:
    for name in names:
        if element is not None:
            element = next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def is_on(value: str) -> bool:
    return value not in ("0", "false", "off")
