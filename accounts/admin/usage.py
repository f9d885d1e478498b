from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from accounts.models import AuditEvent, SiteLimits, UsageRecord
from runtime.admin import LargeTable, NoAdding, ReadOnly


class Permanent(admin.ModelAdmin):
    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(SiteLimits)
class SiteLimitsAdmin(NoAdding, Permanent):
    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_or_change_permission(request):
            raise PermissionDenied
        limits = SiteLimits.objects.first() or SiteLimits.objects.get_or_create(pk=1)[0]
        return redirect("admin:accounts_sitelimits_change", limits.pk)


class FailedFilter(admin.SimpleListFilter):
    title = _("outcome")
    parameter_name = "failed"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return [("yes", _("failed"))]

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        return queryset.exclude(error="") if self.value() else queryset


@admin.register(UsageRecord)
class UsageRecordAdmin(LargeTable, ReadOnly, Permanent):
    list_display = [
        *("created_at", "user", "purpose", "model", "error"),
        *("prompt_tokens", "completion_tokens", "price", "first_token_ms"),
    ]
    list_filter = ["created_at", FailedFilter]
    list_select_related = ["user"]
    search_fields = ["user__username__exact", "model__exact", "purpose__exact"]
    search_help_text = _("A whole username, model or purpose.")

    @admin.display(description=_("cost"))
    def price(self, call: UsageRecord) -> str:
        return f"{call.cost:.4f}"


@admin.register(AuditEvent)
class AuditEventAdmin(LargeTable, ReadOnly, Permanent):
    list_display = ["created_at", "actor", "action", "target", "address"]
    list_display_links = None
    list_filter = ["created_at"]
    list_select_related = ["actor"]
    search_fields = ["actor__username", "action", "target", "address"]
