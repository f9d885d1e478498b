"""The groups of tools that a user may switch on, and the user's own keys for MCP servers."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.authentication import principal_of
from accounts.permissions import Owner
from conversations.api.inputs import Input
from conversations.api.outputs import Listing, Output
from conversations.toolbox import ToolError, catalog
from providers.addresses import clean_api_key
from providers.encryption import seal
from runtime.database import writing
from runtime.errors import Refusal
from runtime.rest import validated
from tools.mcp import servers
from tools.models import McpSecret, McpServer, servers_for


class ToolGroupOutput(Output):
    id = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    needs_secret = serializers.BooleanField(help_text="Each user has their own key for this MCP server.")
    has_secret = serializers.BooleanField()


class ToolGroupList(Listing):
    results = ToolGroupOutput(many=True)


class SecretInput(Input):
    secret = serializers.CharField(max_length=4000)


class ToolGroups(APIView):
    @extend_schema(responses=ToolGroupList)
    def get(self, request: Request) -> Response:
        """What a conversation's `tools` can hold."""
        groups = catalog().groups(principal_of(request).user)
        return Response({"results": [each._asdict() for each in groups], "next": None})


class Secret(APIView):
    permission_classes = [Owner]

    @extend_schema(request=SecretInput, responses={204: None})
    def put(self, request: Request, name: str) -> Response:
        """Tries the key on the server, and stores it encrypted."""
        user, secret = principal_of(request).user, clean_api_key(validated(SecretInput, request.data)["secret"])
        server = McpServer.objects.get(name=name, is_per_user=True, pk__in=[row[0] for row in servers_for.all(user.pk)])
        try:
            servers.listed_tools(server, secret)
        except ToolError as error:
            raise Refusal("mcp_failed", str(error)) from None
        with writing():
            server.secrets.update_or_create(user=user, defaults={"sealed_key": seal(secret, server.url)})
        return Response(status=204)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, name: str) -> Response:
        with writing():
            McpSecret.objects.get(server__name=name, user=principal_of(request).user).delete()
        return Response(status=204)
