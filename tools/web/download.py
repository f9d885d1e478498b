"""Gets a page from the very address that was checked."""

import asyncio
import socket
from typing import Any, NamedTuple

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from django.conf import settings
from yarl import URL

from conversations.toolbox import ToolError
from tools.web.addresses import is_listed, is_public

SECONDS = 15
MOST_BYTES = 10 * 2**20
MOST_REDIRECTS = 5
REDIRECTS = (301, 302, 303, 307, 308)
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Longthread)", "Accept": "text/html,application/pdf,*/*;q=0.8"}


class Download(NamedTuple):
    url: str
    content_type: str
    charset: str
    data: bytes


class _Checked(AbstractResolver):
    """So that a name cannot lead elsewhere by the time of the connection."""

    def __init__(self, found: list[Any]) -> None:
        self._found = found

    async def resolve(self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET) -> list[Any]:
        flags = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
        return [
            ResolveResult(hostname=host, host=place[0], port=port, family=kind, proto=protocol, flags=flags)
            for kind, _type, protocol, _name, place in self._found
        ]

    async def close(self) -> None:
        pass


async def download(address: str) -> Download:
    try:
        async with asyncio.timeout(SECONDS):
            url = URL(address)
            for _hop in range(MOST_REDIRECTS + 1):
                if isinstance(answer := await _get(url), Download):
                    return answer
                url = answer
    except TimeoutError:
        raise ToolError(f"The page did not arrive within {SECONDS} s.") from None
    except (aiohttp.ClientError, OSError) as error:
        raise ToolError(f"The page could not be fetched ({type(error).__name__}).") from None
    except ValueError:
        raise ToolError("This is not a valid address.") from None
    raise ToolError("The page redirects too often.")


async def _get(url: URL) -> Download | URL:
    """No cookies and no proxy, which would choose the address itself."""
    async with (
        aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=await _resolver(url)), headers=HEADERS
        ) as session,
        session.get(url, allow_redirects=False) as response,
    ):
        if response.status in REDIRECTS and "Location" in response.headers:
            return url.join(URL(response.headers["Location"]))
        if response.status >= 300:
            raise ToolError(f"The page's server answered with status {response.status}.")
        return Download(str(url), response.content_type, response.charset or "", await body_of(response))


async def _resolver(url: URL) -> _Checked:
    if url.scheme not in ("http", "https") or not (url.raw_host and url.port) or url.user or url.password:
        raise ToolError("Only http and https addresses without a password can be opened.")
    found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
    is_allowed = is_listed(url.raw_host, url.port, settings.LONGTHREAD_FETCH_ALLOW)
    if not (is_allowed or all(is_public(str(each[4][0])) for each in found)):
        raise ToolError("This address is in a private network, so it cannot be opened.")
    return _Checked(found)


async def body_of(response: aiohttp.ClientResponse) -> bytes:
    """Counted as it is decompressed."""
    data = bytearray()
    async for chunk in response.content.iter_chunked(2**16):
        data += chunk
        if len(data) > MOST_BYTES:
            raise ToolError(f"The page is over {MOST_BYTES >> 20} MB.")
    return bytes(data)
