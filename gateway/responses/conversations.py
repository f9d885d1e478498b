"""`/v1/conversations`: the same conversations as the REST API's, as lists of items."""

from contextlib import AbstractContextManager
from functools import partial

from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts import audit
from accounts.authentication import principal_of
from conversations import limits
from conversations.actions import conversations, deletion, new_messages
from conversations.actions.message_lists import MessageList
from conversations.api.base import conversation_of
from conversations.models import STORED, Conversation, Message, Role
from gateway import fields, schema
from gateway.history import exchange
from gateway.responses import stored_items
from gateway.responses.items import read_items
from providers.types import Json
from runtime.database import writing
from runtime.errors import Refusal

# An agent adds the items of a run together. More of the user's messages than this at once are a backlog.
LIVE_QUESTIONS = 2


class Conversations(APIView):
    @schema.route(
        "conversations_create", {"items": schema.MESSAGES, "metadata": schema.OBJECT, "user": schema.END_USER}
    )
    def post(self, request: Request) -> Response:
        body, public_id = fields.body_of(request), exchange.new_conversation_id()
        fields.refuse_others(body, ("items", "metadata", *fields.END_USER_FIELDS))
        end_user, metadata = fields.end_user_in(request, body), fields.optional(body, "metadata", dict) or {}
        items = fields.optional(body, "items", list) or []
        with _new_messages(request, public_id, end_user, items) as new:
            if new:
                made = _append(request, public_id, end_user, new, {"metadata": metadata})[0]
            else:
                made = conversations.create_conversation(
                    principal_of(request), public_id, end_user, {"metadata": metadata}
                )
        return Response(_conversation_json(made))


class OneConversation(APIView):
    @schema.route("conversations_retrieve")
    def get(self, request: Request, id: str) -> Response:
        return Response(_conversation_json(conversation_of(request, id)))

    @schema.route("conversations_update", {"metadata": schema.OBJECT})
    def post(self, request: Request, id: str) -> Response:
        """Replaces its metadata."""
        conversation, body = conversation_of(request, id), fields.body_of(request)
        fields.refuse_others(body, ("metadata", "end_user"))
        if "metadata" in body:
            metadata = dict.fromkeys(conversation.metadata) | (fields.optional(body, "metadata", dict) or {})
            conversation = conversations.update_conversation(conversation, {"metadata": metadata})
        return Response(_conversation_json(conversation))

    @schema.route("conversations_delete")
    def delete(self, request: Request, id: str) -> Response:
        """Deletes it for good, with its items and all that was remembered from them."""
        conversation = conversation_of(request, id)
        with writing():
            deletion.delete_conversation(conversation)
            audit.record(request, "conversation_deleted", conversation)
        return Response({"id": id, "object": "conversation.deleted", "deleted": True})


class Items(APIView):
    @schema.route("items_list", query=[stored_items.PageQuery])
    def get(self, request: Request, id: str) -> Response:
        conversation = conversation_of(request, id)
        branch = conversation.messages.filter(STORED, on_branch=True)
        return Response(stored_items.page(conversation, branch, request.query_params))

    @schema.route("items_create", {"items": schema.MESSAGES}, "items")
    def post(self, request: Request, id: str) -> Response:
        """Stores items without a reply, all or nothing."""
        conversation, items = conversation_of(request, id), fields.required(fields.body_of(request), "items", list)
        with _new_messages(request, id, conversation.scope.end_user, items) as new:
            stored = _append(request, id, conversation.scope.end_user, new)
        return Response(stored_items.list_json(stored_items.shown(*stored)))


class OneItem(APIView):
    @schema.route("items_retrieve")
    def get(self, request: Request, id: str, item_id: str) -> Response:
        return Response(stored_items.find(conversation_of(request, id), item_id))

    @schema.route("items_delete")
    def delete(self, request: Request, id: str, item_id: str) -> Response:
        conversation = conversation_of(request, id)
        with writing():
            stored_items.delete(conversation, item_id)
            audit.record(request, "message_deleted", conversation)
        return Response(_conversation_json(conversation))


def _new_messages(
    request: Request, public_id: str, end_user: str, items: list[Json]
) -> AbstractContextManager[list[new_messages.NewMessage]]:
    if len(items) > limits.MESSAGES_AT_ONCE:
        raise Refusal(
            "too_many_messages", _("Send up to %(count)d messages.") % {"count": limits.MESSAGES_AT_ONCE}, 413
        )
    principal = principal_of(request)
    said = read_items(items, "items", partial(stored_items.find_anywhere, principal, end_user))
    return exchange.to_store(
        principal, public_id, end_user, [each for each in said if each.reasoning or not each.is_empty]
    )


def _append(
    request: Request, public_id: str, end_user: str, new: list[new_messages.NewMessage], settings: Json | None = None
) -> tuple[Conversation, list[Message]]:
    backlog = sum(each.role == Role.USER for each in new) > LIVE_QUESTIONS
    return MessageList(principal_of(request), public_id, new, end_user, backlog, settings).store()


def _conversation_json(conversation: Conversation) -> Json:
    created = int(conversation.created_at.timestamp())
    return {
        "id": conversation.public_id,
        "object": "conversation",
        "created_at": created,
        "metadata": conversation.metadata,
    }
