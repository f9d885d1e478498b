from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Count, F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from rest_framework.exceptions import ValidationError

from accounts import audit
from conversations import queries
from conversations.actions import conversations, deletion
from conversations.admin.privacy import may_read
from conversations.api import inputs
from conversations.context import sources, window
from conversations.models import STORED, Conversation, Message, Scope, ScopeKind
from runtime.admin import LargeTable, NoAdding, ReadOnly, ThroughActions
from runtime.rest import refusal_for, validated

TRANSCRIPT_PAGE = 50
OPEN_FIELDS = ["account", "message_count", "model", "created_at", "updated_at", "expires_at"]


class ConversationForm(forms.ModelForm):
    def clean(self) -> None:
        changes = {name: self.cleaned_data[name] for name in self.changed_data if name in self.cleaned_data}
        if "tags" in changes:
            changes["tags"] = changes["tags"] or []
        if "metadata" in changes and isinstance(given := changes["metadata"] or {}, dict):
            # The form holds all of it, while the action merges.
            changes["metadata"] = dict.fromkeys(self.instance.metadata) | given
        try:
            self.changes = validated(inputs.SettingsInput, changes)
        except ValidationError as error:
            raise forms.ValidationError(refusal_for(error).message) from None


@admin.register(Conversation)
class ConversationAdmin(LargeTable, ThroughActions, NoAdding):
    form = ConversationForm
    list_filter = ["updated_at", "remember", "archived", "temporary", "scope__kind"]
    list_select_related = ["account", "scope"]
    readonly_fields = ["transcript", "public_id", "scope_name", *OPEN_FIELDS]

    def get_queryset(self, request: HttpRequest) -> Any:
        """A client may have made an id of a name or an address, so other staff see the row's number."""
        rows = super().get_queryset(request)
        return rows.annotate(shown_id=F("public_id")) if may_read(request) else rows

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        messages = Message.objects.filter(STORED, conversation__in=[each.pk for each in listing.result_list])
        counts = dict(messages.values_list("conversation").annotate(Count("pk")))
        for each in listing.result_list:
            each.counted = counts.get(each.pk, 0)
        return listing

    def get_list_display(self, request: HttpRequest) -> Any:
        private = ["title", "scope", "transcript"] if may_read(request) else []
        return ["__str__", "account", *private, "message_count", "updated_at"]

    def get_search_fields(self, request: HttpRequest) -> Any:
        private = ["title", "public_id", "tags", "metadata", "scope__end_user"] if may_read(request) else []
        return ["account__username", *private]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        settings = ["title", "tags", "metadata", "remember", "pinned", "archived", "strategy", "ttl_seconds"]
        return [*self.readonly_fields, *settings] if may_read(request) else OPEN_FIELDS

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """Django takes a filter on any of the model's fields from the address, which would test for a title."""
        return lookup.startswith(
            ("updated_at__", "remember__", "archived__", "temporary__", "scope__kind", "account__id")
        )

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may_read(request) and super().has_change_permission(request, obj)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if may_read(request):
            audit.record(request, "titles_listed")
        return super().changelist_view(request, extra_context)

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        if may_read(request):
            audit.record(request, "conversation_opened", kwargs["obj"])
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Conversation, form: Any, change: bool) -> None:
        conversations.update_conversation(obj, form.changes)

    def delete_model(self, request: HttpRequest, obj: Conversation) -> None:
        deletion.delete_conversation(obj)

    @admin.display(description=_("messages"))
    def message_count(self, conversation: Any) -> int:
        counted = getattr(conversation, "counted", None)
        return conversation.messages.filter(STORED).count() if counted is None else counted

    @admin.display(description=_("transcript"))
    def transcript(self, conversation: Conversation) -> str:
        address = reverse("admin:conversations_transcript", args=[conversation.pk])
        return format_html('<a href="{}">{}</a>', address, gettext("Read"))

    @admin.display(description=_("scope"))
    def scope_name(self, conversation: Conversation) -> str:
        """Django would make it a link, though only an end user's scope has a page."""
        return str(conversation.scope)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.transcript_view)
        return [path("<int:pk>/transcript/", view, name="conversations_transcript"), *super().get_urls()]

    def transcript_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not (may_read(request) and self.has_view_permission(request)):
            raise PermissionDenied
        conversation = get_object_or_404(self.get_queryset(request).select_related("account", "scope"), pk=pk)
        audit.record(request, "transcript_read", conversation)
        given = {name: request.GET.get(name, "") for name in ("before", "after", "around")}
        position = {name: int(seq) for name, seq in given.items() if seq.isdecimal() and len(seq) < 10}
        page = queries.read_page(conversation, TRANSCRIPT_PAGE, **(position or {"after": 0}))
        cited = [{**source, "reply": each.pk} for each in page.messages for source in each.sources or ()]
        found = sources.resolve(conversation.account, conversation, cited)
        rows = [(each, [source for source in found if source["reply"] == each.pk]) for each in page.messages]
        context = {
            **self.admin_site.each_context(request),
            "title": conversation.title or str(conversation),
            "opts": self.opts,
            "conversation": conversation,
            "context": window.context_of(conversation),
            "page": page,
            "rows": rows,
        }
        return TemplateResponse(request, "admin/conversations/transcript.html", context)


@admin.register(Scope)
class EndUserAdmin(LargeTable, ThroughActions, ReadOnly):
    list_display = fields = ("end_user", "account")
    list_select_related = ["account"]
    search_fields = ["end_user", "account__username"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return Scope.objects.filter(kind=ScopeKind.END_USER)

    def delete_model(self, request: HttpRequest, obj: Scope) -> None:
        deletion.delete_scope(obj)
