"""Running a turn over REST, and showing what a turn would send."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.authentication import principal_of
from conversations import limits, signals
from conversations.actions import conversations, replies
from conversations.api import inputs, outputs
from conversations.api.base import checked_id, conversation_of, end_user_of
from conversations.context import assembly, sources, window
from conversations.context.window import Entry
from conversations.models import Role
from conversations.payloads import message_json, titled
from conversations.turn import ask
from conversations.turn.ask import Asker, Turn
from conversations.turn.feed import Feed
from conversations.upkeep import extractive
from runtime.responses import KEEP_ALIVE, DeferredResponse, event_stream, json_response, server_sent_event
from runtime.rest import validated

ANSWERS: Any = {(200, "application/json"): outputs.TurnOutput, (200, "text/event-stream"): OpenApiTypes.OBJECT}


def _answer(request: Request, stream: bool, start: Callable[[Asker], Turn]) -> HttpResponseBase:
    feed = Feed()
    turn = start(Asker(principal_of(request), on_stored=feed.begin))

    async def events() -> AsyncIterator[bytes]:
        async with aclosing(feed.frames(turn)) as frames:
            async for frame in frames:
                yield server_sent_event(frame) if frame else KEEP_ALIVE

    if stream:
        return event_stream(events())
    message = message_json(turn.conversation, turn.messages[-1]) if turn.messages else None

    async def whole() -> HttpResponseBase:
        return json_response({"message": message, "reply": await feed.ending(turn)})

    return DeferredResponse(whole)


@extend_schema(parameters=[inputs.EndUserInput])
class TurnView(APIView):
    pass


class Turns(TurnView):
    @extend_schema(request=inputs.TurnInput, responses=ANSWERS)
    def post(self, request: Request, id: str) -> HttpResponseBase:
        """Stores a message and replies to it. Once it is stored the answer is 200; see `reply.status`."""
        given = validated(inputs.TurnInput, request.data)
        where = checked_id(id), [inputs.new_message(given)], end_user_of(request)
        return _answer(
            request,
            given["stream"],
            lambda asker: ask.start_turn(asker, *where, given.get("settings"), given.get("replaces")),
        )


class Regenerate(TurnView):
    @extend_schema(request=inputs.AgainInput, responses=ANSWERS)
    def post(self, request: Request, id: str, seq_id: int) -> HttpResponseBase:
        """Writes another version of a reply, on a new branch."""
        conversation, given = conversation_of(request, id), validated(inputs.AgainInput, request.data)
        client_id = given.get("client_id")
        return _answer(request, given["stream"], lambda asker: ask.regenerate(asker, conversation, seq_id, client_id))


class Continue(TurnView):
    @extend_schema(request=inputs.StreamInput, responses=ANSWERS)
    def post(self, request: Request, id: str, seq_id: int) -> HttpResponseBase:
        """Goes on with the last reply."""
        conversation, given = conversation_of(request, id), validated(inputs.StreamInput, request.data)
        return _answer(request, given["stream"], lambda asker: ask.continue_reply(asker, conversation, seq_id))


class Stop(TurnView):
    @extend_schema(request=inputs.StopInput, responses={204: None})
    def post(self, request: Request, id: str) -> Response:
        """Stops the running reply, and keeps its text."""
        replies.stop_reply(conversation_of(request, id), validated(inputs.StopInput, request.data).get("seq_id"))
        return Response(status=204)


class Context(APIView):
    @extend_schema(parameters=[inputs.ContextQuery], responses=outputs.ContextOutput)
    def get(self, request: Request, id: str) -> Response:
        """What a turn asking `q` would send, for callers with their own model. It stores nothing."""
        conversation, user = conversation_of(request, id), principal_of(request).user
        question = limits.check_content(validated(inputs.ContextQuery, request.query_params)["q"])
        if question:
            signals.question_coming.send(Context, principal=principal_of(request), text=question)
        setting = assembly.Setting(user, conversation, conversations.named_model(conversation.model_name))
        current = extractive.without_gap(setting, window.load(conversation, conversation.leaf_seq, setting.reach))
        if not current.from_cache:
            window.keep(conversation, current)
        if question:
            current = current.extended([Entry(0, conversation.last_seq + 1, Role.USER.value, question)])
        files = assembly.files_in(setting, current)
        context = assembly.Assembly(setting, current, files).finish()
        body = {"messages": context.messages, "tokens": context.tokens}
        coverage = titled(context.seen["coverage"], {file.id: file.name for file in files})
        given = context.sources
        if not principal_of(request).only_project:  # Opened, they also tell of chats outside the project.
            given = sources.resolve(user, conversation, given, True)
        return Response(body | {"coverage": coverage, "sources": given})
