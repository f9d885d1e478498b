"""Collections over REST."""

from typing import Any

from django.contrib.auth.models import Group
from django.db.models import Count, QuerySet
from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import mixins, serializers, viewsets
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.authentication import principal_of
from accounts.permissions import Authenticated
from knowledge.models import Collection, groups_open_to
from knowledge.search import search
from knowledge.source import passage_json
from runtime.database import writing
from runtime.errors import Refusal
from runtime.rest import PAGE_LIMIT, validated


class WholeAccount(Authenticated):
    message = _("An API key that is bound to an end user cannot use collections directly.")

    def has_permission(self, request: Request, view: Any) -> bool:
        return super().has_permission(request, view) and not principal_of(request).only_end_user


def require_ownership_to_write(request: Request, collection: Collection) -> None:
    if request.method not in SAFE_METHODS and collection.owner_id != request.user.pk:
        raise Refusal("not_owner", str(_("Only the owner of a collection can change it.")), 403)


class GroupChoice(serializers.PrimaryKeyRelatedField[Group]):
    def get_queryset(self) -> QuerySet[Group]:
        return groups_open_to(self.context["request"].user)


class CollectionSerializer(serializers.ModelSerializer[Collection]):
    owner = serializers.CharField(source="owner.username", read_only=True)
    groups = GroupChoice(many=True, required=False, pk_field=serializers.IntegerField())
    can_edit = serializers.SerializerMethodField()
    document_count = serializers.IntegerField(read_only=True, default=0)

    class Meta:
        model = Collection
        fields = ["id", "name", "description", "owner", "groups", "can_edit", "document_count", "created_at"]

    def get_can_edit(self, collection: Collection) -> bool:
        return collection.owner_id == self.context["request"].user.pk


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


class Collections(viewsets.ModelViewSet[Collection]):
    """The account's collections of documents, and those shared with its groups."""

    queryset = Collection.objects.none()
    serializer_class = CollectionSerializer
    permission_classes = (WholeAccount,)

    def get_queryset(self) -> QuerySet[Collection]:
        readable = Collection.objects.readable_by(principal_of(self.request).user.pk)
        if self.action == "search":
            return readable
        return readable.select_related("owner").prefetch_related("groups").annotate(document_count=Count("documents"))

    def check_object_permissions(self, request: Request, collection: Collection) -> None:
        require_ownership_to_write(request, collection)

    def perform_create(self, serializer: serializers.BaseSerializer[Collection]) -> None:
        with writing():
            serializer.save(owner=self.request.user)

    def perform_update(self, serializer: serializers.BaseSerializer[Collection]) -> None:
        with writing():
            serializer.save()

    def perform_destroy(self, collection: Collection) -> None:
        with writing():
            collection.delete()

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
        return groups_open_to(principal_of(self.request).user)
