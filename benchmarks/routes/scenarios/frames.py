"""Each frame that a client can send on the socket, timed until its answer."""

import uuid

import aiohttp
import uvloop

from benchmarks.harness.chat import ChatSocket
from benchmarks.routes.visitor import Visitor


def frames(visitor: Visitor) -> None:
    uvloop.run(_frames(visitor, visitor.conversation))


def first_token(visitor: Visitor, label: str, conversation: str, when_quiet: bool = True, **fields: object) -> None:
    async def ask() -> None:
        async with aiohttp.ClientSession() as session:
            socket = await ChatSocket.open(session, visitor.server.url, visitor.api.key)
            with visitor.timing(label, when_quiet):
                asked = {"conversation": conversation, "content": visitor.question(), "client_id": uuid.uuid4().hex}
                await socket.send("send", **asked, **fields)
                await until(socket, "delta")
            await until(socket, "done")

    uvloop.run(ask())


async def _frames(visitor: Visitor, chat: str) -> None:
    async with aiohttp.ClientSession() as session:
        with visitor.timing("socket: connect"):
            socket = await ChatSocket.open(session, visitor.server.url, visitor.api.key)
        with visitor.timing("socket: ping"):
            await _round_trip(socket)
        # These frames have no answer of their own, but a socket's frames are handled in order.
        for kind in ("subscribe", "stop", "unsubscribe", "watch"):
            with visitor.timing(f"socket: {kind}"):
                await socket.send(kind, conversation=chat)
                await _round_trip(socket)
        with visitor.timing("socket: draft"):
            await socket.send("draft", conversation=chat, content=visitor.question())
            await _round_trip(socket)
        for note, conversation in (("new conversation", fresh := uuid.uuid4().hex), ("longest conversation", chat)):
            with visitor.timing(f"socket: send, to first token ({note})"):
                await socket.ask(conversation, visitor.question())
                await until(socket, "delta")
            reply = await until(socket, "done")
        for kind in ("regenerate", "continue"):
            with visitor.timing(f"socket: {kind}, to first token"):
                await socket.send(kind, conversation=chat, seq_id=reply["message"]["seq_id"])
                await until(socket, "delta")
            reply = await until(socket, "done")
    visitor.api.delete(f"/api/conversations/{fresh}/")


async def _round_trip(socket: ChatSocket) -> None:
    await socket.send("ping")
    await until(socket, "pong")


async def until(socket: ChatSocket, kind: str) -> dict:
    while (frame := await socket.receive())["type"] != kind:
        pass
    return frame
