"""Static files, compressed once and then served from memory on the event loop."""

import asyncio
import gzip
import hashlib
import mimetypes
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import StaticFilesStorage
from django.http import HttpResponse, HttpResponseNotFound, HttpResponseNotModified

from accounts.gate import Scope, headers_of
from chatsite.headers import PREVIEW_HEADERS, STATIC_POLICY

# The system's own table is wrong for these on some machines.
TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".woff2": "font/woff2"}
TYPES |= {".webmanifest": "application/manifest+json"}
_VERSIONED = re.compile(r"(?:(v-\w+)/)?(.*)", re.DOTALL)


class VersionedStorage(StaticFilesStorage):
    """Names the version as a folder, which modules' relative imports keep, so that browsers need not ask again."""

    def url(self, name: str | None) -> str:
        return super().url(f"{_version()}/{name}")


@dataclass(frozen=True)
class _File:
    content_type: str
    plain: bytes
    packed: bytes
    tag: str


_loaded: dict[str, _File] = {}


async def respond(scope: Scope) -> HttpResponse:
    version, name = _VERSIONED.findall(scope["path"].removeprefix(settings.STATIC_URL))[0]
    headers = headers_of(scope)
    if name not in _loaded:
        if (file := await asyncio.to_thread(_load, name)) is None:
            return HttpResponseNotFound()
        _loaded[name] = file
    file = _loaded[name]
    shared = {"ETag": file.tag, "Cache-Control": keeping(version == _version()), "Vary": "Accept-Encoding"}
    if file.tag in headers.get("if-none-match", ""):
        return HttpResponseNotModified(headers=shared)
    shared |= {"Content-Type": file.content_type, "X-Content-Type-Options": "nosniff"}
    shared |= PREVIEW_HEADERS if name == "preview.html" else {"Content-Security-Policy": STATIC_POLICY}
    if "gzip" in headers.get("accept-encoding", "") and len(file.packed) < len(file.plain):
        return HttpResponse(file.packed, headers={**shared, "Content-Encoding": "gzip"})
    return HttpResponse(file.plain, headers=shared)


def keeping(is_this_version: bool) -> str:
    """Another version is asked for by a page from before an upgrade, or from a host that is ahead of this one."""
    return "max-age=31536000, immutable" if is_this_version else "no-cache"


def _load(name: str) -> _File | None:
    if (path := _paths().get(name)) is None:
        return None
    plain = path.read_bytes()
    kind = TYPES.get(path.suffix) or mimetypes.guess_type(name)[0] or "text/plain"
    kind += "; charset=utf-8" if kind.startswith("text/") else ""
    return _File(kind, plain, gzip.compress(plain, mtime=0), f'W/"{hashlib.sha256(plain).hexdigest()[:16]}"')


@cache
def _version() -> str:
    digest = hashlib.sha256()
    for name, path in sorted(_paths().items()):
        digest.update(name.encode() + path.read_bytes())
    return f"v-{digest.hexdigest()[:10]}"


@cache
def _paths() -> dict[str, Path]:
    """Only these names are served, so no request's path ever reaches the file system."""
    found = [(name, storage) for finder in finders.get_finders() for name, storage in finder.list([])]
    return {Path(name).as_posix(): Path(storage.path(name)) for name, storage in reversed(found)}
