"""Projects, and moving many conversations at once."""

from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts import audit
from accounts.authentication import principal_of
from accounts.permissions import Authenticated
from conversations import access
from conversations.actions import projects
from conversations.api import inputs
from conversations.api.base import end_user_of
from conversations.models import Project
from runtime.errors import Refusal
from runtime.rest import PAGING, Pages, validated

MOST_MOVED = 1000


class ProjectSerializer(serializers.ModelSerializer[Project]):
    assistant = inputs.number(required=False, allow_null=True, help_text="For new chats, as `model` is.")
    collections = inputs.collections()
    created_at = serializers.DateTimeField(read_only=True)

    class Meta:
        model = Project
        fields = ["id", "name", "instructions", "isolated", "model", "assistant", "collections", "created_at"]


class ProjectChange(ProjectSerializer):
    name = serializers.CharField(max_length=100, required=False)


class DeletionQuery(inputs.EndUserInput):
    chats = serializers.ChoiceField(["keep", "delete"], default="keep", help_text="Kept ones join the general memory.")


class MoveInput(inputs.EndUserInput):
    conversations = serializers.ListField(child=inputs.conversation_id(), max_length=MOST_MOVED)
    project = inputs.number(allow_null=True)


class ManagesProjects(Authenticated):
    def has_permission(self, request: Request, view: Any) -> bool:
        if (is_allowed := super().has_permission(request, view)) and request.method not in ("GET", "HEAD"):
            access.require_whole_scope(principal_of(request))
        return is_allowed


def project_json(project: Project) -> dict[str, Any]:
    return {name: project.serializable_value(name) for name in ProjectSerializer.Meta.fields}


def project_of(request: Request, pk: int) -> Project:
    return access.get_project(principal_of(request), pk, end_user_of(request))


@extend_schema(parameters=[inputs.EndUserInput])
class Projects(APIView):
    permission_classes = (ManagesProjects,)

    @extend_schema(
        operation_id="projects_list",
        parameters=PAGING,
        responses=inline_serializer("ProjectList", {"results": ProjectSerializer(many=True)}),
    )
    def get(self, request: Request) -> Response:
        pages, listed = Pages(), access.projects_in(principal_of(request), end_user_of(request))
        return pages.get_paginated_response(list(map(project_json, pages.paginate_queryset(listed, request) or [])))

    @extend_schema(request=ProjectSerializer, responses={201: ProjectSerializer})
    def post(self, request: Request) -> Response:
        values = _checked(request, ProjectSerializer)
        scope = access.ensure_scope(principal_of(request), end_user_of(request))
        return Response(project_json(projects.create_project(scope, values)), 201)


@extend_schema(parameters=[inputs.EndUserInput])
class OneProject(APIView):
    permission_classes = (ManagesProjects,)

    @extend_schema(responses=ProjectSerializer)
    def get(self, request: Request, pk: int) -> Response:
        return Response(project_json(project_of(request, pk)))

    @extend_schema(request=ProjectChange, responses=ProjectSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        return Response(
            project_json(projects.update_project(project_of(request, pk), _checked(request, ProjectChange)))
        )

    @extend_schema(parameters=[DeletionQuery], responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Its files go, and so do the keys that are bound to it."""
        project, chats = project_of(request, pk), validated(DeletionQuery, request.query_params.dict())["chats"]
        projects.delete_project(project, keeps_chats=chats == "keep")
        audit.record(request, "project_deleted", project)
        return Response(status=204)


class Move(APIView):
    permission_classes = (ManagesProjects,)

    @extend_schema(request=MoveInput, responses=inline_serializer("Moved", {"moved": serializers.IntegerField()}))
    def post(self, request: Request) -> Response:
        """Moves conversations into a project, or with null out of theirs. Their memory goes with them."""
        given = validated(MoveInput, request.data)
        if (scope := access.find_scope(principal_of(request), end_user_of(request))) is None:
            raise Refusal("not_found", _("There are no conversations to move."), 404)
        return Response({"moved": projects.move_conversations(scope, given["conversations"], given["project"])})


def _checked(request: Request, serializer: type[ProjectSerializer]) -> dict[str, Any]:
    access.check_settings(principal_of(request), values := validated(serializer, request.data))
    return values
