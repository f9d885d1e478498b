"""A provider that fails on request, follows `script`, and notes what should not be in a prompt, or should."""

import asyncio
import contextlib
import re
import sys
import time
import zlib
from typing import Any, Literal

import httpx2
import orjson
from aiohttp import web

from benchmarks.faults import script
from benchmarks.faults.script import Json
from benchmarks.harness.provider import HEAD, Provider, _chunk

USAGE = {"prompt_tokens": 300, "completion_tokens": 150, "total_tokens": 450}

Mood = Literal["well", "hanging", "limiting", "cutting"]

WORD_SECONDS = 0.05
DIMENSIONS = 32


class FaultyProvider(Provider):
    def command(self) -> list[str]:
        return [sys.executable, "-m", __name__, str(self.port)]

    def become(self, mood: Mood) -> None:
        httpx2.post(f"{self.url}/mood", content=mood, trust_env=False).raise_for_status()

    def last_prompt(self) -> str:
        return httpx2.get(f"{self.url}/last-prompt", trust_env=False).text

    def tally(self) -> Json:
        """How many `calls` there have been, and how many of them `mixed` users; the marks whose file was `unread`; and
        for each of the `secrets`, when it was last sent, and in what."""
        return httpx2.get(f"{self.url}/tally", trust_env=False).json()


class _Handlers:
    def __init__(self) -> None:
        self.mood = "well"
        self.counts: Json = {"calls": 0, "mixed": 0, "unread": [], "secrets": {}}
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
            # A summary keeps a mark and the secrets, so that one which should not have been used would show.
            asked = str(body["messages"])
            words = ['{"facts": []}' if '"facts"' in asked else script.reply_to(asked)[0] + script.retelling(asked)]
            if not body.get("stream"):
                choice = {"index": 0, "message": {"role": "assistant", "content": words[0]}, "finish_reason": "stop"}
                return web.json_response(HEAD | {"object": "chat.completion", "choices": [choice], "usage": USAGE})
        else:
            self.prompt = await request.text()
            question = script.question_in(body["messages"])
            wishes = script.wishes_of(question)
            if "file" in wishes and script.file_text(wishes["mark"]) not in self.prompt:
                self.counts["unread"].append(wishes["mark"])
            if calls := script.calls_for(body["messages"]):
                return web.Response(body=_calling(calls), content_type="text/event-stream")
            words = [*script.reply_to(question[-400:]), *filter(None, [script.retelling(self.prompt)])]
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
        self.counts["mixed"] += len({user for user, _turn in script.MARK.findall(text)}) > 1
        for found in script.SECRET.finditer(text):
            place = f"{text[:40]} … {text[max(0, found.start() - 200) : found.end()]}"
            self.counts["secrets"][found[0]] = time.monotonic(), place
        return orjson.loads(text)


def _calling(calls: list[tuple[str, Json]]) -> bytes:
    functions = [{"name": name, "arguments": orjson.dumps(arguments).decode()} for name, arguments in calls]
    asked = [
        {"index": at, "id": f"call_{time.monotonic_ns()}", "type": "function", "function": function}
        for at, function in enumerate(functions)
    ]
    return _chunk({"tool_calls": asked}) + _chunk({}, "tool_calls", usage=USAGE) + b"data: [DONE]\n\n"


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
