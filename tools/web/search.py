"""`web_search`."""

import re

from rest_framework import serializers

from conversations.context.text import one_line, shorten
from conversations.toolbox import Caller, Json, Result, ToolError
from runtime import threads
from tools.base import Arguments, BuiltIn, imported
from tools.models import chosen_engine

SNIPPET_TOKENS = 300
# To SearXNG, !name sends the query to another engine or site.
_BANG = re.compile(r"(?<!\S)!+")


class SearchArguments(Arguments):
    query = serializers.CharField(max_length=400)  # Brave's and Tavily's limit.


class WebSearch(BuiltIn):
    name = "web_search"
    arguments = SearchArguments
    is_foreign = True

    async def run(self, caller: Caller, arguments: Json) -> Result:
        if (engine := await threads.tools.run(chosen_engine)) is None:
            raise ToolError("Search has been switched off.")
        hits = await (await imported("tools.web.engines")).search(engine, _BANG.sub("", arguments["query"]))
        each = min(SNIPPET_TOKENS, caller.room // (2 * len(hits) or 1))
        found = (
            f"{one_line(f'{hit.title[:200]} {hit.date[:10]}')}\n<{one_line(hit.url)}>\n"
            + shorten(one_line(hit.text), each, caller.count)
            for hit in hits
        )
        return Result("\n\n".join(found) or "Nothing was found.")
