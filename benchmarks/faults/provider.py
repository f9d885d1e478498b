"""A provider that fails on request, and that looks in every prompt for two users' words together.

It answers a message that holds a mark with that mark and then a count, so a reply shows what it answers and
whether any of it is missing. `words=N` at the message's end sets how far it counts.
"""

import asyncio
import contextlib
import re
import sys
import zlib
from typing import Any, Literal

import httpx2
import orjson
from aiohttp import web

from benchmarks.harness.provider import HEAD, Provider, _chunk

USAGE = {"prompt_tokens": 300, "completion_tokens": 150, "total_tokens": 450}

Mood = Literal["well", "hanging", "limiting", "cutting"]

MARK = re.compile(r"mark(\d+)x(\d+)")
WORDS = 6
WORD_SECONDS = 0.05
DIMENSIONS = 32


def mark(user: int, turn: int) -> str:
    return f"mark{user}x{turn}"


def reply_to(question: str) -> list[str]:
    # Recalled messages come before the question, and bring marks and counts of their own.
    marks, words = MARK.findall(question), re.findall(r"words=(\d+)\Z", question)
    opening = mark(*marks[-1]) if marks else "unmarked"
    return [opening, *(f" {number}" for number in range(int(words[-1]) if words else WORDS))]


class FaultyProvider(Provider):
    def command(self) -> list[str]:
        return [sys.executable, "-m", __name__, str(self.port)]

    def become(self, mood: Mood) -> None:
        httpx2.post(f"{self.url}/mood", content=mood, trust_env=False).raise_for_status()

    def last_prompt(self) -> str:
        return httpx2.get(f"{self.url}/last-prompt", trust_env=False).text

    def tally(self) -> dict[str, int]:
        """How many `calls` there have been, and how many of them `mixed` users."""
        return httpx2.get(f"{self.url}/tally", trust_env=False).json()


class _Handlers:
    def __init__(self) -> None:
        self.mood = "well"
        self.counts = {"calls": 0, "mixed": 0}
        self.prompt = ""

    async def become(self, request: web.Request) -> web.Response:
        self.mood = await request.text()
        return web.Response()

    async def tally(self, request: web.Request) -> web.Response:
        return web.json_response(self.counts)

    async def last_prompt(self, request: web.Request) -> web.Response:
        return web.Response(text=self.prompt)

    async def models(self, request: web.Request) -> web.Response:
        return web.json_response({"object": "list", "data": []})

    async def embeddings(self, request: web.Request) -> web.Response:
        texts = (await self._read(request))["input"]
        return web.json_response({"data": [{"index": at, "embedding": _vector(text)} for at, text in enumerate(texts)]})

    async def chat(self, request: web.Request) -> web.StreamResponse:
        body = await self._read(request)
        if self.mood == "limiting":
            return web.json_response({"error": {"message": "Slow down"}}, status=429, headers={"Retry-After": "1"})
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        if body["model"] == "utility":
            # A summary keeps a mark, so that one which reached the wrong user would show.
            asked = str(body["messages"])
            words = ['{"facts": []}' if '"facts"' in asked else reply_to(asked)[0]]
            if not body.get("stream"):
                choice = {"index": 0, "message": {"role": "assistant", "content": words[0]}, "finish_reason": "stop"}
                return web.json_response(HEAD | {"object": "chat.completion", "choices": [choice], "usage": USAGE})
        else:
            self.prompt = await request.text()
            words = reply_to(body["messages"][-1]["content"][-400:])
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            for sent, word in enumerate(words):
                if self.mood == "hanging":
                    await asyncio.sleep(3600)
                if self.mood == "cutting" and sent > 1 and request.transport:
                    request.transport.abort()
                await response.write(_chunk({"content": word}))
                await asyncio.sleep(WORD_SECONDS)
            await response.write_eof(_chunk({}, "stop", usage=USAGE) + b"data: [DONE]\n\n")
        return response

    async def _read(self, request: web.Request) -> Any:
        text = await request.text()
        self.counts["calls"] += 1
        self.counts["mixed"] += len({user for user, _turn in MARK.findall(text)}) > 1
        return orjson.loads(text)


def _vector(text: str) -> list[float]:
    vector = [0.0] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    return vector


if __name__ == "__main__":
    handlers, app = _Handlers(), web.Application(client_max_size=2**28)
    app.router.add_get("/v1/models", handlers.models)
    app.router.add_post("/v1/chat/completions", handlers.chat)
    app.router.add_post("/v1/embeddings", handlers.embeddings)
    app.router.add_post("/mood", handlers.become)
    app.router.add_get("/tally", handlers.tally)
    app.router.add_get("/last-prompt", handlers.last_prompt)
    options: dict[str, Any] = {"access_log": None, "shutdown_timeout": 0.1, "handler_cancellation": True}
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), **options)
