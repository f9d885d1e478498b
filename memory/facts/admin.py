"""Facts for staff. Other people's are as private as their conversations, and reading them is audited."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from accounts import audit
from conversations.admin.privacy import may_read
from conversations.models import Scope, ScopeKind
from conversations.visibility import Visibility
from memory.facts import queries
from memory.facts.actions import edits
from memory.facts.models import Fact, State
from runtime.admin import LargeTable, ThroughActions
from runtime.database import writing

EDITABLE = ["text", "kind", "pinned"]
SHOWN = [
    *("owner", "scope", "conversation", "origin", "status", "valid_from", "valid_until"),
    *("stated_relations", "quotes", "versions"),
]


@admin.register(Fact)
class FactAdmin(LargeTable, ThroughActions):
    list_display = ["excerpt", "owner", "scope", "kind", "status", "pinned", "valid_from"]
    list_filter = ["status", "kind", "origin", "pinned"]
    search_fields = ["text", "=scope__account__username", "=scope__end_user"]
    actions = ["make_current"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Fact]:
        return Fact.objects.filter(scope__in=_scopes(request)).select_related("scope__account")

    def get_fields(self, request: HttpRequest, obj: Fact | None = None) -> Any:
        return [*EDITABLE, "essential", *SHOWN] if obj else ["scope", *EDITABLE]

    def get_readonly_fields(self, request: HttpRequest, obj: Fact | None = None) -> Any:
        return SHOWN if obj else []

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> forms.ModelChoiceField:
        scopes = _scopes(request).exclude(kind=ScopeKind.UNNAMED).select_related("account").order_by("account", "pk")
        return _ScopeChoice(scopes, label=_("Whose"))

    def has_change_permission(self, request: HttpRequest, obj: Fact | None = None) -> bool:
        return super().has_change_permission(request, obj) and not (obj and obj.status == State.CORRECTED)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response = super().changelist_view(request, extra_context)
        if isinstance(response, TemplateResponse) and (listing := (response.context_data or {}).get("cl")):
            _audit(request, "facts_read", {fact.scope for fact in listing.result_list})
        return response

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **options: Any) -> HttpResponse:
        if fact := options.get("obj"):
            _audit(request, "fact_read", [fact.scope], fact)
        return super().render_change_form(request, context, *args, **options)

    def save_model(self, request: HttpRequest, obj: Fact, form: Any, change: bool) -> None:
        if change:
            edits.correct(obj.scope, obj.pk, {name: form.cleaned_data[name] for name in form.changed_data})
        else:
            obj.pk = edits.remember(obj.scope, obj.text, kind=obj.kind, pinned=obj.pinned).pk

    def delete_model(self, request: HttpRequest, obj: Fact) -> None:
        # An earlier wording has gone already if its fact was among those chosen.
        if Fact.objects.filter(pk=obj.pk).exists():
            edits.forget(obj.scope, obj.pk)

    @admin.action(description=_("Make superseded facts hold again"), permissions=["change"])
    def make_current(self, request: HttpRequest, facts: QuerySet[Fact]) -> None:
        for fact in facts.filter(status=State.SUPERSEDED):
            edits.correct(fact.scope, fact.pk, {"status": State.CURRENT})
            self.log_change(request, fact, "")

    @admin.display(description=_("fact"))
    def excerpt(self, fact: Fact) -> str:
        return Truncator(fact.text).chars(120)

    @admin.display(description=_("user"))
    def owner(self, fact: Fact) -> str:
        return fact.scope.account.username

    @admin.display(description=_("relations"))
    def stated_relations(self, fact: Fact) -> str:
        user = self.owner(fact) if fact.scope.kind == ScopeKind.OWN else fact.scope.end_user
        return format_html_join(
            "", "<div>{} → {} → {}</div>", ((a or user, b, c or user) for a, b, c in fact.relations)
        )

    @admin.display(description=_("sources"))
    def quotes(self, fact: Fact) -> str:
        sources = queries.sources_of([fact.pk])[fact.pk]
        return format_html_join("", "<div>“{quote}” ({conversation}, #{seq_id})</div>", sources)

    @admin.display(description=_("history"))
    def versions(self, fact: Fact) -> str:
        rows = (
            (reverse("admin:facts_fact_change", args=[each.pk]), each.text, each.get_status_display())
            for each in queries.history_of(fact, Visibility.everything(fact.scope))
            if each != fact
        )
        return format_html_join("", '<div><a href="{}">{}</a> ({})</div>', rows)


class _ScopeChoice(forms.ModelChoiceField):
    def label_from_instance(self, scope: Any) -> str:
        return " / ".join(filter(None, [scope.account.username, scope.end_user]))


def _scopes(request: HttpRequest) -> QuerySet[Scope]:
    return Scope.objects.all() if may_read(request) else Scope.objects.filter(account=request.user.pk)


def _audit(request: HttpRequest, action: str, scopes: Iterable[Scope], target: Model | None = None) -> None:
    if others := [scope for scope in scopes if scope.account_id != request.user.pk]:
        with writing():
            for scope in others:
                audit.record(request, action, target or scope)
