"""Longthread's socket, from a client's side."""

import uuid
from collections.abc import AsyncIterator
from typing import Any, Self

import aiohttp
import orjson


class ChatSocket:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self.socket = socket

    @classmethod
    async def open(cls, session: aiohttp.ClientSession, url: str, key: str) -> Self:
        return cls(await session.ws_connect(f"{url}/ws/chat/", headers={"Authorization": f"Bearer {key}"}))

    async def send(self, kind: str, **fields: object) -> None:
        await self.socket.send_json({"type": kind, **fields})

    async def receive(self) -> dict[str, Any]:
        frame = orjson.loads(await self.socket.receive_str())
        if frame["type"] == "error" or (frame["type"] == "done" and frame["message"]["status"] == "failed"):
            raise RuntimeError(frame)
        return frame

    async def reply(self) -> AsyncIterator[str]:
        """Yields the next reply's text as it arrives."""
        received = 0
        while (frame := await self.receive())["type"] != "done":
            if frame["type"] == "delta":
                received += len(frame["text"])
                yield frame["text"]
        # The last chunks may come only with the finished message.
        yield frame["message"]["content"][received:]

    async def ask(self, conversation: str, content: str, **fields: object) -> None:
        await self.send("send", conversation=conversation, content=content, client_id=uuid.uuid4().hex, **fields)
