from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from rest_framework.exceptions import ValidationError

from conversations.api.assistants import ParametersSerializer
from conversations.models import Assistant
from runtime.rest import refusal_for, validated


class AssistantForm(forms.ModelForm):
    def clean_parameters(self) -> Any:
        try:
            return validated(ParametersSerializer, self.cleaned_data["parameters"] or {})
        except ValidationError as error:
            raise forms.ValidationError(refusal_for(error).message) from None


@admin.register(Assistant)
class AssistantAdmin(admin.ModelAdmin):
    """Shared assistants and one's own. Other people's stay private."""

    form = AssistantForm
    list_display = ["name", "owner", "model", "strategy", "shared"]
    list_filter = ["shared"]
    search_fields = ["name"]
    fields = [
        *("name", "instructions", "model", "reasoning_effort", "parameters"),
        *("strategy", "window_turns", "rewrite_queries", "shared"),
    ]

    def get_queryset(self, request: Any) -> Any:
        return Assistant.objects.filter(Q(shared=True) | Q(owner=request.user)).select_related("owner")

    def save_model(self, request: Any, obj: Assistant, form: Any, change: bool) -> None:
        if not change:
            obj.owner = request.user
        obj.save()
