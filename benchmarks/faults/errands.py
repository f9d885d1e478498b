"""What a user does over REST between turns: attaching files, and telling secrets that are later forgotten."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import aiohttp

from benchmarks.faults.script import Json

RETRY_SECONDS = 0.5
WAYS_TO_TELL = ("turn", "chat", "message", "fact", "file")


class Refused(Exception):
    pass


@dataclass
class Secret:
    word: str
    way: str
    forget: Callable[[], Awaitable[object]]
    # When the call returned, by the machine's monotonic clock.
    forgotten_at: float | None = None


def telling(word: str) -> str:
    return f"My locker opens with {word}."


class Errands:
    def __init__(self, http: aiohttp.ClientSession, retries: Counter[str]) -> None:
        self._http, self._retries = http, retries

    async def insist(
        self, method: str, path: str, body: object = None, repeated: Collection[int] = (), file: Json | None = None
    ) -> Any:
        """Until the site answers. A status in `repeated` says that an earlier try, ours or nginx's, did it."""
        while True:
            form = None
            if file:
                (form := aiohttp.FormData()).add_field("file", **file)
            try:
                async with self._http.request(method, path, json=body, data=form) as response:
                    if response.ok or response.status in repeated:
                        return await response.json() if response.status != 204 else None
                    if response.status < 500 and response.status != 429:
                        raise Refused(f"{method} {path} got {response.status}: {await response.text()}")
                    self._retries[str(response.status)] += 1
            except (aiohttp.ClientError, OSError):
                self._retries["connection"] += 1
            await asyncio.sleep(RETRY_SECONDS)

    async def attach(self, conversation: str, name: str, text: str) -> int:
        file = {"value": text.encode(), "filename": name}
        return (await self.insist("POST", f"/api/conversations/{conversation}/documents/", file=file))["id"]

    async def tell(self, word: str, way: str, conversation: str) -> Secret:
        """One that is told in a turn is for the caller to send."""
        if way == "turn":
            return Secret(word, way, partial(self._forget_topic, word))
        if way == "fact":
            fact = await self.insist("POST", "/api/memory/facts/", {"text": telling(word), "pinned": True})
            path = f"/api/memory/facts/{fact['id']}/"
        elif way == "file":
            document = await self.attach(conversation, "locker.txt", telling(word))
            path = f"/api/conversations/{conversation}/documents/{document}/"
        else:
            path = f"/api/conversations/aside-{time.monotonic_ns()}/"
            await self.insist("POST", f"{path}messages/", {"role": "user", "content": telling(word), "client_id": "1"})
            path += "messages/1/" * (way == "message")
        return Secret(word, way, partial(self.insist, "DELETE", path, repeated=[404]))

    async def _forget_topic(self, word: str) -> None:
        found = await self.insist("POST", "/api/memory/forget/preview/", {"q": word})
        # Only the user's own words are chosen: finding the replies that repeat them is the site's work.
        items = [each for each in found["items"] if word in each["text"] and each.get("role") == "user"]
        await self.insist("POST", "/api/memory/forget/", {"items": items})
