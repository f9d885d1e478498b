"""The admin site: the product's own logins, the audit log in place of Django's history, and the dashboard."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts import audit, logins
from runtime.errors import Refusal
from siteadmin.dashboard import figures_for
from siteadmin.forms import RefusesStaleForms


class Audited:
    """Django's history would keep each object's name, which for a fact or a document outlives its deletion."""

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> None:
        audit.record(request, "added", obj)

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> None:
        audit.record(request, "changed", obj)

    def log_deletions(self, request: HttpRequest, queryset: Any) -> None:
        for each in queryset:
            audit.record(request, "deleted", each)


class DeletesAfterCommit:
    """Outside Django's one transaction around the view, in which a large deletion would hold up every chat."""

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        transaction.on_commit(partial(super().delete_model, request, obj))  # type: ignore[misc]


class SignInForm(AdminAuthenticationForm):
    refusal: Refusal | None = None

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if self.request and given.get("username") and given.get("password"):
            try:
                self.user_cache = logins.check_password(self.request, given["username"], given["password"])
            except Refusal as refusal:
                self.refusal = refusal
                raise forms.ValidationError(refusal.message) from None
            self.confirm_login_allowed(self.user_cache)
        return given


class SignIn(LoginView):
    form_class = SignInForm
    template_name = "admin/login.html"
    next_page = "admin:index"

    def form_valid(self, form: Any) -> HttpResponse:
        return logins.sign_in(self.request, form.get_user(), HttpResponseRedirect(self.get_success_url()))

    def form_invalid(self, form: Any) -> HttpResponse:
        response = super().form_invalid(form)
        if form.refusal and form.refusal.retry_after:
            response.status_code, response["Retry-After"] = form.refusal.status, form.refusal.retry_after
        return response


class Site(admin.AdminSite):
    site_header = site_title = "Longthread"
    index_title = _("Dashboard")
    index_template = "admin/dashboard.html"

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        base = admin_class or admin.ModelAdmin
        super().register(
            model_or_iterable,
            type(
                base.__name__, (Audited, DeletesAfterCommit, RefusesStaleForms, base), {"__module__": base.__module__}
            ),
            **options,
        )

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        may_see = request.user.has_perm("accounts.view_usagerecord")
        return super().index(request, {"figures": figures_for(request.GET.get("days", "")) if may_see else None})

    def login(self, request: HttpRequest, extra_context: Any = None) -> Any:
        if request.method == "GET" and self.has_permission(request):
            return HttpResponseRedirect("/admin/")
        context = {**self.each_context(request), "title": _("Log in"), "app_path": request.get_full_path()}
        return SignIn.as_view(extra_context={**context, "username": request.user.get_username()})(request)

    def logout(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return _sign_out(request)

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return HttpResponseRedirect("/settings")


@require_POST
def _sign_out(request: HttpRequest) -> HttpResponse:
    response = HttpResponseRedirect("/login/")
    logins.sign_out(request, response)
    return response
