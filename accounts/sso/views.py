"""The pages on the way to the provider and back."""

from collections.abc import Callable
from functools import wraps

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET, require_http_methods

from accounts import audit, logins
from accounts.models import User
from accounts.sso import identities, provider
from runtime.errors import Refusal

View = Callable[[HttpRequest], HttpResponse]


def _page(request: HttpRequest, status: int = 200, **context: object) -> HttpResponse:
    return render(request, "sso/page.html", {"label": settings.OIDC_LABEL, **context}, status=status)


def _step(view: View) -> View:
    @wraps(view)
    def explained(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        try:
            return view(request)
        except Refusal as refusal:
            return _page(request, refusal.status, problem=refusal.message)

    return explained


@require_GET
@_step
def start(request: HttpRequest) -> HttpResponse:
    if request.headers.get("Sec-Fetch-Site") == "cross-site":
        # The provider may sign someone in without a word, so another site must not be able to set that off.
        return HttpResponseRedirect(settings.LOGIN_URL)
    wanted = request.GET.get("next", "")[:500]
    wanted = wanted if wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None) else "/"
    purpose = {"next": wanted, "invite": request.GET.get("invite", "")[:200]}
    return HttpResponseRedirect(provider.begin(request, purpose))


@require_GET
@_step
def callback(request: HttpRequest) -> HttpResponse:
    claims, purpose = provider.finish(request)
    if "link" not in purpose:
        account = identities.account_for(claims, purpose["invite"])
        return logins.sign_in(request, account, HttpResponseRedirect(purpose["next"]))
    if not isinstance(user := request.user, User) or purpose["link"] != user.get_session_auth_hash():
        raise provider.expired()
    identities.link(claims, user)
    audit.record(request, "sso_linked", user)
    return HttpResponseRedirect("/sso/link/")


@require_http_methods(["GET", "POST"])
@_step
def link(request: HttpRequest) -> HttpResponse:
    """Adds or removes the provider as a way into an account that has a password."""
    if not isinstance(user := request.user, User):
        return redirect_to_login(request.path)
    problem, status = "", 200
    if request.method == "POST":
        try:
            logins.confirm_password(request, user, request.POST.get("password", ""))
        except Refusal as refusal:
            problem, status = refusal.message, refusal.status
        else:
            if "unlink" not in request.POST:
                # A link and not a redirect, since forms here may lead only to this site.
                return _page(request, onward=provider.begin(request, {"link": user.get_session_auth_hash()}))
            user.identities.all().delete()
            audit.record(request, "sso_unlinked", user)
    is_linked = user.identities.filter(issuer=settings.OIDC_ISSUER).exists()
    return _page(request, status, problem=problem, is_linked=is_linked, asks=user.has_usable_password())
