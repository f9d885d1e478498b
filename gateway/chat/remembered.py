"""A chat completion that is a turn of a conversation, for its memory or its assistant."""

import secrets
import time
from collections.abc import AsyncIterator
from contextlib import aclosing

from django.http import HttpResponseBase
from django.utils.translation import gettext as _

from gateway import replies
from gateway.chat.messages import read_messages
from gateway.fields import unsupported
from gateway.http_responses import DONE, Answer, error_event, preceded
from gateway.replies import StoredReply
from gateway.turns import TurnRequest
from providers.messages import without
from providers.types import Json
from runtime.responses import KEEP_ALIVE, event_stream, json_response, server_sent_event

# The provider is not asked to store a prompt that holds memory, and OpenAI refuses `metadata` without `store`.
NOT_PARAMETERS = ("model", "messages", "stream", "stream_options", "store", "metadata")
# A stored reply is one text with its tool calls, so the answer to these would be lost.
UNSTORABLE = ("logprobs", "audio", "functions")
DELTA_FIELDS = {"content": "content", "reasoning": "reasoning_content"}


def answer(asked: TurnRequest, body: Json) -> Answer | None:
    """None if the request is to be relayed after all."""
    said = read_messages(body["messages"], asked.choice.model.accepts_images)
    if not (remembers := asked.remembers(said)) and not asked.choice.assistant:
        return None
    for name in UNSTORABLE if body.get("n") in (None, 1) else ("n",):
        if body.get(name):
            raise unsupported(_("“%(name)s” in a stored conversation") % {"name": name})
    reply = asked.reply(said, without(body, *NOT_PARAMETERS), remembers)
    head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": reply.message["model"]}

    async def make() -> HttpResponseBase:
        if not body.get("stream"):
            return json_response(_completion(head, await replies.ending(reply)) | await _sources(reply))
        # The status waits for the first token, so that a failure before it is one that clients retry.
        chunks = _chunks(head, reply, bool((body.get("stream_options") or {}).get("include_usage")))
        return event_stream(preceded(await anext(chunks), chunks))

    return replies.answer_with(reply, make)


def _completion(head: Json, reply: Json) -> Json:
    message = {"role": "assistant", "content": reply["content"], "refusal": None}
    if reply["reasoning"]:
        message["reasoning_content"] = reply["reasoning"]
    if reply["tool_calls"]:
        message |= {"content": reply["content"] or None, "tool_calls": reply["tool_calls"]}
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": reply["finish_reason"] or "stop"}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": _usage(reply)}


async def _chunks(head: Json, reply: StoredReply, with_usage: bool) -> AsyncIterator[bytes]:
    head = {**head, "object": "chat.completion.chunk"}
    opening, has_begun = {"role": "assistant"}, False

    def chunk(delta: Json, reason: str | None = None, **others: object) -> bytes:
        choice = {"index": 0, "delta": opening | delta, "finish_reason": reason}
        opening.clear()
        return server_sent_event({**head, "choices": [choice], **others})

    async with aclosing(reply.pieces()) as pieces:
        async for piece in pieces:
            has_begun = True
            yield chunk({DELTA_FIELDS[piece.part]: piece.text}) if piece else KEEP_ALIVE
    message = reply.message
    if failure := replies.failure_of(message):
        if not has_begun:
            raise failure
        yield error_event(failure)
        return
    last = [chunk({"tool_calls": [{"index": at, **call}]}) for at, call in enumerate(message["tool_calls"])]
    last.append(chunk({}, message["finish_reason"] or "stop", **await _sources(reply)))
    if with_usage:
        last.append(server_sent_event({**head, "choices": [], "usage": _usage(message)}))
    yield b"".join([*last, DONE])


async def _sources(reply: StoredReply) -> Json:
    return {"sources": passages} if (passages := await reply.passages()) else {}


def _usage(reply: Json) -> Json:
    prompt, completion, cached = replies.tokens_of(reply)
    tokens = {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
    return {**tokens, "prompt_tokens_details": {"cached_tokens": cached}}
