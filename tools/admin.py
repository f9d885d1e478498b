from importlib import import_module
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.validators import RegexValidator
from django.db.models import ManyToManyField
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from conversations.toolbox import ToolError
from providers.addresses import clean_api_key
from runtime.admin import TestsConnections
from runtime.loops import run_blocking
from tools.mcp import servers
from tools.models import ENGINE_URLS, McpServer, McpTool, SearchEngine

QUERIES_LEAVE = _(
    "The model writes each search query, and may put into it anything that it knows of the user, memories included. "
    "A query is the one free text that leaves this site without the user's approval. It goes only to this engine, and "
    "the user sees it in the chat."
)


# Django's own wants a dot in the name, which one inside a network need not have.
check_address = RegexValidator(
    r"\Ahttps?://[^\s/?#@]+(?:[/?]\S*)?\Z", _("Give an address that begins with http:// or https://.")
)


class KeyedForm(forms.ModelForm):
    api_key = forms.CharField(
        label=_("API key"),
        required=False,
        max_length=4000,
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        help_text=_("Stored encrypted and never shown again. Leave it empty to keep the stored key."),
    )

    def clean_url(self) -> str:
        check_address(self.cleaned_data["url"])
        return self.cleaned_data["url"]

    def clean_api_key(self) -> str:
        return clean_api_key(self.cleaned_data["api_key"])

    def save(self, commit: bool = True) -> Any:
        # A stored key is never sent to a new address.
        if self.cleaned_data["api_key"] or self.instance.key is None:
            self.instance.set_key(self.cleaned_data["api_key"])
        return super().save(commit)


class SearchEngineForm(KeyedForm):
    url = forms.CharField(
        label=_("Address"),
        required=False,
        max_length=500,
        widget=forms.TextInput({"class": "vURLField"}),
        help_text=_("Needed for SearXNG, whose settings must list json in search.formats."),
    )

    def clean_url(self) -> str:
        given, usual = self.cleaned_data["url"].rstrip("/"), ENGINE_URLS.get(self.cleaned_data.get("kind", ""), "")
        self.cleaned_data["url"] = usual if given in ("", *ENGINE_URLS.values()) else given
        return super().clean_url()


class ToolAdmin(TestsConnections):
    def test_connection(self, request: HttpRequest, row: Any) -> None:
        try:
            messages.success(request, f"{row}: {self.try_one(row)}")
        except ToolError as error:
            messages.error(request, f"{row}: {error}")

    def try_one(self, row: Any) -> str:
        raise NotImplementedError


@admin.register(SearchEngine)
class SearchEngineAdmin(ToolAdmin):
    form = SearchEngineForm
    list_display = ["kind", "url", "is_enabled"]
    fieldsets = [(None, {"fields": ["kind", "url", "api_key", "is_enabled"], "description": QUERIES_LEAVE})]

    def try_one(self, row: SearchEngine) -> str:
        hits = run_blocking(import_module("tools.web.engines").search(row.engine, "weather"))
        return gettext("It is connected. Results of a trial search: %(count)d.") % {"count": len(hits)}


class McpToolInline(admin.TabularInline):
    model = McpTool
    fields = ["description", "is_read_only", "is_enabled", "is_safe"]
    readonly_fields = ["description", "is_read_only"]
    can_delete = False
    max_num = 0


@admin.register(McpServer)
class McpServerAdmin(ToolAdmin):
    form = KeyedForm
    list_display = ["name", "url", "is_per_user", "is_enabled"]
    fields = ["name", "url", "api_key", "key_header", "is_per_user", "groups", "is_enabled"]
    formfield_overrides = {ManyToManyField: {"widget": forms.CheckboxSelectMultiple}}
    inlines = [McpToolInline]

    def save_model(self, request: Any, obj: McpServer, form: Any, change: bool) -> None:
        obj.is_limited = bool(form.cleaned_data["groups"])
        super().save_model(request, obj, form, change)

    def try_one(self, row: McpServer) -> str:
        servers.store_tools(row, listed := servers.listed_tools(row, row.key or ""))
        return gettext("It is connected. Its tools: %(names)s") % {"names": ", ".join(each.name for each in listed)}
