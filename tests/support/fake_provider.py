"""A provider on a real loopback socket, scripted by tests. It speaks all three wire formats.

By hand: python -m tests.support.fake_provider --port 9000
"""

import argparse
import asyncio
import json
import re
import threading
import time
import zlib
from collections import deque
from dataclasses import dataclass, field, replace

from aiohttp import web

from tests.support import fake_formats

DIMENSIONS = 32
UTILITY_MODEL = "fake-utility"
USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


@dataclass
class Reply:
    text: str | list[str] = ""  # A string is sent word by word; a list gives the chunks.
    reasoning: str | list[str] = ""
    delay: float = 0  # Seconds before each chunk.
    hold: threading.Event | None = None  # After `hold_after` chunks, send only keep-alives until this is set.
    hold_after: int = 0
    status: int = 200
    error: object = None  # A message or a whole body. With status 200 it is an event after the text.
    headers: dict = field(default_factory=dict)
    cut: bool = False  # Drop the connection after the text.
    tool_calls: list[dict] = field(default_factory=list)  # {"name", "arguments", "id"?}, or OpenAI's shape.
    finish_reason: str | None = "stop"
    usage: dict | None = field(default_factory=USAGE.copy)
    signature: str = ""  # Of the reasoning, in the formats that sign or encrypt it.
    stop_sequence: str = ""  # In the format that names it.
    raw: list[bytes] | None = None  # Exactly these writes, in place of all the above.

    def deltas(self):
        deltas = [{"reasoning_content": piece} for piece in _pieces(self.reasoning)]
        deltas += [{"content": piece} for piece in _pieces(self.text)]
        for index, call in enumerate(self.calls()):
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            deltas.append({"tool_calls": [{**call, "index": index, "function": {"name": name, "arguments": ""}}]})
            for half in (arguments[:5], arguments[5:]):
                deltas.append({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
        return deltas

    def calls(self):
        calls = []
        for index, call in enumerate(self.tool_calls):
            function = call.get("function", call)
            arguments = function.get("arguments", {})
            function = {"name": function["name"], "arguments": _json_text(arguments)}
            calls.append({"id": call.get("id", f"call_{index}"), "type": "function", "function": function})
            calls[-1] |= {"extra_content": call["extra_content"]} if "extra_content" in call else {}
        return calls

    def reason(self):
        return "tool_calls" if self.tool_calls and self.finish_reason == "stop" else self.finish_reason

    def error_body(self):
        error = self.error or f"Scripted failure {self.status}"
        return {"error": {"message": error}} if isinstance(error, str) else error


def echo(body):
    content = (body.get("messages") or body["input"])[-1].get("content") or ""
    text = content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)
    return f"You said: {text[-200:]}"


class FakeProvider:
    """Answers with the queued replies first, then with `respond(body)`, which must not block.

    Calls to the utility model are kept apart, so that a background job never takes a reply queued for a turn.
    """

    def __init__(self, port=0):
        self.port = port
        self.open_streams = 0
        self._generation = 0
        self.reset()

    def reset(self):
        """Forget the script and the records, and let go of held replies."""
        self._generation += 1
        self._queued = deque()
        self.respond = echo
        self.models = [{"id": "fake-model"}, {"id": "fake-small"}]
        self.api_key = None  # If set, any other key gets a 401.
        self.public_paths = set()  # Except at these.
        self.pages = {}  # By path, other JSON to serve: a value, or a function of the request's body.
        self.paths = []
        self.requests = []
        self.respond_as_utility = lambda body: "A short note"
        self.utility_requests = []
        self.embedding_requests = []
        self.authorizations = []
        self.connections = set()
        self.aborted_streams = 0

    def queue(self, *replies):
        self._queued.extend(replies)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def start(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="fake-provider", daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        return self

    def close(self):
        self._generation += 1
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _listen(self):
        @web.middleware
        async def admit(request, handler):
            given = request.headers.get("Authorization", "")
            if request.path == "/v1/messages" and "anthropic-version" not in request.headers:
                return web.json_response({"error": {"message": "anthropic-version is required"}}, status=400)
            self.paths.append(request.path)
            self.authorizations.append(given)
            self.connections.add(request.transport.get_extra_info("peername"))
            if self.api_key and given != f"Bearer {self.api_key}" and request.path not in self.public_paths:
                return web.json_response({"error": {"message": f"Incorrect API key provided: {given}"}}, status=401)
            if page := self.pages.get(request.path):
                body = await request.json() if request.can_read_body else None
                return web.json_response(page(body) if callable(page) else page)
            return await handler(request)

        app = web.Application(client_max_size=2**27, middlewares=[admit])
        for path in ("/v1/chat/completions", *fake_formats.STREAMS):
            app.router.add_post(path, self._chat)
        app.router.add_post("/v1/embeddings", self._embeddings)
        app.router.add_get("/v1/models", self._models)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.2)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=2048).start()
        self.port = self._runner.addresses[0][1]

    async def _models(self, request):
        if self.models is None:
            raise web.HTTPNotFound
        return web.json_response({"object": "list", "data": [{"object": "model", **model} for model in self.models]})

    async def _embeddings(self, request):
        body = await request.json()
        self.embedding_requests.append(body)
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        data = [{"object": "embedding", "index": at, "embedding": _bag_of_words(text)} for at, text in enumerate(texts)]
        tokens = sum(len(text.split()) for text in texts)
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return web.json_response({"object": "list", "model": body["model"], "data": data, "usage": usage})

    async def _chat(self, request):
        body = await request.json()
        if body.get("model") == UTILITY_MODEL:
            self.utility_requests.append(body)
            reply = self.respond_as_utility(body)
        else:
            self.requests.append(body)
            reply = self._queued.popleft() if self._queued else self.respond(body)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        if reply.status != 200 and reply.raw is None:
            return web.json_response(reply.error_body(), status=reply.status, headers=reply.headers)
        head = {"id": "chatcmpl-fake", "created": int(time.time()), "model": body.get("model")}
        if not body.get("stream") and reply.raw is None:
            return web.json_response(reply.error_body() if reply.error else head | _whole(reply))
        response = web.StreamResponse(
            status=reply.status, headers={"Content-Type": "text/event-stream"} | reply.headers
        )
        generation = self._generation
        self.open_streams += 1
        try:
            await response.prepare(request)
            if request.path in fake_formats.STREAMS and reply.raw is None:
                reply = replace(reply, raw=fake_formats.written(request.path, reply, body))
            await self._stream(response, reply, head | {"object": "chat.completion.chunk"}, body)
            if reply.cut:
                request.transport.close()
        except (asyncio.CancelledError, ConnectionError):
            self.aborted_streams += generation == self._generation
        finally:
            self.open_streams -= 1
        return response

    async def _stream(self, response, reply, head, body):
        def chunk(delta, reason=None):
            return _event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})

        generation = self._generation
        writes = reply.raw
        if writes is None:
            await response.write(chunk({"role": "assistant", "content": ""}))
            writes = [chunk(delta) for delta in reply.deltas()]
        for sent in range(len(writes) + 1):
            while (
                sent == reply.hold_after and reply.hold and not reply.hold.is_set() and generation == self._generation
            ):
                await response.write(b": keep-alive\n\n")
                await asyncio.sleep(0.02)
            if sent < len(writes):
                await asyncio.sleep(reply.delay)
                await response.write(writes[sent])
        if reply.raw is not None or reply.cut:
            return
        ending = _event(reply.error_body()) if reply.error else chunk({}, reply.reason())
        if reply.usage and not reply.error and (body.get("stream_options") or {}).get("include_usage"):
            ending += _event(head | {"choices": [], "usage": reply.usage})
        await response.write_eof(ending + b"data: [DONE]\n\n")


def _whole(reply):
    message = {"role": "assistant", "content": "".join(reply.text)}
    if reply.reasoning:
        message["reasoning_content"] = "".join(reply.reasoning)
    if reply.tool_calls:
        message["tool_calls"] = reply.calls()
    choice = {"index": 0, "message": message, "finish_reason": reply.reason()}
    return {"object": "chat.completion", "choices": [choice], "usage": reply.usage}


def _pieces(text):
    return re.findall(r"\S+\s*|\s+", text) if isinstance(text, str) else text


def _json_text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _event(value):
    return f"data: {_json_text(value)}\n\n".encode()


def _bag_of_words(text):
    vector = [0.0] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    return vector


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--delay", type=float, default=0.02, help="seconds before each chunk")
    parser.add_argument("--text", help="always give this reply, in place of an echo")
    options = parser.parse_args()
    provider = FakeProvider(options.port).start()
    provider.respond = lambda body: Reply(options.text or echo(body), delay=options.delay)
    print(provider.url, flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    main()
