"""The small local model that answers until a provider is connected."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings

from providers.errors import failure
from providers.load_state import Loader
from providers.local.store import install, model_folder
from providers.request_body import TOKEN_LIMIT_FIELDS
from providers.tokens import content_parts
from providers.types import Event, Finished, Json, ModelSpec, Text

if TYPE_CHECKING:
    from providers.local.generator import LocalGenerator

NAME = "starter"
DEFAULT_SOURCE = "HuggingFaceTB/SmolLM2-360M-Instruct"
CONTEXT_TOKENS = 2048  # What callers aim for: a CPU reads only a few hundred tokens a second.
MODEL_LIMIT_TOKENS = 8192
REPLY_TOKENS = 512
TEMPERATURE = 0.2
IDLE_SECONDS = 600


class Starter:
    """Writes one reply at a time, and holds its memory only while it is in use."""

    def __init__(self, source: str) -> None:
        self.files: Loader[Path] = Loader(partial(install, "generator", source))
        self.is_installed = model_folder(source).is_dir
        self._generator: LocalGenerator | None = None
        self._turn = threading.Lock()
        self._idle: threading.Timer | None = None

    def reply(self, messages: list[Json], params: Json, emit: Callable[[Event], None], stop: threading.Event) -> None:
        folder = self.files.prepare()
        with self._turn:
            if stop.is_set():
                return
            generator = self._loaded(folder)
            prompt = generator.prompt([(message["role"], _text(message)) for message in messages])
            limit = min([REPLY_TOKENS, *(max(1, params[name]) for name in TOKEN_LIMIT_FIELDS if params.get(name))])
            if len(prompt) + limit > MODEL_LIMIT_TOKENS:
                raise OverflowError
            temperature = TEMPERATURE if params.get("temperature") is None else params["temperature"]
            count = 0
            with closing(generator.generate(prompt, limit, temperature)) as pieces:
                for piece in pieces:
                    if stop.is_set():
                        return
                    count += 1
                    if piece:
                        emit(Text(piece))
            emit(Finished("length" if count >= limit else "stop", len(prompt), count))

    def _loaded(self, folder: Path) -> "LocalGenerator":
        from providers.local.generator import LocalGenerator

        if self._idle:
            self._idle.cancel()
        self._idle = threading.Timer(IDLE_SECONDS, self._unload)
        self._idle.daemon = True
        self._idle.start()
        self._generator = self._generator or LocalGenerator(folder)
        return self._generator

    def _unload(self) -> None:
        with self._turn:
            self._generator = None


_starter_of = cache(Starter)


def current() -> Starter:
    return _starter_of(_source())


def spec() -> ModelSpec:
    return ModelSpec(
        NAME, Path(_source()).name, CONTEXT_TOKENS, REPLY_TOKENS, takes_tools=False, can_reason=False, is_starter=True
    )


async def stream(messages: list[Json], params: Json) -> AsyncGenerator[Event, None]:
    """Waits for the download if it is still running, and tries it again if it failed."""
    loop, starter, stop = asyncio.get_running_loop(), current(), threading.Event()
    queue: asyncio.Queue[Event | Exception] = asyncio.Queue()

    def emit(item: Event | Exception) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(queue.put_nowait, item)

    def work() -> None:
        try:
            starter.reply(messages, params, emit, stop)
        except Exception as error:
            emit(error)

    threading.Thread(target=work, name="starter", daemon=True).start()
    try:
        while True:
            item = await queue.get()
            if isinstance(item, Exception):
                raise failure("context_length" if isinstance(item, OverflowError) else "starter_failed", str(item))
            yield item
            if isinstance(item, Finished):
                return
    finally:
        stop.set()


def _source() -> str:
    return settings.LONGTHREAD_STARTER_MODEL or DEFAULT_SOURCE


def _text(message: Json) -> str:
    return "\n".join(part["text"] for part in content_parts(message) if "text" in part)
