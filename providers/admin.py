from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from providers import catalog, connections
from providers.addresses import clean_api_key, clean_base_url
from providers.model_form import AskingAdmin, ChatModelForm
from providers.models import ChatModel, Provider
from providers.types import ProviderError
from runtime.admin import TestsConnections

NAMES_SHOWN = 30


class ProviderForm(forms.ModelForm):
    api_key = forms.CharField(
        label=_("API key"),
        required=False,
        max_length=4000,
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        help_text=_("Stored encrypted and never shown again. Leave it empty to keep the stored key."),
    )
    remove_key = forms.BooleanField(label=_("Remove the stored key"), required=False)

    class Meta:
        model = Provider
        fields = ["name", "base_url", "server"]

    def clean_base_url(self) -> str:
        return clean_base_url(self.cleaned_data["base_url"])

    def clean_api_key(self) -> str:
        return clean_api_key(self.cleaned_data["api_key"])

    def clean(self) -> None:
        moved = self.cleaned_data.get("base_url", self.instance.base_url) != self.instance.base_url
        if moved and self.instance.sealed_key and not self._replaces_key():
            self.add_error("api_key", _("A stored key is never sent to a new address. Enter it again, or remove it."))

    def save(self, commit: bool = True) -> Provider:
        if self._replaces_key():
            self.instance.set_key(self.cleaned_data["api_key"])
        return super().save(commit)

    def _replaces_key(self) -> bool:
        return bool(self.cleaned_data.get("api_key") or self.cleaned_data.get("remove_key"))


class ChatModelInline(admin.TabularInline):
    model = ChatModel
    form = ChatModelForm
    fields = ["name", "label", "context_tokens", "accepts_images", "is_enabled"]
    extra = 1
    show_change_link = True


@admin.register(Provider)
class ProviderAdmin(TestsConnections, AskingAdmin):
    form = ProviderForm
    list_display = ["name", "base_url", "key_state"]
    readonly_fields = ["key_state"]
    inlines = [ChatModelInline]

    def get_fields(self, request: HttpRequest, obj: Provider | None = None) -> Any:
        if obj is None:
            return ["name", "base_url", "server", "api_key"]
        editable = ["api_key", "remove_key"] if self.has_change_permission(request, obj) else []
        return ["name", "base_url", "server", "key_state", *editable]

    @admin.display(description=_("stored key"))
    def key_state(self, provider: Provider) -> str:
        if provider.endpoint.api_key is None:
            return gettext("Unreadable: enter it again")
        return gettext("Stored") if provider.sealed_key else gettext("No key")

    def test_connection(self, request: HttpRequest, row: Provider) -> None:
        try:
            listings = connections.check_provider(row.endpoint)
        except ProviderError as error:
            return _report_failure(request, row, error)
        connections.note_what_is_missing(row, listings)
        names = ", ".join(list(listings)[:NAMES_SHOWN]) + ("…" if len(listings) > NAMES_SHOWN else "")
        if names:
            said = gettext("%(provider)s is connected. Its models: %(names)s")
            messages.success(request, said % {"provider": row, "names": names})
        else:
            said = gettext("%(provider)s lists no models. Add one by its name, which is then tested.")
            messages.warning(request, said % {"provider": row})


@admin.register(ChatModel)
class ChatModelAdmin(AskingAdmin):
    form = ChatModelForm
    list_display = [
        "name",
        "provider",
        "context",
        "input_price",
        "output_price",
        "is_enabled",
        "is_default",
        "is_utility",
    ]
    list_filter = ["provider", "is_enabled"]
    list_select_related = ["provider"]
    search_fields = ["name", "label"]
    actions = ["test_model"]
    fieldsets = [
        (None, {"fields": ["provider", "name", "remote_name", "label", "is_enabled", "is_default", "is_utility"]}),
        (_("Abilities"), {"fields": ["accepts_images", "takes_tools", "can_reason"]}),
        (_("Sizes"), {"fields": ["context_tokens", "max_output_tokens", "history_tokens"]}),
        (_("Prices"), {"fields": ["input_price", "cached_price", "output_price"]}),
        (_("Requests"), {"fields": ["wire_format", "token_limit_field", "extra_body"]}),
    ]

    @admin.display(description=_("context size"), ordering="context_tokens")
    def context(self, row: ChatModel) -> int:
        return catalog.stored_model(row).context_tokens

    @admin.action(description=_("Send a test message"), permissions=["change"])
    def test_model(self, request: HttpRequest, rows: QuerySet[ChatModel]) -> None:
        for row in rows:
            try:
                connections.check_model(catalog.stored_model(row), request.user)
            except ProviderError as error:
                _report_failure(request, row, error)
            else:
                messages.success(request, gettext("%(model)s answered.") % {"model": row})


def _report_failure(request: HttpRequest, subject: object, error: ProviderError) -> None:
    messages.error(request, f"{subject}: {error.in_full()}")
