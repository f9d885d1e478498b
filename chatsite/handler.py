"""Django behind ASGI, without its per-request thread and database connection."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Any

from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.db import connection
from django.http import FileResponse, HttpRequest, HttpResponseBase
from django.utils import translation

from accounts.gate import Receive, Send
from runtime import threads
from runtime.errors import unavailable
from runtime.responses import DeferredResponse, refusal_response
from runtime.rest import refusal_for


class Handler(ASGIHandler):
    """Middleware and view run in one go on a pooled thread; what has to wait for a model waits on the loop."""

    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            body = await self.read_body(receive)
        except OSError:  # A large body is spooled to a disk, which may be full.
            raise unavailable() from None
        with body:
            request, response = self.create_request(scope, body)
            if request is not None:
                response, language = await threads.requests.run(self._respond, request)
            assert response is not None
            try:
                if request is not None and (response.streaming or isinstance(response, DeferredResponse)):
                    translation.activate(language)
                    await _until_gone(receive, self._finish(request, response, send))
                else:
                    await self.send_response(response, send)
            finally:
                response.close()

    def _respond(self, request: HttpRequest) -> tuple[HttpResponseBase, str]:
        response = self.get_response(request)
        if not (response.streaming or isinstance(response, DeferredResponse) or response.status_code in (204, 304)):
            response["Content-Length"] = len(response.content)  # type: ignore[attr-defined]
        return response, translation.get_language() or settings.LANGUAGE_CODE

    async def _finish(self, request: HttpRequest, response: Any, send: Send) -> None:
        if isinstance(deferred := response, DeferredResponse):
            try:
                response = await deferred.make()
            except Exception as error:
                response = refusal_response(refusal_for(error), request.path)
            for name, value in deferred.items():
                response.setdefault(name, value)
        if isinstance(response, FileResponse):
            response.block_size = self.chunk_size
        if response.streaming and not response.is_async:
            response.streaming_content = _from_thread(response.streaming_content)
        await self.send_response(response, send)


async def _until_gone(receive: Receive, work: Any) -> None:
    """With the body read, all that can still arrive is the client's leaving."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
        if working.cancel():
            await asyncio.wait([working])
    if not working.cancelled():
        working.result()


async def _from_thread(chunks: Iterable[bytes]) -> AsyncIterator[bytes]:
    """Django would read it all into memory first."""
    thread, remaining = threads.of_download(), iter(chunks)
    try:
        while (chunk := await asyncio.wrap_future(thread.submit(next, remaining, None))) is not None:
            yield chunk
    finally:
        thread.submit(lambda: connection.close())
        thread.shutdown(wait=False)
