"""Listing, creating, changing and deleting conversations."""

from collections import Counter

from django.db.models import Q
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts import audit
from accounts.authentication import principal_of
from conversations import access
from conversations.actions import conversations, deletion
from conversations.api import inputs, outputs
from conversations.api.base import conversation_of, end_user_of
from conversations.context import window
from conversations.models import GENERAL, Conversation
from conversations.payloads import Json, conversation_json
from runtime.database import writing
from runtime.errors import Refusal
from runtime.rest import PAGING, Pages, validated


class ByActivity(Pages):
    ordering = ("-updated_at", "-pk")


def list_conversations(request: Request, query: Json) -> Json:
    chosen = access.conversations_in(principal_of(request), query.get("end_user") or "")
    chosen = chosen.filter(temporary=False, archived=query["archived"])
    if query.get("pinned") is not None:
        chosen = chosen.filter(pinned=query["pinned"])
    if query.get("project") is not None:
        chosen = chosen.filter(project=query["project"] or None)
    if query.get("tag"):
        chosen = chosen.filter(tags__has_item=query["tag"])
    if query.get("q"):
        chosen = chosen.filter(Q(title__icontains=query["q"]) | Q(metadata__icontains=query["q"]))
    pages, address = ByActivity(), request.query_params.copy()
    if query.get("project") == GENERAL:  # The page asks for this without a query.
        address["project"] = "none"
    results = pages.paginate_queryset(chosen, request) or []
    pages.base_url = request.build_absolute_uri(f"/api/conversations/?{address.urlencode()}")
    return {"results": list(map(conversation_json, results)), "next": pages.get_next_link()}


def detail_json(conversation: Conversation) -> Json:
    context = window.context_of(conversation)
    return {**conversation_json(conversation), "summary": context.summary, "summarized_until": context.summarized_until}


class Conversations(APIView):
    @extend_schema(
        operation_id="conversations_list", parameters=[inputs.ListQuery, *PAGING], responses=outputs.ConversationList
    )
    def get(self, request: Request) -> Response:
        """One scope's conversations, newest activity first."""
        return Response(list_conversations(request, validated(inputs.ListQuery, request.query_params.dict())))

    @extend_schema(request=inputs.NewConversationInput, responses={201: outputs.ConversationDetailOutput})
    def post(self, request: Request) -> Response:
        """Creates an empty conversation. Storing a message or running a turn creates one too."""
        given = validated(inputs.NewConversationInput, request.data)
        settings = {name: value for name, value in given.items() if name not in ("id", "end_user")}
        created = conversations.create_conversation(
            principal_of(request), given.get("id"), end_user_of(request), settings
        )
        return Response(detail_json(created), 201)


@extend_schema(parameters=[inputs.EndUserInput])
class OneConversation(APIView):
    @extend_schema(responses=outputs.ConversationDetailOutput)
    def get(self, request: Request, id: str) -> Response:
        return Response(detail_json(conversation_of(request, id)))

    @extend_schema(request=inputs.SettingsInput, responses=outputs.ConversationDetailOutput)
    def patch(self, request: Request, id: str) -> Response:
        conversation, changes = conversation_of(request, id), validated(inputs.SettingsInput, request.data)
        access.check_settings(principal_of(request), changes)
        return Response(detail_json(conversations.update_conversation(conversation, changes)))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Deletes it for good, with all that was remembered from it."""
        try:
            conversation = conversation_of(request, id)
        except Refusal as refusal:
            if refusal.status == 404:  # To a caller who tries again after a failure, this says that it is done.
                deletion.finish_interrupted(principal_of(request).user)
            raise
        with writing():
            deletion.delete_conversation(conversation)
            audit.record(request, "conversation_deleted", conversation)
        return Response(status=204)


class Tags(APIView):
    @extend_schema(parameters=[inputs.EndUserInput], responses=outputs.ObjectList)
    def get(self, request: Request) -> Response:
        """The scope's tags, each with its `name` and `count`, the most used first."""
        listed = access.conversations_in(principal_of(request), end_user_of(request)).filter(temporary=False)
        counts = Counter(tag for tags in listed.exclude(tags=[]).values_list("tags", flat=True) for tag in tags)
        return Response({"results": [{"name": tag, "count": n} for tag, n in counts.most_common()], "next": None})
