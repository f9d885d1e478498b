"""A user's connected apps."""

from django.db.models import QuerySet
from rest_framework import mixins, serializers, viewsets

from accounts.authentication import principal_of
from accounts.permissions import SignedIn
from gateway.models import Grant
from gateway.oauth import grants


class ConnectedAppSerializer(serializers.ModelSerializer[Grant]):
    name = serializers.CharField(source="key.name", help_text="What the app calls itself.")
    site = serializers.SerializerMethodField(help_text="Its host; empty for a program on the user's machine.")
    read_only = serializers.BooleanField(source="key.read_only")  # type: ignore[assignment]
    project = serializers.IntegerField(source="key.project_id", allow_null=True, help_text="It sees only this one.")
    project_name = serializers.CharField(source="key.project.name", allow_null=True)
    created_at = serializers.DateTimeField(source="key.created_at")
    last_used_at = serializers.DateTimeField(source="key.last_used_at", allow_null=True)

    class Meta:
        model = Grant
        fields = ["id", "name", "site", "read_only", "project", "project_name", "created_at", "last_used_at"]

    def get_site(self, grant: Grant) -> str:
        return grants.site_of(grant.redirect_uri)


class Grants(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet[Grant]):
    """Apps that reach /mcp through OAuth. Deleting one revokes it at once."""

    queryset = Grant.objects.none()
    serializer_class = ConnectedAppSerializer
    permission_classes = (SignedIn,)

    def get_queryset(self) -> QuerySet[Grant]:
        return Grant.objects.select_related("key__project").filter(key__user=principal_of(self.request).user)

    def perform_destroy(self, grant: Grant) -> None:
        grants.end(self.request, grant)
