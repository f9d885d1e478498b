from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.models import AuditEvent, SiteLimits, UsageRecord
from runtime.admin import LargeTable, OneRow, Permanent, ReadOnly


@admin.register(SiteLimits)
class SiteLimitsAdmin(OneRow):
    pass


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
    list_display = ["created_at", "who", "action", "target", "address"]
    list_display_links = None
    list_filter = ["created_at"]
    list_select_related = ["actor"]
    search_fields = ["actor__username", "staff_name", "action", "target", "address"]

    @admin.display(description=_("user"))
    def who(self, event: AuditEvent) -> str | None:
        if event.actor:
            return event.actor.username
        return gettext("%(name)s (deleted)") % {"name": event.staff_name} if event.staff_name else None
