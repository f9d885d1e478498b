"""The pages, as the server renders them, and the admin."""

import re
import uuid

from benchmarks.harness.provider import MODEL
from benchmarks.routes.scenarios.frames import first_token
from benchmarks.routes.visitor import Visitor

DISCONNECT = "from providers.models import Provider; Provider.objects.all().delete()"
PAGES = ("/", "/settings", "/memory", "/knowledge", "/transfer", "/jsi18n/", "/api/docs/", "/api/schema/")


def pages(visitor: Visitor) -> None:
    for path in PAGES:
        visitor.call(f"GET {path}")
    visitor.call("GET /c/{id}", visitor.conversation)


def admin(visitor: Visitor) -> None:
    """Every list that the index links to: as it opens and searched, and its forms for the first entry."""
    for path in sorted(set(re.findall(r'href="(/admin/\w+/\w+/)"', visitor.call("GET /admin/").text))):
        page = visitor.call(f"GET {path}", follow_redirects=True).text
        if 'id="searchbar"' in page:
            visitor.call(f"GET {path}", note="search", params={"q": visitor.word()})
            visitor.call(f"GET {path}", note="search that finds nothing", params={"q": uuid.uuid4().hex})
        if f'href="{path}add/' in page:
            visitor.call(f"GET {path}add/")
        if entry := re.search(rf'href="{path}(\w+)/change/', page):
            form = visitor.call(f"GET {path}{{id}}/change/", entry[1]).text
            if f"{path}{entry[1]}/delete/" in form:
                visitor.call(f"GET {path}{{id}}/delete/", entry[1])
    visitor.call("GET /admin/", note="a year", params={"days": 365})


def operations(visitor: Visitor) -> None:
    visitor.call("GET /metrics")
    visitor.call("GET /readyz")
    visitor.call("GET /api/providers/presets/")
    visitor.call("POST /api/providers/test/", json={"base_url": visitor.server.env["OPENAI_BASE_URL"]})


def second_model(visitor: Visitor) -> None:
    model = {"base_url": visitor.server.provider.base_url, "model": MODEL}
    found = visitor.call("POST /api/providers/try/", json=model).json()["found"]
    name = visitor.call("POST /api/providers/", json=model | {"model": "second", "found": found}).json()["name"]
    try:
        first_token(visitor, "socket: send, to first token (two models)", uuid.uuid4().hex, models=[MODEL, name])
    finally:
        visitor.server.evaluate(DISCONNECT)
