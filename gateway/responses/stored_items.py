"""Reading and deleting the items of stored messages."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from accounts.principal import Principal
from conversations import access
from conversations.actions import deletion, edits, invalidation
from conversations.actions.locks import changing
from conversations.context.images import data_url
from conversations.models import STORED, Conversation, Message, Role
from conversations.payloads import messages_json
from gateway.responses.items import items_of, message_id_in
from providers.messages import without
from providers.types import Json
from runtime.errors import not_found
from runtime.rest import PAGE_LIMIT, validated


class PageQuery(serializers.Serializer[Any]):
    limit = serializers.IntegerField(min_value=1, max_value=PAGE_LIMIT, default=20)
    order = serializers.ChoiceField(["asc", "desc"], default="desc")
    after = serializers.CharField(required=False, help_text="An item's id.")


def shown(conversation: Conversation, messages: Sequence[Message]) -> list[Json]:
    """Images come as data URLs, so that the items can be sent to a model as they are."""
    ids = [pk for message in messages for pk in message.attachment_ids]
    urls = {str(each.pk): data_url(each) for each in conversation.attachments.filter(pk__in=ids)}
    items = []
    for message, as_json in zip(messages, messages_json(conversation, messages), strict=True):
        images = [image.get("url") or urls.get(image["id"], "") for image in message.attachments or ()]
        items += items_of(as_json, list(filter(None, images)))
    return items


def list_json(items: list[Json], has_more: bool = False) -> Json:
    first, last = (items[0]["id"], items[-1]["id"]) if items else (None, None)
    return {"object": "list", "data": items, "first_id": first, "last_id": last, "has_more": has_more}


def page(conversation: Conversation, messages: QuerySet[Message], parameters: Any) -> Json:
    query = validated(PageQuery, parameters)
    limit, ascends, after = query["limit"], query["order"] == "asc", query.get("after")
    messages = messages.exclude(role=Role.ASSISTANT, content="", reasoning="", tool_calls__isnull=True)
    if after:
        seq_id = messages.get(pk=message_id_in(after)).seq_id
        messages = messages.filter(seq_id__gte=seq_id) if ascends else messages.filter(seq_id__lte=seq_id)
    rows = list(messages.order_by("seq_id" if ascends else "-seq_id")[: limit + 2])
    items = shown(conversation, rows) if ascends else shown(conversation, rows[::-1])[::-1]
    if after:
        del items[: items.index(_named(items, after)) + 1]
    return list_json(items[:limit], len(items) > limit)


def find(conversation: Conversation, item_id: str) -> Json:
    return _named(shown(conversation, [conversation.messages.get(STORED, pk=message_id_in(item_id))]), item_id)


def find_anywhere(principal: Principal, end_user: str, item_id: str) -> Json:
    holder = Conversation.objects.get(account=principal.user, messages=message_id_in(item_id))
    return find(access.get_conversation(principal, holder.public_id, end_user), item_id)


def delete(conversation: Conversation, item_id: str) -> None:
    """The message goes with its last item."""
    with changing(conversation) as conversation:
        message = conversation.messages.get(pk=message_id_in(item_id))
        items = shown(conversation, [message])
        item = _named(items, item_id)
        if [each for each in items if "encrypted_content" not in each] == [item]:
            return deletion.delete_message(conversation, message.seq_id)
        if item["type"] == "function_call":
            calls = [call for call in message.tool_calls or () if call.get("id") != item["call_id"]]
            changes: Json = {"tool_calls": calls or None}
        elif "encrypted_content" in item:
            changes = {"tool_calls": [without(call, "extra_content") for call in message.tool_calls or ()]}
        else:
            changes = {"reasoning" if item["type"] == "reasoning" else "content": ""}
        conversation, _message = edits.edit_message(conversation, message.seq_id, changes)
        invalidation.revise(conversation)


def _named(items: list[Json], item_id: str) -> Json:
    for item in items:
        if item["id"] == item_id:
            return item
    raise not_found()
