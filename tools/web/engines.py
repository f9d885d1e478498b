"""The search engines' APIs."""

from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import aiohttp
import orjson

from conversations.toolbox import Json, ToolError
from providers.clients import LOOPBACK
from tools.models import Engine, EngineKind
from tools.web.download import SECONDS, body_of

RESULTS = 8


class Hit(NamedTuple):
    title: str
    url: str
    text: str
    date: str


class Api(NamedTuple):
    method: str
    path: str
    fields: Callable[[str], Json]
    key_header: str
    results: tuple[str, ...]  # The way to their list.
    names: tuple[str, str, str, str]  # Of a Hit's fields.


APIS: dict[str, Api] = {
    EngineKind.SEARXNG: Api(
        "GET",
        "/search",
        lambda query: {"q": query, "format": "json"},
        "Authorization",
        ("results",),
        ("title", "url", "content", "publishedDate"),
    ),
    EngineKind.TAVILY: Api(
        "POST",
        "/search",
        lambda query: {"query": query, "max_results": RESULTS},
        "Authorization",
        ("results",),
        ("title", "url", "content", "published_date"),
    ),
    EngineKind.BRAVE: Api(
        "GET",
        "/res/v1/web/search",
        lambda query: {"q": query, "count": RESULTS, "text_decorations": "false"},
        "X-Subscription-Token",
        ("web", "results"),
        ("title", "url", "description", "page_age"),
    ),
    EngineKind.BOCHA: Api(
        "POST",
        "/v1/web-search",
        lambda query: {"query": query, "count": RESULTS, "summary": True},
        "Authorization",
        ("data", "webPages", "value"),
        ("name", "url", "summary", "datePublished"),
    ),
}


async def search(engine: Engine, query: str) -> list[Hit]:
    api, timeout = APIS[engine.kind], aiohttp.ClientTimeout(SECONDS)
    if engine.key is None:
        raise ToolError("The search engine's key cannot be read. An administrator must enter it again.")
    key = {api.key_header: f"Bearer {engine.key}" if api.key_header == "Authorization" else engine.key}
    request: Any = {"params" if api.method == "GET" else "json": api.fields(query)}
    headers = {"Accept": "application/json"} | (key if engine.key else {})
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=urlsplit(engine.url).hostname not in LOOPBACK) as session,
            session.request(
                api.method, engine.url + api.path, headers=headers, allow_redirects=False, **request
            ) as got,
        ):
            if got.status == 403 and engine.kind == EngineKind.SEARXNG:
                raise ToolError("SearXNG refused. An administrator must add json to search.formats in its settings.")
            if got.status != 200:
                raise ToolError(f"The search engine answered with status {got.status}.")
            found = orjson.loads(await body_of(got))
        for name in api.results:
            found = (found or {}).get(name)
        hits = [Hit(*(str(each.get(name) or "") for name in api.names)) for each in found or ()]
    except (aiohttp.ClientError, TimeoutError):
        raise ToolError("The search engine could not be reached.") from None
    except (AttributeError, TypeError, ValueError):
        raise ToolError("The search engine's answer could not be read.") from None
    return [hit for hit in hits if hit.url.startswith(("http://", "https://"))][:RESULTS]
