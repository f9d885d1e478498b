"""Deleting all of an end user."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts import audit
from accounts.authentication import principal_of
from conversations import access
from conversations.actions import deletion
from conversations.api import outputs
from conversations.models import ScopeKind
from runtime.errors import not_found
from runtime.rest import PAGING, Pages


class EndUsers(APIView):
    @extend_schema(parameters=PAGING, responses=outputs.ObjectList)
    def get(self, request: Request) -> Response:
        """Each `end_user` for whom something has been stored."""
        principal, pages = principal_of(request), Pages()
        scopes = principal.user.scopes.filter(kind=ScopeKind.END_USER)
        if principal.only_end_user:
            scopes = scopes.filter(end_user=principal.only_end_user)
        page = pages.paginate_queryset(scopes, request) or []
        return pages.get_paginated_response([{"end_user": scope.end_user} for scope in page])


class OneEndUser(APIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, end_user: str) -> Response:
        """Deletes the end user's conversations and memory for good."""
        if (scope := access.find_scope(principal_of(request), end_user)) is None:
            raise not_found()
        deletion.delete_scope(scope)
        audit.record(request, "end_user_deleted", scope)
        return Response(status=204)
