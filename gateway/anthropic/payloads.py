"""A reply as a message object, whole or as events."""

import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing

import orjson

from gateway import provider_state, replies
from gateway.replies import Piece, Reply
from providers.formats.anthropic import STOP_REASONS, tool_use_block, usage_json
from providers.types import Json
from runtime.responses import ANTHROPIC_PATH, error_body, named_event

OUR_REASONS = {ours: theirs for theirs, ours in reversed(STOP_REASONS.items())}
KINDS = {"content": "text", "reasoning": "thinking"}
# Clients drop thinking that has none. What a provider really signs goes with the calls.
SIGNATURE = "longthread"


def message_json(reply: Json, shows_thinking: bool) -> Json:
    parts = ("reasoning", "content") if shows_thinking else ("content",)
    content = [*(_text_block(part, reply[part]) for part in parts if reply[part]), *_last_blocks(reply, shows_thinking)]
    return _head(reply) | _ending(reply) | {"content": content, "usage": usage_json(replies.finished_of(reply))}


async def events(reply: Reply, shows_thinking: bool) -> AsyncIterator[bytes]:
    """A failure before the first token is raised, so that it has a status which clients retry."""
    blocks, opening = _Blocks(), [_event("message_start", message=_head(reply.message))]
    async with aclosing(reply.pieces()) as pieces:
        async for piece in pieces:
            is_shown = piece and (shows_thinking or piece.part == "content")
            yield b"".join([*opening, *(blocks.write(piece) if piece and is_shown else [_event("ping")])])
            opening = []
    message = reply.message
    if failure := replies.failure_of(message):
        if opening:
            raise failure
        yield named_event(error_body(failure, ANTHROPIC_PATH))
        return
    ending = _event("message_delta", delta=_ending(message), usage=usage_json(replies.finished_of(message)))
    yield b"".join([*opening, *blocks.end(_last_blocks(message, shows_thinking)), ending, _event("message_stop")])


def _head(reply: Json) -> Json:
    named = {"id": f"msg_{secrets.token_hex(12)}", "type": "message", "role": "assistant", "model": reply["model"]}
    empty: Json = {"content": [], "stop_reason": None, "stop_sequence": None}
    return named | empty | {"usage": {"input_tokens": 0, "output_tokens": 0}}


def _ending(reply: Json) -> Json:
    reason = "stop_sequence" if reply["stop_sequence"] else OUR_REASONS.get(reply["finish_reason"], "end_turn")
    return {
        "stop_reason": "tool_use" if reply["tool_calls"] and reason == "end_turn" else reason,
        "stop_sequence": reply["stop_sequence"],
    }


def _text_block(part: str, text: str) -> Json:
    block = {"type": KINDS[part], KINDS[part]: text}
    return block | {"signature": SIGNATURE if text else ""} if part == "reasoning" else block


def _last_blocks(reply: Json, shows_thinking: bool) -> list[Json]:
    calls = reply["tool_calls"]
    carried = provider_state.packed(calls, "" if shows_thinking else reply["reasoning"])
    # With the provider's own ids, by which it and the stored conversation know the calls.
    uses = [tool_use_block(call) | {"id": call["id"]} for call in calls]
    return [{"type": "redacted_thinking", "data": carried}, *uses] if carried else uses


def _event(kind: str, **fields: object) -> bytes:
    return named_event({"type": kind, **fields})


class _Blocks:
    def __init__(self) -> None:
        self._index = -1
        self._open = ""

    def write(self, piece: Piece) -> Iterator[bytes]:
        kind = KINDS[piece.part]
        if kind != self._open:
            yield from self._start(_text_block(piece.part, ""))
        yield self._delta(f"{kind}_delta", **{kind: piece.text})

    def end(self, last_blocks: list[Json]) -> Iterator[bytes]:
        for block in last_blocks:
            if block["type"] == "tool_use":
                yield from self._start(block | {"input": {}})
                yield self._delta("input_json_delta", partial_json=orjson.dumps(block["input"]).decode())
            else:
                yield from self._start(block)
        yield from self._stop()

    def _start(self, block: Json) -> Iterator[bytes]:
        yield from self._stop()
        self._index, self._open = self._index + 1, block["type"]
        yield _event("content_block_start", index=self._index, content_block=block)

    def _stop(self) -> Iterator[bytes]:
        if self._open == "thinking":
            yield self._delta("signature_delta", signature=SIGNATURE)
        if self._open:
            yield _event("content_block_stop", index=self._index)

    def _delta(self, kind: str, **fields: str) -> bytes:
        return _event("content_block_delta", index=self._index, delta={"type": kind, **fields})
