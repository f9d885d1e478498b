"""Users and groups in the admin. They are here since a user's page leads to every other package's."""

from collections.abc import Iterable
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied
from django.db.models import Q, Sum
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts import audit, deletion, quotas, signup, two_factor
from accounts.admin.links import show_once
from accounts.days import midnight
from accounts.models import UsageBucket, User
from conversations.admin.privacy import may_read
from runtime.admin import SavesChanges, ThroughActions

RIGHTS = ("is_staff", "is_superuser", "groups", "user_permissions")
LINKS_AT_ONCE = 10  # They reach the next page in a cookie.


@admin.register(User)
class UserAdmin(ThroughActions, SavesChanges, auth_admin.UserAdmin):
    list_display = ["username", "is_active", "is_staff", "listed_tokens", "daily_tokens", "last_login"]
    list_per_page = 50
    search_fields = ["username", "email"]
    actions = ["make_reset_links", "reset_two_factor"]
    fieldsets = [
        (None, {"fields": ["username", "password", "email", "is_active", "data"]}),
        (_("Two-factor sign-in"), {"fields": ["has_authenticator", "two_factor_required"]}),
        (_("Quotas"), {"fields": ["tokens_today", "daily_tokens", "messages_per_minute", "concurrent_replies"]}),
        (_("Permissions"), {"fields": RIGHTS}),
        (_("Details"), {"fields": ["language", "time_zone", "memory_enabled", "last_login", "date_joined"]}),
    ]

    def get_readonly_fields(self, request: Any, obj: Any = None) -> Any:
        fixed = [
            "data",
            "has_authenticator",
            "tokens_today",
            "time_zone",
            "memory_enabled",
            "last_login",
            "date_joined",
        ]
        if obj == request.user:  # So that the last administrator cannot lock everyone out.
            return [*fixed, "is_active", "is_staff", "is_superuser"]
        return fixed if request.user.is_superuser else [*fixed, *RIGHTS, "email"]

    def formfield_for_dbfield(self, db_field: Any, request: Any, **options: Any) -> Any:
        if db_field.name == "is_active":
            options["help_text"] = _("Clearing this signs the user out everywhere, and revokes their API keys.")
        return super().formfield_for_dbfield(db_field, request, **options)

    def has_change_permission(self, request: Any, obj: Any = None) -> bool:
        if obj and obj.closed_at:  # Half deleted.
            return False
        return _outranks(request.user, obj) and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        return obj != request.user and _outranks(request.user, obj) and super().has_delete_permission(request, obj)

    def has_takeover_permission(self, request: HttpRequest) -> bool:
        """Whoever can set a password can read that account's conversations."""
        return may_read(request) and self.has_change_permission(request)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        if not self.has_takeover_permission(request):
            raise PermissionDenied
        return super().user_change_password(request, id, form_url)

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        return not lookup.startswith("custom_instructions") and super().lookup_allowed(lookup, value, request)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        spent = _tokens_today(listing.result_list)
        for user in listing.result_list:
            user.listed_tokens = spent.get(quotas.user_meter(user.pk), 0)
        return listing

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        deletion.delete_account(obj)

    @admin.action(description=_("Make a password-reset link"), permissions=["takeover"])
    def make_reset_links(self, request: HttpRequest, users: Any) -> None:
        if users.count() > LINKS_AT_ONCE:
            return messages.error(
                request, gettext("Choose up to %(count)d users at a time.") % {"count": LINKS_AT_ONCE}
            )
        for user in users:
            if not self.has_change_permission(request, user):
                messages.error(request, gettext("Only a superuser can make a link for %(name)s.") % {"name": user})
            elif not user.is_active:
                messages.error(
                    request, gettext("Make %(name)s active first, or the link will not work.") % {"name": user}
                )
            else:
                audit.record(request, "reset_link_made", user)
                text = gettext("Send this to %(name)s. It works once, for three days, and revokes their API keys:")
                show_once(request, text % {"name": user}, signup.password_reset_path(user))

    @admin.action(description=_("Reset two-factor sign-in"), permissions=["takeover"])
    def reset_two_factor(self, request: HttpRequest, users: Any) -> None:
        if not all(self.has_change_permission(request, user) for user in users):
            return messages.error(request, gettext("Only a superuser can reset it for staff. Nothing was changed."))
        for user in users:
            two_factor.reset(user)
            audit.record(request, "two_factor_reset", user)
        messages.success(request, gettext("Their apps and recovery codes no longer count, and they are signed out."))

    @admin.display(description=_("authenticator app"), boolean=True)
    def has_authenticator(self, user: User) -> bool:
        return two_factor.is_on(user)

    @admin.display(description=_("tokens today"))
    def tokens_today(self, user: User) -> int:
        return quotas.tokens_today(user)

    @admin.display(description=_("tokens today"))
    def listed_tokens(self, user: Any) -> int:
        return user.listed_tokens

    @admin.display(description=_("data"))
    def data(self, user: User) -> str:
        lists = {
            "conversations_conversation": ("account__id__exact", gettext("Conversations")),
            "conversations_message": ("scope__account__id__exact", gettext("Messages")),
            "accounts_apikey": ("user__id__exact", gettext("API keys")),
            "accounts_login": ("user__id__exact", gettext("Signed-in devices")),
        }
        links = ((reverse(f"admin:{name}_changelist", query={by: user.pk}), text) for name, (by, text) in lists.items())
        return format_html_join(" · ", '<a href="{}">{}</a>', links)


admin.site.unregister(Group)


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin):
    def get_readonly_fields(self, request: Any, obj: Any = None) -> Any:
        return [] if request.user.is_superuser else ["permissions"]


def _outranks(editor: User, user: User | None) -> bool:
    return editor.is_superuser or user is None or not (user.is_staff or user.is_superuser)


def _tokens_today(users: Iterable[User]) -> dict[str, int]:
    """By meter, each from its own user's midnight, in one query."""
    today = Q(pk__in=[])
    for user in users:
        today |= Q(meter=quotas.user_meter(user.pk), quarter__gte=quotas.quarter_of(midnight(user.zone)))
    return dict(UsageBucket.objects.filter(today).values_list("meter").annotate(Sum("tokens")))
