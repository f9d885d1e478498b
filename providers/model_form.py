"""A model's form in the admin, which takes only a name that the provider has."""

from contextvars import ContextVar
from copy import copy
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from providers import connections
from providers.models import ChatModel
from providers.types import Endpoint, Listing, ProviderError

NAMING_FIELDS = ("provider", "name", "remote_name", "wire_format")

_answers: ContextVar[dict[tuple[Endpoint, str], Listing | ProviderError]] = ContextVar("answers")


class _Unasked(Exception):
    def __init__(self, row: ChatModel) -> None:
        self.row = row


class ChatModelForm(forms.ModelForm):
    def clean(self) -> None:
        super().clean()
        row = copy(self.instance)
        for name in self.cleaned_data.keys() & NAMING_FIELDS:
            setattr(row, name, self.cleaned_data[name])
        if self.errors or not row.provider.base_url or (row.pk and _question(row) == _question(self.instance)):
            return
        if (answer := _answers.get().get(_question(row))) is None:
            raise _Unasked(row)
        if isinstance(answer, ProviderError) and answer.code in ("not_found", "bad_request"):
            problem = _("The provider has no model of this name that answers. (%(detail)s)")
            self.add_error(
                "remote_name" if self.cleaned_data.get("remote_name") else "name",
                problem % {"detail": answer.detail[:300]},
            )
        self.found = answer

    def save(self, commit: bool = True) -> ChatModel:
        if self.instance.pk is None and isinstance(found := getattr(self, "found", None), Listing):
            connections.fill(self.instance, found, but=self.changed_data)
            self.instance.provider.save(update_fields=["server"])
        return super().save(commit)


class AskingAdmin(admin.ModelAdmin):
    """Django validates a form inside a transaction, which on SQLite would hold up every writer while a provider
    answers. So the form's question ends the transaction, and the view runs again with the answer.
    """

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        answers: dict[tuple[Endpoint, str], Listing | ProviderError] = {}
        _answers.set(answers)
        while True:
            try:
                return super().changeform_view(request, *args, **kwargs)
            except _Unasked as unasked:
                answers[_question(unasked.row)] = _ask(request, unasked.row)


def _ask(request: HttpRequest, row: ChatModel) -> Listing | ProviderError:
    try:
        return connections.find(row, request.user)
    except ProviderError as error:
        if error.code not in ("not_found", "bad_request"):  # A provider that is away is no reason to lose the form.
            said = _("%(model)s could not be checked: %(reason)s")
            messages.warning(request, said % {"model": row, "reason": error.in_full()})
        return error


def _question(row: ChatModel) -> tuple[Endpoint, str]:
    return row.provider.endpoint, row.remote_name or row.name
