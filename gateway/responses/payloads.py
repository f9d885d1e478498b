"""A reply as a response object, whole or as events."""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from datetime import datetime
from itertools import count

from conversations.models import Status
from gateway import replies
from gateway.replies import Piece, Reply
from gateway.responses import tools
from gateway.responses.items import items_of, text_item, text_part
from providers.formats.responses import CUT_SHORT, TEXT_EVENTS, usage_json
from providers.types import Json
from runtime.responses import KEEP_ALIVE, named_event

STATUSES = {
    Status.PENDING: "queued",
    Status.STREAMING: "in_progress",
    Status.COMPLETE: "completed",
    Status.STOPPED: "cancelled",
    Status.INTERRUPTED: "failed",
    Status.FAILED: "failed",
}
ERROR_CODES = {400: "invalid_prompt", 429: "rate_limit_exceeded"}


def head_of(public_id: str, created_at: datetime, repeated: Json) -> Json:
    return {"id": public_id, "object": "response", "created_at": int(created_at.timestamp()), **repeated}


def response_json(head: Json, message: Json) -> Json:
    failure, cut_short = replies.failure_of(message), CUT_SHORT.get(message["finish_reason"])
    declared = tools.by_function_name(head["tools"]) if message["tool_calls"] else {}
    return head | {
        "model": message["model"],
        "status": "incomplete" if cut_short else STATUSES[message["status"]],
        "incomplete_details": cut_short and {"reason": cut_short},
        "error": failure and {"code": ERROR_CODES.get(failure.status, "server_error"), "message": failure.message},
        "output": [tools.as_declared(item, declared) for item in items_of(message)],
        "usage": message["usage"] and usage_json(replies.finished_of(message)),
    }


async def events(head: Json, reply: Reply) -> AsyncIterator[bytes]:
    stream = _Stream(reply.message["id"])
    response = response_json(head, reply.message)
    yield stream.event("created", response=response) + stream.event("in_progress", response=response)
    async with aclosing(reply.pieces()) as pieces:
        async for piece in pieces:
            yield b"".join(stream.write(piece)) if piece else KEEP_ALIVE
    yield b"".join(stream.end(response_json(head, reply.message)))


class _Stream:
    def __init__(self, message_id: int | str) -> None:
        self._message_id = message_id
        self._numbers = count()
        self._ids: list[str] = []  # Of the items so far.
        self._texts: dict[str, list[str]] = {}
        self._open = ""

    def event(self, kind: str, **fields: object) -> bytes:
        return named_event({"type": f"response.{kind}", "sequence_number": next(self._numbers), **fields})

    def write(self, piece: Piece) -> Iterator[bytes]:
        if piece.part == "reasoning" and "content" in self._texts:
            return  # Its place has gone by. The final response has all of it.
        if piece.part != self._open:
            yield from self._close("completed")
            self._open, self._texts[piece.part] = piece.part, []
            yield self._add(text_item(self._message_id, piece.part, None, "in_progress"))
            yield self._in_part("content_part.added", part=text_part(piece.part, ""))
        self._texts[piece.part].append(piece.text)
        yield self._in_part(f"{TEXT_EVENTS[piece.part]}.delta", delta=piece.text, logprobs=[])

    def end(self, response: Json) -> Iterator[bytes]:
        is_complete = response["status"] == "completed"
        yield from self._close("completed" if is_complete else "incomplete")
        for item in response["output"]:
            if "encrypted_content" in item or item["type"] == "tool_search_call":
                yield self._add(item) + self._done(item)
            elif item["type"] == "function_call":
                yield self._add(item | {"arguments": "", "status": "in_progress"})
                yield self._in_item("function_call_arguments.delta", delta=item["arguments"])
                yield self._in_item("function_call_arguments.done", name=item["name"], arguments=item["arguments"])
                yield self._done(item)
            elif item["type"] == "custom_tool_call":
                yield self._add(item | {"input": "", "status": "in_progress"})
                yield self._in_item("custom_tool_call_input.delta", delta=item["input"])
                yield self._in_item("custom_tool_call_input.done", input=item["input"])
                yield self._done(item)
        places = {item_id: at for at, item_id in enumerate(self._ids)}
        response["output"].sort(key=lambda item: places.get(item["id"], len(places)))
        yield self.event(response["status"] if is_complete or response["error"] else "incomplete", response=response)

    def _close(self, status: str) -> Iterator[bytes]:
        if part := self._open:
            text = "".join(self._texts[part])
            yield self._in_part(f"{TEXT_EVENTS[part]}.done", text=text, logprobs=[])
            yield self._in_part("content_part.done", part=text_part(part, text))
            yield self._done(text_item(self._message_id, part, text, status))

    def _add(self, item: Json) -> bytes:
        self._ids.append(item["id"])
        return self.event("output_item.added", output_index=len(self._ids) - 1, item=item)

    def _done(self, item: Json) -> bytes:
        return self.event("output_item.done", output_index=len(self._ids) - 1, item=item)

    def _in_item(self, kind: str, **fields: object) -> bytes:
        return self.event(kind, item_id=self._ids[-1], output_index=len(self._ids) - 1, **fields)

    def _in_part(self, kind: str, **fields: object) -> bytes:
        return self._in_item(kind, content_index=0, **fields)
