"""The SDK's client. Importing this takes about a second, so only `clients.new_client` does."""

from functools import cached_property
from typing import Any

import httpx2
import openai


class Client(openai.AsyncOpenAI):
    """Works out a path's address and headers once. That is half of the SDK's time, and only the body ever differs."""

    @cached_property
    def _heads(self) -> dict[str, dict[str, Any]]:
        return {}

    def _build_request(self, options: Any, **more: Any) -> httpx2.Request:
        if options.content is None:
            return super()._build_request(options, **more)
        if options.url not in self._heads:
            built = super()._build_request(options, **more)
            del built.headers["Content-Length"]
            head = {"method": built.method, "url": built.url, "headers": built.headers, "extensions": built.extensions}
            self._heads[options.url] = head
        return httpx2.Request(**self._heads[options.url], content=options.content)
