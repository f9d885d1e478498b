from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from rest_framework.exceptions import ValidationError

from accounts.admin.grants import GrantInline, shared_with
from conversations.api.assistants import ParametersSerializer
from conversations.api.inputs import SettingsInput
from conversations.models import Assistant, AssistantGrant
from runtime.rest import refusal_for, validated


class AssistantForm(forms.ModelForm):
    def clean_parameters(self) -> Any:
        return self._checked(ParametersSerializer, self.cleaned_data["parameters"] or {})

    def clean_tools(self) -> Any:
        return self._checked(SettingsInput, {"tools": self.cleaned_data["tools"]})["tools"]

    def _checked(self, serializer: Any, value: Any) -> Any:
        try:
            return validated(serializer, value)
        except ValidationError as error:
            raise forms.ValidationError(refusal_for(error).message) from None


class Grants(GrantInline):
    model = AssistantGrant


@admin.register(Assistant)
class AssistantAdmin(admin.ModelAdmin):
    """One's own assistants, and those shared with everyone. The others are as private as their users' chats."""

    form = AssistantForm
    list_display = ["name", "owner", "model", "strategy", shared_with]
    inlines = [Grants]
    search_fields = ["name"]
    fields = [
        *("name", "instructions", "model", "reasoning_effort", "parameters", "tools"),
        *("strategy", "window_turns", "rewrite_queries"),
    ]

    def get_queryset(self, request: Any) -> Any:
        public = AssistantGrant.objects.filter(user=None, group=None).values("target")
        listed = Assistant.objects.filter(Q(pk__in=public) | Q(owner=request.user))
        return listed.select_related("owner").prefetch_related("grants__user", "grants__group")

    def save_model(self, request: Any, obj: Assistant, form: Any, change: bool) -> None:
        if not change:
            obj.owner = request.user
        obj.save()
