"""Reading, storing, changing and deleting messages."""

from django.utils.translation import gettext as _
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import remove_query_param, replace_query_param
from rest_framework.views import APIView

from accounts import audit
from accounts.authentication import principal_of
from conversations import access, formats, limits, queries
from conversations.actions import branches, deletion, edits, withheld_spans
from conversations.actions.message_lists import MessageList
from conversations.api import inputs, outputs
from conversations.api.base import checked_id, conversation_of, end_user_of
from conversations.context import sources, window
from conversations.models import STORED, Conversation, Message
from conversations.payloads import Json, message_json, messages_json
from runtime.database import writing
from runtime.errors import Refusal
from runtime.rest import PAGE_LIMIT, validated


def _either(name: str, *choices: object) -> PolymorphicProxySerializer:
    return PolymorphicProxySerializer(name, list(choices), resource_type_field_name=None, many=False)  # type: ignore[arg-type]


def page_json(conversation: Conversation, query: Json, url: str) -> Json:
    """`next` goes on the way that the query went: to newer messages after `after`, else to older ones."""
    position = {name: query.get(name) for name in ("before", "after", "around")}
    page = queries.read_page(conversation, min(query["limit"], PAGE_LIMIT), **position)
    following = None
    if page.messages and "after" in query and "around" not in query:
        if page.has_newer and ("before" not in query or len(page.messages) == min(query["limit"], PAGE_LIMIT)):
            following = replace_query_param(url, "after", page.messages[-1].seq_id)
    elif page.messages and page.has_older:
        url = remove_query_param(remove_query_param(url, "around"), "after")
        following = replace_query_param(url, "before", page.messages[0].seq_id)
    shape = query.get("as")
    body = (
        formats.convert(window.less_held(conversation, map(window.Entry.of, page.messages)), shape)
        if shape
        else {"results": messages_json(conversation, page.messages)}
    )
    return {**body, "next": following, "has_older": page.has_older, "has_newer": page.has_newer}


class Messages(APIView):
    @extend_schema(
        operation_id="conversations_messages_list",
        parameters=[inputs.PageQuery],
        responses=outputs.MessagePage,
    )
    def get(self, request: Request, id: str) -> Response:
        """The current branch, ascending: the newest page unless a position is given."""
        query = validated(inputs.PageQuery, request.query_params)
        return Response(page_json(conversation_of(request, id), query, request.build_absolute_uri()))

    @extend_schema(
        parameters=[inputs.EndUserInput],
        request=_either("MessagesToStore", inputs.MessageInput, inputs.MessageInput(many=True)),
        responses={201: _either("StoredMessages", outputs.MessageOutput, outputs.MessageOutput(many=True))},
    )
    def post(self, request: Request, id: str) -> Response:
        """Stores one message, or a list of up to 1,000, all or nothing, without a reply."""
        is_list = isinstance(request.data, list)
        if is_list and not 0 < len(request.data) <= limits.MESSAGES_AT_ONCE:
            raise Refusal("too_many_messages", _("Send 1 to 1,000 messages at a time."), 413 if request.data else 400)
        given = validated(inputs.MessageInput, request.data, many=is_list)
        new = [inputs.new_message(each) for each in (given if is_list else [given])]
        conversation, stored = MessageList(
            principal_of(request), checked_id(id), new, end_user_of(request), backlog=is_list
        ).store()
        shown = messages_json(conversation, stored)
        return Response(shown if is_list else shown[0], 201)


@extend_schema(parameters=[inputs.EndUserInput])
class MessageView(APIView):
    def find(self, public_id: str, seq_id: int) -> tuple[Conversation, Message]:
        conversation = conversation_of(self.request, public_id)
        return conversation, conversation.messages.get(STORED, seq_id=seq_id)


class OneMessage(MessageView):
    @extend_schema(responses=outputs.MessageOutput)
    def get(self, request: Request, id: str, seq_id: int) -> Response:
        return Response(message_json(*self.find(id, seq_id)))

    @extend_schema(request=inputs.MessageChangeInput, responses=outputs.MessageOutput)
    def patch(self, request: Request, id: str, seq_id: int) -> Response:
        """Changes it in place. All that was made from its old text goes."""
        conversation, changes = conversation_of(request, id), validated(inputs.MessageChangeInput, request.data)
        return Response(message_json(*edits.edit_message(conversation, seq_id, changes)))

    @extend_schema(parameters=[inputs.DeletionQuery], responses={204: None})
    def delete(self, request: Request, id: str, seq_id: int) -> Response:
        """Deletes it for good, with all that was remembered from it."""
        conversation, message = self.find(id, seq_id)
        if validated(inputs.DeletionQuery, request.query_params.dict())["branch"]:
            # From the end, and each in a transaction of its own, so that others' writes get their turn.
            for later in sorted(branches.descendants(conversation, seq_id), reverse=True):
                deletion.delete_message(conversation, later)
        with writing():
            deletion.delete_message(conversation, seq_id)
            audit.record(request, "message_deleted", message)
        return Response(status=204)


class Select(MessageView):
    @extend_schema(request=None, responses=outputs.MessageOutput)
    def post(self, request: Request, id: str, seq_id: int) -> Response:
        """Switches to the branch that this message lies on."""
        return Response(message_json(*branches.select_message(conversation_of(request, id), seq_id)))


class Erase(MessageView):
    @extend_schema(request=None, responses=outputs.MessageOutput)
    def post(self, request: Request, id: str, seq_id: int) -> Response:
        """Removes its withheld words for good."""
        return Response(message_json(*withheld_spans.erase(conversation_of(request, id), seq_id)))


class Release(MessageView):
    @extend_schema(request=None, responses=outputs.MessageOutput)
    def post(self, request: Request, id: str, seq_id: int) -> Response:
        """Lets models read its withheld words again."""
        return Response(message_json(*withheld_spans.release(conversation_of(request, id), seq_id)))


class Sources(MessageView):
    @extend_schema(parameters=[inputs.SourcesQuery], responses=outputs.ObjectList)
    def get(self, request: Request, id: str, seq_id: int) -> Response:
        """The memories and passages that a reply was given, with their text, as far as they still exist."""
        access.require_whole_scope(principal_of(request))  # They may be from before the chat was moved.
        conversation, reply = self.find(id, seq_id)
        in_full = not validated(inputs.SourcesQuery, request.query_params.dict())["brief"]
        found = sources.resolve(principal_of(request).user, conversation, reply.sources or [], in_full)
        return Response({"results": found, "next": None})


class Seen(MessageView):
    @extend_schema(responses=outputs.SeenOutput)
    def get(self, request: Request, id: str, seq_id: int) -> Response:
        """The summary and the window that a reply's model saw."""
        return Response(queries.what_the_model_saw(*self.find(id, seq_id)))
