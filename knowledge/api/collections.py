"""Collections over REST."""

from typing import Any

from django.contrib.auth.models import Group
from django.db.models import Count, QuerySet
from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import sharing
from accounts.api.sharing import MOST_GRANTS, SharedSerializer, SharedThings
from accounts.authentication import principal_of
from accounts.permissions import Authenticated
from knowledge.cleanup import delete_collection
from knowledge.models import Collection
from knowledge.search import search
from knowledge.source import passage_json
from runtime.rest import PAGE_LIMIT, validated


class WholeAccount(Authenticated):
    message = _("An API key that is bound to an end user cannot use collections directly.")

    def has_permission(self, request: Request, view: Any) -> bool:
        return super().has_permission(request, view) and not principal_of(request).only_end_user


class GroupIds(serializers.ListField):
    child = serializers.IntegerField()

    def get_attribute(self, collection: Collection) -> list[int]:
        return [grant.group_id for grant in collection.grants.all() if grant.group_id]


class CollectionSerializer(SharedSerializer):
    groups = GroupIds(required=False, max_length=MOST_GRANTS, help_text="The groups among its grants.")
    document_count = serializers.IntegerField(read_only=True, default=0)

    class Meta:
        model = Collection
        fields = [*SharedSerializer.FIELDS, "description", "groups", "document_count", "created_at"]


class SearchQuery(serializers.Serializer[Any]):
    q = serializers.CharField(max_length=2000)
    previous = serializers.CharField(
        max_length=2000, default="", allow_blank=True, help_text="The previous question, if this may follow it up."
    )
    limit = serializers.IntegerField(min_value=1, max_value=PAGE_LIMIT, default=5)


class PassageSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    collection = serializers.IntegerField()
    document = serializers.IntegerField()
    title = serializers.CharField()
    heading = serializers.CharField()
    page = serializers.IntegerField(allow_null=True)
    location = serializers.CharField(help_text="The file in a zip, and the page, slide, rows or lines, in words.")
    text = serializers.CharField()


class Collections(SharedThings):
    """The account's collections of documents, and those that others share with it."""

    queryset = Collection.objects.none()
    serializer_class = CollectionSerializer
    permission_classes = (WholeAccount,)

    def get_queryset(self) -> QuerySet[Collection]:
        readable = Collection.objects.readable_by(self.user.pk)
        return readable if self.action == "search" else readable.annotate(document_count=Count("documents"))

    def perform_destroy(self, thing: Any) -> None:
        delete_collection(thing)

    def share(self, thing: Collection, **fields: Any) -> None:
        if "groups" in fields:
            before = [audience for audience in sharing.grants_of(thing) if audience[1]]
            sharing.share_for_use(thing, self.user, [(None, pk) for pk in fields["groups"]], removed=before)

    @extend_schema(
        parameters=[SearchQuery], responses=inline_serializer("Passages", {"results": PassageSerializer(many=True)})
    )
    def search(self, request: Request, pk: int) -> Response:
        """The passages that a turn would be given, best first. None if none is relevant."""
        asked = validated(SearchQuery, request.query_params)
        found = search([self.get_object().pk], asked["q"], asked["previous"], asked["limit"])
        return Response({"results": [passage_json(passage) for passage in found], "next": None})


class GroupSerializer(serializers.ModelSerializer[Group]):
    class Meta:
        model = Group
        fields = ["id", "name"]


class Groups(mixins.ListModelMixin, viewsets.GenericViewSet[Group]):
    """The groups that the caller can share a collection with."""

    queryset = Group.objects.none()
    serializer_class = GroupSerializer
    permission_classes = (WholeAccount,)

    def get_queryset(self) -> QuerySet[Group]:
        return sharing.groups_open_to(principal_of(self.request).user)
