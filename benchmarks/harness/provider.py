"""An OpenAI-compatible provider that takes no time to think, in a process of its own.

A reply has 600 characters. After `pace()`, replies wait for each other and then stream in step with the clock.
"""

import asyncio
import contextlib
import re
import sys
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import httpx2
import orjson
import uvloop
from aiohttp import web

from benchmarks.harness.service import Service
from benchmarks.harness.texts import Writer

MODEL = "benchmark-model"
CONTEXT_TOKENS = 32_768
CHUNKS_PER_SECOND = 50
PHASES = 10
STAMP_PERIOD = 100_000
STAMP = re.compile(r" (\d{5})")
HEAD = {"id": "chatcmpl-benchmark", "created": 1_700_000_000, "model": MODEL}
# Longthread would keep retrying a request for facts that was answered with prose.
ASKS_FOR_FACTS = rb"{\"facts\": []}"
# Searching a larger request would hold up the others here, as it would not at a real provider.
UNREAD_BYTES = 2**24


class Provider(Service):
    health_path = "/v1/models"
    context_tokens = 128_000  # What the comparison tells Longthread that the model has.

    def command(self) -> list[str]:
        return [sys.executable, "-m", __name__, str(self.port)]

    @property
    def base_url(self) -> str:
        return f"{self.url}/v1"

    @cached_property
    def _control(self) -> httpx2.Client:
        """Making a client costs more than a turn."""
        return httpx2.Client(base_url=self.url, trust_env=False, timeout=60, headers={"Connection": "close"})

    def pace(self, marker: str, streams: int, chunks: int) -> None:
        """Holds each streamed message that ends in `marker` until there are `streams`, then sends each `chunks`."""
        pacing = {"marker": marker, "streams": streams, "chunks": chunks}
        self._control.post("/pace", json=pacing).raise_for_status()

    def call_tool(self, name: str, arguments: dict[str, object], rounds: int = 1) -> None:
        """The next requests that offer the tool are answered with a call of it."""
        script = {"name": name, "arguments": orjson.dumps(arguments).decode(), "rounds": rounds}
        self._control.post("/call-tool", json=script).raise_for_status()

    def answer_with(self, reply: str) -> None:
        """The next request that offers tools, as no background call does, gets this reply in one piece."""
        self._control.post("/answer-with", json=reply).raise_for_status()

    def take_rounds(self) -> list[float]:
        """For each call of a tool, the milliseconds until the request with its result arrived."""
        return self._control.post("/take-rounds").json()

    def take_prompts(self) -> list[str]:
        """The bodies of the latest requests since this was last called, background jobs' among them."""
        return self._control.post("/take-prompts").json()


def lags(text: str) -> Iterator[int]:
    """For each paced chunk in `text`, the milliseconds since the provider was due to send it."""
    now = int(time.monotonic() * 1000)
    return ((now - int(stamp)) % STAMP_PERIOD for stamp in STAMP.findall(text))


def _usage(body: bytes) -> dict[str, int]:
    return {"prompt_tokens": len(body) // 4, "completion_tokens": 150, "total_tokens": len(body) // 4 + 150}


def _chunk(delta: dict[str, object], finish_reason: str | None = None, **more: object) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return b"data: %b\n\n" % orjson.dumps(HEAD | {"object": "chat.completion.chunk", "choices": [choice], **more})


@dataclass
class _Pacing:
    marker: str
    streams: int
    chunks: int
    responses: list[web.StreamResponse] = field(default_factory=list)
    finished: asyncio.Event = field(default_factory=asyncio.Event)

    def awaits(self, body: bytes) -> bool:
        """Background jobs quote the marked message too, but in the middle of a longer one."""
        return not self.finished.is_set() and f'{self.marker}"'.encode() in body

    async def join(self, response: web.StreamResponse) -> None:
        self.responses.append(response)
        if len(self.responses) == self.streams:
            await asyncio.shield(self._stream())
        await self.finished.wait()

    async def _stream(self) -> None:
        """One loop serves every stream, as a timer for each would cost more than the servers being measured."""
        began = time.monotonic()
        for tick in range(self.chunks * PHASES):
            due = began + tick / (CHUNKS_PER_SECOND * PHASES)
            await asyncio.sleep(due - time.monotonic())
            # Timers may fire a millisecond early, and a stamp from the future would read as a whole period late.
            chunk = _chunk({"content": f" {int(min(due, time.monotonic()) * 1000) % STAMP_PERIOD:05}"})
            for response in self.responses[tick % PHASES :: PHASES]:
                with contextlib.suppress(ConnectionError):
                    await response.write(chunk)
        self.finished.set()


class _Handlers:
    def __init__(self) -> None:
        self.writer = Writer("provider")
        self.next_reply = self.writer.reply()
        self.pacing: _Pacing | None = None
        self.prompts: deque[bytes] = deque(maxlen=20)
        self.calls: list[dict[str, str]] = []
        self.called_at, self.rounds = 0.0, list[float]()
        self.answer = ""

    async def answer_with(self, request: web.Request) -> web.Response:
        self.answer = await request.json()
        return web.Response()

    async def call_tool(self, request: web.Request) -> web.Response:
        script = await request.json()
        self.calls, self.rounds = [{"name": script["name"], "arguments": script["arguments"]}] * script["rounds"], []
        return web.Response()

    async def take_rounds(self, request: web.Request) -> web.Response:
        return web.json_response(self.rounds)

    async def models(self, request: web.Request) -> web.Response:
        model = {"id": MODEL, "object": "model", "owned_by": "benchmark", "context_length": CONTEXT_TOKENS}
        return web.json_response({"object": "list", "data": [model]})

    async def pace(self, request: web.Request) -> web.Response:
        if self.pacing:
            self.pacing.finished.set()
        self.pacing = _Pacing(**await request.json())
        return web.Response()

    async def take_prompts(self, request: web.Request) -> web.Response:
        return web.json_response([self.prompts.popleft().decode() for _ in range(len(self.prompts))])

    async def chat(self, request: web.Request) -> web.StreamResponse:
        if (request.content_length or 0) > UNREAD_BYTES:
            await request.release()
            body = b""
        else:
            self.prompts.append(body := await request.read())
        if not re.search(rb'"stream": ?true', body):
            message = {"role": "assistant", "content": self.writer.reply()}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            return web.json_response(HEAD | {"object": "chat.completion", "choices": [choice], "usage": _usage(body)})
        if self.called_at and b'"tool_call_id"' in body:
            self.rounds.append((time.perf_counter() - self.called_at) * 1000)
            self.called_at = 0
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            if self.calls and f'"{self.calls[-1]["name"]}"'.encode() in body:
                call = {"index": 0, "id": f"call_{len(self.calls)}", "type": "function", "function": self.calls.pop()}
                ending = _chunk({"role": "assistant", "tool_calls": [call]}) + _chunk(
                    {}, "tool_calls", usage=_usage(body)
                )
                self.called_at = time.perf_counter()
                await response.write_eof(ending + b"data: [DONE]\n\n")
                return response
            if ASKS_FOR_FACTS in body:
                await response.write(_chunk({"role": "assistant", "content": '{"facts": []}'}))
            elif self.answer and b'"tools":' in body:
                answer, self.answer = self.answer, ""
                await response.write(_chunk({"role": "assistant", "content": answer}))
            elif self.pacing and self.pacing.awaits(body):
                await response.write(_chunk({"role": "assistant", "content": "Counting:"}))
                await self.pacing.join(response)
            else:
                await self._reply(response)
            await response.write_eof(_chunk({}, "stop", usage=_usage(body)) + b"data: [DONE]\n\n")
        return response

    async def _reply(self, response: web.StreamResponse) -> None:
        first, *rest = re.findall(r"\s*\S+", self.next_reply)
        await response.write(_chunk({"role": "assistant", "content": first}))
        # As from a real model, the first token travels alone: a server cannot be slowed by reading the rest with it.
        await asyncio.sleep(1 / CHUNKS_PER_SECOND)
        for word in rest:
            await response.write(_chunk({"content": word}))
        self.next_reply = self.writer.reply()


if __name__ == "__main__":
    handlers, app = _Handlers(), web.Application(client_max_size=2**28)
    app.router.add_get("/v1/models", handlers.models)
    app.router.add_post("/v1/chat/completions", handlers.chat)
    app.router.add_post("/pace", handlers.pace)
    app.router.add_post("/call-tool", handlers.call_tool)
    app.router.add_post("/answer-with", handlers.answer_with)
    app.router.add_post("/take-rounds", handlers.take_rounds)
    app.router.add_post("/take-prompts", handlers.take_prompts)
    options = {"backlog": 4096, "access_log": None, "shutdown_timeout": 0.1, "loop": uvloop.new_event_loop()}
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), **options)  # type: ignore[arg-type]
