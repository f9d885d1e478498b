"""A chat completion that is a turn of a stored conversation, with memory."""

import secrets
import time
from collections.abc import AsyncIterator
from contextlib import aclosing

from django.http import HttpResponseBase
from django.utils.translation import gettext as _

from accounts.principal import Principal
from conversations import signals
from conversations.models import Role
from conversations.turn.ask import Asker
from conversations.turn.claim import ReplyOptions
from conversations.turn.feed import Feed
from gateway import replies
from gateway.answering import DONE, Answer, error_event, preceded
from gateway.fields import CONVERSATION_HEADER, invalid, unsupported
from gateway.history.exchange import Exchange
from gateway.history.said import Said, instructions_apart, turns_in
from gateway.replies import Reply, StoredReply
from providers.types import Json
from runtime.responses import KEEP_ALIVE, event_stream, json_response, server_sent_event

# The provider is not asked to store a prompt that holds memory, and OpenAI refuses `metadata` without `store`.
NOT_PARAMETERS = ("model", "messages", "stream", "stream_options", "store", "metadata")
# A stored reply is one text with its tool calls, so the answer to these would be lost.
UNSTORABLE = ("logprobs", "audio", "functions")
DELTA_FIELDS = {"content": "content", "reasoning": "reasoning_content"}


def answer(principal: Principal, body: Json, said: list[Said], end_user: str, public_id: str) -> Answer:
    """Without `public_id`, the conversation is recognised from the messages."""
    for name in UNSTORABLE if body.get("n") in (None, 1) else ("n",):
        if body.get(name):
            raise unsupported(_("“%(name)s” in a stored conversation") % {"name": name})
    instructions, messages = instructions_apart(said)
    if not messages:
        raise invalid("messages", _("There is no message to reply to."))
    if messages[-1].role == Role.USER:  # Ahead of placing the messages, which the embedder need not wait for.
        signals.question_coming.send(Exchange, principal=principal, text=messages[-1].text)
    parameters = {name: value for name, value in body.items() if name not in NOT_PARAMETERS}
    feed, options = Feed(), ReplyOptions(body.get("model") or "", instructions, parameters, turns_in(messages))
    exchange = Exchange(Asker(principal, options, feed.begin), end_user, messages)
    turn = exchange.in_conversation(public_id) if public_id else exchange.recognised(remembers=True)
    reply = StoredReply(feed, turn)
    head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": turn.reply.model}

    async def make() -> HttpResponseBase:
        if not body.get("stream"):
            return json_response(_completion(head, await replies.ending(reply)))
        # The status waits for the first token, so that a failure before it is one that clients retry.
        chunks = _chunks(head, reply, bool((body.get("stream_options") or {}).get("include_usage")))
        return event_stream(preceded(await anext(chunks), chunks))

    response = Answer(make, reply.abandon)
    response[CONVERSATION_HEADER] = turn.conversation.public_id
    return response


def _completion(head: Json, reply: Json) -> Json:
    message = {"role": "assistant", "content": reply["content"], "refusal": None}
    if reply["reasoning"]:
        message["reasoning_content"] = reply["reasoning"]
    if reply["tool_calls"]:
        message |= {"content": reply["content"] or None, "tool_calls": reply["tool_calls"]}
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": reply["finish_reason"] or "stop"}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": _usage(reply)}


async def _chunks(head: Json, reply: Reply, with_usage: bool) -> AsyncIterator[bytes]:
    head = {**head, "object": "chat.completion.chunk"}
    opening, has_begun = {"role": "assistant"}, False

    def chunk(delta: Json, reason: str | None = None) -> bytes:
        choice = {"index": 0, "delta": opening | delta, "finish_reason": reason}
        opening.clear()
        return server_sent_event({**head, "choices": [choice]})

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
    last.append(chunk({}, message["finish_reason"] or "stop"))
    if with_usage:
        last.append(server_sent_event({**head, "choices": [], "usage": _usage(message)}))
    yield b"".join([*last, DONE])


def _usage(reply: Json) -> Json:
    prompt, completion, cached = replies.tokens_of(reply)
    tokens = {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
    return {**tokens, "prompt_tokens_details": {"cached_tokens": cached}}
