import orjson
from django.http import HttpResponseBase
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts import audit
from accounts.authentication import principal_of
from conversations.actions import deletion, replies
from conversations.actions.locks import changing
from conversations.api.base import end_user_of
from conversations.models import RUNNING, Conversation, Status
from conversations.payloads import message_json
from conversations.turn.ask import Turn
from conversations.turn.feed import Feed
from gateway import fields, schema
from gateway.history.exchange import ID_PREFIX
from gateway.models import StoredResponse
from gateway.responses import stored_items
from gateway.responses.creation import Creation, find_response
from gateway.responses.payloads import response_json
from runtime.database import scrub_after_commit
from runtime.errors import Refusal
from runtime.responses import DeferredResponse, json_response

FIELDS = {
    **schema.ASKING,
    "input": {"oneOf": [schema.TEXT, schema.MESSAGES]},
    "instructions": schema.TEXT,
    "previous_response_id": schema.TEXT,
    "background": schema.FLAG,
}


class Responses(APIView):
    @schema.route("responses_create", FIELDS, streams=True)
    def post(self, request: Request) -> HttpResponseBase:
        """Replies to the input. With a conversation, or a key that remembers, it adds memory."""
        body = fields.body_of(request)
        address = fields.end_user_in(request, body), fields.conversation_in(request, body)
        return Creation(principal_of(request), body, *address).answer()


class OneResponse(APIView):
    @schema.route("responses_retrieve")
    def get(self, request: Request, id: str) -> Response:
        conversation, stored = _find(request, id)
        if request.query_params.get("stream") == "true":
            raise fields.unsupported(_("streaming a response again"))
        return Response(response_json(orjson.loads(stored.head), message_json(conversation, stored.reply)))

    @schema.route("responses_delete")
    def delete(self, request: Request, id: str) -> Response:
        """Its messages go too, unless they are part of a lasting conversation."""
        conversation, stored = _find(request, id)
        with changing(conversation) as conversation:
            audit.record(request, "message_deleted", stored.reply)
            stored.delete()
            scrub_after_commit()
            if conversation.temporary:
                _delete_messages(conversation, stored)
        return Response({"id": id, "object": "response", "deleted": True})


class Cancel(APIView):
    @schema.route("responses_cancel")
    def post(self, request: Request, id: str) -> HttpResponseBase:
        """Stops it, and keeps its text so far."""
        conversation, stored = _find(request, id)
        if stored.reply.status not in (*RUNNING, Status.STOPPED):
            raise Refusal("already_ended", _("This response has ended, so it cannot be cancelled."))
        replies.stop_reply(conversation, stored.reply.seq_id)

        async def once_stopped() -> HttpResponseBase:
            message = await Feed().ending(Turn(conversation, [], stored.reply, is_repeat=True))
            return json_response(response_json(orjson.loads(stored.head), message))

        return DeferredResponse(once_stopped)


class InputItems(APIView):
    @schema.route("responses_input_items", query=[stored_items.PageQuery])
    def get(self, request: Request, id: str) -> Response:
        """The items that its request added."""
        conversation, stored = _find(request, id)
        added = conversation.messages.filter(seq_id__gte=stored.first_seq, seq_id__lt=stored.reply.seq_id)
        return Response(stored_items.page(conversation, added, request.query_params))


def _find(request: Request, public_id: str) -> tuple[Conversation, StoredResponse]:
    return find_response(principal_of(request), public_id, end_user_of(request))


def _delete_messages(conversation: Conversation, stored: StoredResponse) -> None:
    # A temporary chat that the client named may hold messages of its own.
    is_for_responses = conversation.public_id.startswith(ID_PREFIX)
    if is_for_responses and not StoredResponse.objects.filter(reply__conversation=conversation).exists():
        return deletion.delete_conversation(conversation)
    own = conversation.messages.filter(seq_id__range=(stored.first_seq, stored.reply.seq_id))
    for seq_id in own.order_by("-seq_id").values_list("seq_id", flat=True):
        deletion.delete_message(conversation, seq_id)
