"""What the routes of assistants, collections and saved prompts have in common: who may do what, and the grants."""

from functools import cached_property
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.urls import URLPattern, path
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import audit, sharing
from accounts.authentication import principal_of
from accounts.models import User
from accounts.models.grants import EVERYONE, Grant, Shareable
from accounts.permissions import Owner
from runtime.database import writing
from runtime.errors import Refusal
from runtime.rest import validated

MOST_GRANTS = 200


class GrantSerializer(serializers.Serializer[Any]):
    kind = serializers.ChoiceField(["user", "group", "everyone"])
    name = serializers.CharField(max_length=150, default="", allow_blank=True, help_text="The user's or the group's.")
    can_edit = serializers.BooleanField(default=False)


class GrantsSerializer(serializers.Serializer[Any]):
    grants = GrantSerializer(many=True, max_length=MOST_GRANTS)  # type: ignore[call-arg]


class SharingSerializer(GrantsSerializer):
    groups = serializers.ListField(child=serializers.CharField(), help_text="Those that it can be shared with.")
    people = serializers.ListField(child=serializers.CharField(), help_text="Some members of the caller's groups.")


class SharedSerializer(serializers.ModelSerializer[Any]):
    owner = serializers.CharField(source="owner.username", read_only=True)
    is_owner = serializers.SerializerMethodField()
    can_edit = serializers.SerializerMethodField()
    is_private = serializers.SerializerMethodField()

    FIELDS = ("id", "name", "owner", "is_owner", "can_edit", "is_private")

    def get_is_owner(self, thing: Shareable) -> bool:
        return thing.owner_id == self.context["request"].user.pk

    def get_can_edit(self, thing: Shareable) -> bool:
        return self.get_is_owner(thing) or thing.pk in self._editable

    def get_is_private(self, thing: Shareable) -> bool:
        return not thing.grants.all()

    @cached_property
    def _editable(self) -> set[int]:
        model: Any = self.Meta.model
        return set(model.objects.editable_by(self.context["request"].user.pk).values_list("pk", flat=True))


def require_editor_to_write(request: Request, thing: Shareable) -> None:
    editable = type(thing).objects.editable_by(principal_of(request).user.pk)
    if request.method not in SAFE_METHODS and not editable.filter(pk=thing.pk).exists():
        raise Refusal("not_owner", _("This is shared with you to use, not to change."), 403)


class SharedThings(viewsets.ModelViewSet[Any]):
    """Anyone who was given the right can edit. Only the owner can share or delete."""

    @classmethod
    def routes(cls, prefix: str) -> list[URLPattern]:
        return [
            path(prefix, cls.as_view({"get": "list", "post": "create"})),
            path(
                f"{prefix}<int:pk>/", cls.as_view({"get": "retrieve", "patch": "partial_update", "delete": "destroy"})
            ),
            path(f"{prefix}<int:pk>/grants/", cls.as_view({"get": "grants", "put": "set_grants"})),
        ]

    @property
    def user(self) -> User:
        return principal_of(self.request).user

    def get_permissions(self) -> Any:
        return [Owner()] if self.action in ("grants", "set_grants") else super().get_permissions()

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.select_related("owner").prefetch_related("grants")

    def check_object_permissions(self, request: Request, thing: Shareable) -> None:
        if self.action in ("destroy", "grants", "set_grants"):
            sharing.require_owner(thing, self.user)
        require_editor_to_write(request, thing)

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = serializer.Meta.model(owner=self.user)
        self.perform_update(serializer)

    def perform_update(self, serializer: Any) -> None:
        thing, changes = serializer.instance, dict(serializer.validated_data)
        columns = [field.name for field in thing._meta.concrete_fields if field.name in changes]
        for name in columns:
            setattr(thing, name, changes.pop(name))
        with writing():
            thing.save(update_fields=columns if thing.pk else None)
            self.share(thing, **changes)

    def share(self, thing: Any, **fields: Any) -> None:
        """Gets the fields that are a short way to set grants."""

    def perform_destroy(self, thing: Shareable) -> None:
        with writing():
            thing.delete()

    @extend_schema(responses=SharingSerializer)
    def grants(self, request: Request, pk: int) -> Response:
        """Who it is shared with."""
        grants = self.get_object().grants.select_related("user", "group").order_by("pk")
        colleagues = User.objects.filter(groups__user=self.user, is_active=True).exclude(pk=self.user.pk)
        return Response(
            {
                "grants": list(map(grant_json, grants)),
                "groups": sorted(sharing.groups_open_to(self.user).values_list("name", flat=True)),
                "people": list(colleagues.order_by("username").values_list("username", flat=True).distinct()[:500]),
            }
        )

    @extend_schema(request=GrantsSerializer, responses=SharingSerializer)
    def set_grants(self, request: Request, pk: int) -> Response:
        """Replaces the list."""
        thing, given = self.get_object(), validated(GrantsSerializer, request.data)["grants"]
        with writing():
            sharing.set_grants(thing, self.user, {_audience(each): each["can_edit"] for each in given})
            audit.record(request, "sharing_changed", thing)
        return self.grants(request, pk)


def grant_json(grant: Grant) -> dict[str, Any]:
    kind = "user" if grant.user_id else "group" if grant.group_id else "everyone"
    return {"kind": kind, "name": str(grant.user or grant.group or ""), "can_edit": grant.can_edit}


def _audience(given: dict[str, Any]) -> sharing.Audience:
    if given["kind"] == "everyone":
        return EVERYONE
    if given["kind"] == "user" and (user := User.objects.named(given["name"])):
        return user.pk, None
    if given["kind"] == "group" and (group := Group.objects.filter(name=given["name"]).first()):
        return None, group.pk
    raise Refusal("unknown_member", _("Nobody on this site is called “%(name)s”.") % given).about("name")
