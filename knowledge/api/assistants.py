"""Sharing an assistant's collections along with it."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts import audit, sharing
from accounts.api.sharing import GrantSerializer, grant_json
from accounts.authentication import principal_of
from accounts.models.grants import EVERYONE, Grant
from accounts.permissions import Owner
from conversations.models import Assistant
from knowledge.models import Collection
from runtime.database import writing
from runtime.rest import validated


class GapSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    owner = serializers.CharField()
    is_owner = serializers.BooleanField()
    lacking = GrantSerializer(many=True, help_text="The assistant's grants that reach someone who cannot read it.")


class ChosenCollection(serializers.Serializer[Any]):
    collection = serializers.IntegerField()


GAPS = inline_serializer("CollectionGaps", {"results": GapSerializer(many=True)})


class CollectionGaps(APIView):
    permission_classes = (Owner,)

    @extend_schema(responses=GAPS)
    def get(self, request: Request, pk: int) -> Response:
        """The assistant's collections that some of those it is shared with cannot read."""
        assistant = principal_of(request).user.assistants.get(pk=pk)
        gaps = [
            {"id": each.pk, "name": each.name, "owner": each.owner.username, "lacking": list(map(grant_json, grants))}
            | {"is_owner": each.owner_id == assistant.owner_id}
            for each in _collections_of(assistant)
            if (grants := _lacking(assistant, each))
        ]
        return Response({"results": gaps, "next": None})

    @extend_schema(request=ChosenCollection, responses=GAPS)
    def post(self, request: Request, pk: int) -> Response:
        """Lets them read one of those collections."""
        user = principal_of(request).user
        assistant = user.assistants.get(pk=pk)
        collection = _collections_of(assistant).get(pk=validated(ChosenCollection, request.data)["collection"])
        with writing():
            sharing.share_for_use(collection, user, [grant.audience for grant in _lacking(assistant, collection)])
            audit.record(request, "sharing_changed", collection)
        return self.get(request, pk)


def _collections_of(assistant: Assistant) -> QuerySet[Collection]:
    readable = Collection.objects.readable_by(assistant.owner_id).filter(pk__in=assistant.collections)
    return readable.select_related("owner").prefetch_related("grants").order_by("name")


def _lacking(assistant: Assistant, collection: Collection) -> list[Grant]:
    """Everyone includes those who are yet to join."""
    return [
        grant
        for grant in assistant.grants.select_related("user", "group").order_by("pk")
        if (
            not collection.shared
            if grant.audience == EVERYONE
            else sharing.lacking(collection, grant.members()).exists()
        )
    ]
