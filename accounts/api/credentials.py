"""A user's API keys and signed-in devices."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import audit, tokens
from accounts.authentication import principal_of
from accounts.models import ApiKey, Login, User
from accounts.models.user import announce_credentials_changed
from accounts.permissions import SignedIn
from runtime.database import writing
from runtime.rest import MomentField


def projects_to_bind(user: User) -> QuerySet[Any]:
    projects: Any = ApiKey._meta.get_field("project").related_model
    return projects.objects.filter(scope__account=user, scope__kind="own").order_by("name")


class ProjectChoice(serializers.PrimaryKeyRelatedField[Any]):
    default_error_messages = {"does_not_exist": gettext_lazy("Choose one of your projects.")}

    def get_queryset(self) -> QuerySet[Any]:
        return projects_to_bind(self.context["request"].user)


class KeySerializer(serializers.ModelSerializer[ApiKey]):
    project = ProjectChoice(
        required=False, allow_null=True, pk_field=serializers.IntegerField(), help_text="The key sees only this one."
    )
    project_name = serializers.CharField(source="project.name", read_only=True, allow_null=True)
    end_user = serializers.CharField(max_length=128, required=False, allow_blank=True, trim_whitespace=False)
    expires_at = MomentField(required=False, allow_null=True)
    assistants = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**31 - 1),
        max_length=1000,
        required=False,
        help_text="With `end_user`: the only assistants that the key reaches.",
    )

    class Meta:
        model = ApiKey
        fields = [
            *("id", "name", "prefix", "personal", "read_only", "remember", "end_user", "daily_tokens"),
            *("project", "project_name", "assistants", "enabled", "expires_at", "created_at", "last_used_at"),
        ]

    def validate_expires_at(self, moment: datetime | None) -> datetime | None:
        if moment and moment <= timezone.now():
            raise serializers.ValidationError(_("Give a time in the future."))
        return moment

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("project"):
            given["personal"] = True
        if given.get("personal") and given.get("end_user"):
            raise serializers.ValidationError(_("A key is either personal or bound to an end user, not both."))
        if given.get("assistants") and not (self.instance.end_user if self.instance else given.get("end_user")):
            raise serializers.ValidationError(_("Only a key that is bound to an end user has a list of assistants."))
        return given


class NewKeySerializer(KeySerializer):
    key = serializers.CharField(read_only=True, help_text="Shown this once.")

    class Meta(KeySerializer.Meta):
        fields = [*KeySerializer.Meta.fields, "key"]


class KeyChangeSerializer(KeySerializer):
    project = project_name = end_user = expires_at = None  # type: ignore[assignment]

    class Meta(KeySerializer.Meta):
        fields = ["name", "assistants", "enabled"]


class Keys(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet[ApiKey]):
    """API keys. Deleting one revokes it at once."""

    queryset = ApiKey.objects.none()
    serializer_class = KeySerializer
    permission_classes = (SignedIn,)

    def get_queryset(self) -> QuerySet[ApiKey]:
        return principal_of(self.request).user.api_keys.exclude(prefix=ApiKey.GRANT_PREFIX)

    @extend_schema(responses={201: NewKeySerializer})
    def create(self, request: Request) -> Response:
        serializer = KeySerializer(data=request.data, context={"request": request})
        serializer.is_valid(raise_exception=True)
        secret = tokens.new_api_key()
        with writing():
            key = serializer.save(user=request.user, digest=tokens.digest(secret), prefix=secret[:9])
            audit.record(request, "key_created", key)
        return Response({**serializer.data, "key": secret}, 201)

    @extend_schema(request=KeyChangeSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        changes = KeyChangeSerializer(key := self.get_object(), data=request.data, partial=True)
        changes.is_valid(raise_exception=True)
        with writing():
            self.get_queryset().filter(pk=pk).update(**changes.validated_data)
            audit.record(request, "key_changed", key)
            announce_credentials_changed(key.user_id)
        return Response(KeySerializer(self.get_object()).data)

    def perform_destroy(self, key: ApiKey) -> None:
        with writing():
            audit.record(self.request, "key_revoked", key)
            key.delete()


class DeviceSerializer(serializers.ModelSerializer[Login]):
    current = serializers.SerializerMethodField()

    class Meta:
        model = Login
        fields = ["id", "user_agent", "address", "created_at", "refreshed_at", "current"]

    def get_current(self, login: Login) -> bool:
        return login == principal_of(self.context["request"]).login


class Devices(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet[Login]):
    """Signed-in browsers. Deleting one signs it out."""

    queryset = Login.objects.none()
    serializer_class = DeviceSerializer
    permission_classes = (SignedIn,)

    def get_queryset(self) -> QuerySet[Login]:
        return principal_of(self.request).user.logins.filter(expires_at__gt=timezone.now())

    def perform_destroy(self, login: Login) -> None:
        with writing():
            audit.record(self.request, "sign_out", login)
            login.delete()
