"""Assistants: a model with its own instructions, parameters, memory strategy and documents."""

from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework import exceptions, serializers, viewsets
from rest_framework.permissions import SAFE_METHODS

from accounts.authentication import principal_of
from accounts.permissions import Owner
from conversations import access
from conversations.actions.conversations import named_model
from conversations.api import inputs
from conversations.models import Assistant
from runtime.database import writing


class ParametersSerializer(inputs.Input):
    """Only these, since a free choice of request fields could multiply the owner's bill."""

    temperature = serializers.FloatField(min_value=0, max_value=2, required=False)
    top_p = serializers.FloatField(min_value=0, max_value=1, required=False)
    max_tokens = serializers.IntegerField(min_value=1, max_value=200_000, required=False)
    presence_penalty = serializers.FloatField(min_value=-2, max_value=2, required=False)
    frequency_penalty = serializers.FloatField(min_value=-2, max_value=2, required=False)
    seed = inputs.number(required=False)
    reasoning_effort = serializers.ChoiceField(["none", "minimal", "low", "medium", "high"], required=False)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and (unknown := data.keys() - self.fields.keys()):
            raise serializers.ValidationError({name[:50]: _("An assistant has no such parameter.") for name in unknown})
        return super().to_internal_value(data)


class AssistantSerializer(serializers.ModelSerializer[Assistant]):
    parameters = ParametersSerializer(required=False)
    collections = inputs.collections()
    editable = serializers.SerializerMethodField()

    class Meta:
        model = Assistant
        fields = [
            *("id", "name", "instructions", "model", "parameters", "strategy", "window_turns", "collections"),
            *("reasoning_effort", "rewrite_queries", "shared", "editable"),
        ]
        extra_kwargs = {"reasoning_effort": {"allow_blank": False}}

    def get_editable(self, assistant: Assistant) -> bool:
        return assistant.owner_id == self.context["request"].user.pk

    def validate_model(self, name: str) -> str:
        named_model(name)
        return name

    def validate_shared(self, shared: bool) -> bool:
        if shared and not self.context["request"].user.is_staff:
            raise exceptions.PermissionDenied(_("Only an administrator can share an assistant."))
        return shared


class Assistants(viewsets.ModelViewSet[Assistant]):
    """One's own assistants and those that an administrator shares."""

    queryset = Assistant.objects.none()
    serializer_class = AssistantSerializer

    def get_permissions(self) -> Any:
        return super().get_permissions() if self.request.method in SAFE_METHODS else [Owner()]

    def get_queryset(self) -> QuerySet[Assistant]:
        principal = principal_of(self.request)
        return (
            access.assistants_for(principal) if self.request.method in SAFE_METHODS else principal.user.assistants.all()
        )

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = Assistant(owner=principal_of(self.request).user)
        self.perform_update(serializer)

    def perform_update(self, serializer: Any) -> None:
        for name, value in serializer.validated_data.items():
            setattr(serializer.instance, name, value)
        with writing():
            serializer.instance.save()

    def perform_destroy(self, assistant: Assistant) -> None:
        with writing():
            assistant.delete()
