from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import F, Max
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from accounts import audit
from conversations.actions import deletion, edits, invalidation
from conversations.admin.privacy import may_read
from conversations.models import STORED, Message
from runtime.admin import LargeTable, NoAdding, ThroughActions

NEWEST = 100_000
NARROWING = ("conversation__id__exact", "scope__account__id__exact", "rating")


class RatingFilter(admin.SimpleListFilter):
    title = _("rating")
    parameter_name = "rating"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return [("down", _("rated down")), ("up", _("rated up"))]

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        return queryset.filter(rating=1 if self.value() == "up" else -1) if self.value() else queryset


class MessageForm(forms.ModelForm):
    content = forms.CharField(label=_("Content"), required=False, strip=False, widget=forms.Textarea({"cols": 100}))

    def clean_content(self) -> str:
        """A browser sends every line end as CR LF, which alone is no edit."""
        text = self.cleaned_data["content"].replace("\r\n", "\n")
        return self.instance.content if text == self.instance.content.replace("\r\n", "\n") else text


@admin.register(Message)
class MessageAdmin(LargeTable, ThroughActions, NoAdding):
    form = MessageForm
    list_display = ["excerpt", "place", "role", "status", "importance_score", "rating_comment", "created_at"]
    list_filter = ["role", "status", RatingFilter]
    search_fields = ["content", "metadata"]
    search_help_text = _(
        "Among the newest 100,000 messages. From a user's or a transcript's page, among all of theirs."
    )
    readonly_fields = [
        *("place", "role", "name", "status", "error", "on_branch", "importance_score", "reasoning", "digest", "model"),
        *("usage", "sources", "rating", "rating_comment", "metadata", "created_at"),
    ]
    fields = ["place", "content", "pinned", *readonly_fields[1:]]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).filter(STORED).annotate(shown_id=F("conversation__public_id"))

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may_read(request) and super().has_view_permission(request, obj)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may_read(request) and super().has_change_permission(request, obj)

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        return lookup in NARROWING or super().lookup_allowed(lookup, value, request)

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        if not any(name in request.GET for name in NARROWING):
            queryset = queryset.filter(pk__gt=(Message.objects.aggregate(last=Max("pk"))["last"] or 0) - NEWEST)
        return super().get_search_results(request, queryset, search_term)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if self.has_view_permission(request):
            audit.record(request, "messages_searched" if request.GET.get("q") else "messages_listed")
        return super().changelist_view(request, extra_context)

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        audit.record(request, "message_read", kwargs["obj"])
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Message, form: Any, change: bool) -> None:
        edits.edit_message(obj.conversation, obj.seq_id, form.cleaned_data)

    def delete_model(self, request: HttpRequest, obj: Message) -> None:
        deletion.delete_message(obj.conversation, obj.seq_id)

    @admin.display(description=_("content"))
    def excerpt(self, message: Message) -> str:
        return invalidation.excerpt(message.content) or "—"

    @admin.display(description=_("conversation"))
    def place(self, message: Any) -> str:
        address = reverse("admin:conversations_transcript", args=[message.conversation_id])
        return format_html('<a href="{0}?around={1}#m{1}">{2} · {1}</a>', address, message.seq_id, message.shown_id)
