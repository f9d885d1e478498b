from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext

from accounts import signup
from accounts.admin.links import show_once
from accounts.models import ApiKey, Invite, Login, SignInRules
from runtime.admin import NoAdding, OneRow, ReadOnly, SavesChanges


class InviteForm(forms.ModelForm):
    def clean(self) -> None:
        if settings.LONGTHREAD_SIGNUP == "closed" and not self.instance.pk:
            raise forms.ValidationError(gettext("No invite works while LONGTHREAD_SIGNUP is closed."))


@admin.register(Invite)
class InviteAdmin(admin.ModelAdmin):
    form = InviteForm
    list_display = ["__str__", "created_by", "created_at", "expires_at", "used_at", "used_by"]
    list_select_related = ["created_by", "used_by"]
    search_fields = ["note"]
    fields = ["note"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return Invite.objects.filter(first_admin=False)

    def save_model(self, request: Any, obj: Invite, form: Any, change: bool) -> None:
        if change:
            return obj.save(update_fields=["note"])
        invite, path = signup.create_invite(request.user, obj.note)
        obj.pk = invite.pk
        show_once(request, gettext("Send this link. It works once, for seven days, and is not shown again:"), path)


@admin.register(ApiKey)
class ApiKeyAdmin(SavesChanges, NoAdding):
    """Only its owner makes a key. Deleting one revokes it."""

    list_display = [
        "name",
        "user",
        "prefix",
        "enabled",
        "personal",
        "read_only",
        "daily_tokens",
        "expires_at",
        "last_used_at",
    ]
    list_filter = ["personal", "read_only", "remember"]
    list_select_related = ["user"]
    search_fields = ["name", "user__username", "prefix"]
    readonly_fields = [
        *("user", "name", "prefix", "enabled", "personal", "read_only", "remember", "end_user", "last_used_at"),
    ]
    fields = [*readonly_fields, "daily_tokens", "expires_at"]


@admin.register(Login)
class LoginAdmin(ReadOnly):
    """Deleting one signs that browser out."""

    list_display = ["user", "address", "user_agent", "created_at", "refreshed_at"]
    list_select_related = ["user"]
    search_fields = ["user__username", "address"]


@admin.register(SignInRules)
class SignInRulesAdmin(OneRow):
    radio_fields = {"two_factor": admin.VERTICAL}
