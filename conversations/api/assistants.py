"""Assistants: a model with its own instructions, parameters, memory strategy and documents."""

from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework import serializers
from rest_framework.permissions import SAFE_METHODS

from accounts import sharing
from accounts.api.sharing import SharedSerializer, SharedThings
from accounts.authentication import principal_of
from accounts.models.grants import EVERYONE
from accounts.permissions import Owner
from conversations import access
from conversations.actions.conversations import named_model
from conversations.api import inputs
from conversations.context import sources
from conversations.models import Assistant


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


class AssistantSerializer(SharedSerializer):
    parameters = ParametersSerializer(required=False)
    collections = inputs.collections()
    tools = inputs.tools()
    shared = serializers.BooleanField(required=False, help_text="With everyone.")
    editable = serializers.SerializerMethodField("get_can_edit")

    class Meta:
        model = Assistant
        fields = [
            *SharedSerializer.FIELDS,
            *("instructions", "model", "parameters", "strategy", "window_turns", "collections"),
            *("reasoning_effort", "tools", "rewrite_queries", "shared", "editable"),
        ]
        extra_kwargs = {"reasoning_effort": {"allow_blank": False}}

    def validate_model(self, name: str) -> str:
        named_model(name)
        return name

    def validate_collections(self, ids: list[int]) -> list[int]:
        """Else an editor could have others' chats draw on documents that the editor cannot read."""
        added = set(ids).difference(self.instance.collections if self.instance else ())
        if added - sources.file_source().readable_collections(self.context["request"].user, added):
            raise serializers.ValidationError(_("Choose collections that you can read."))
        return ids


class Assistants(SharedThings):
    """One's own assistants, and those that others share."""

    queryset = Assistant.objects.none()
    serializer_class = AssistantSerializer

    def get_permissions(self) -> Any:
        return super().get_permissions() if self.request.method in SAFE_METHODS else [Owner()]

    def get_queryset(self) -> QuerySet[Assistant]:
        if self.request.method in SAFE_METHODS:
            return access.assistants_for(principal_of(self.request))
        return Assistant.objects.editable_by(self.user.pk)

    def share(self, thing: Assistant, **fields: Any) -> None:
        if "shared" in fields:
            sharing.share_for_use(thing, self.user, [EVERYONE] * fields["shared"], removed=[EVERYONE])
