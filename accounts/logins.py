"""Signing a browser in, keeping it signed in, and its cookies."""

import secrets
from datetime import timedelta
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import auth
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit, throttle, tokens, two_factor
from accounts.models import Login, User
from accounts.models.user import folded
from accounts.principal import Principal, with_login
from runtime.counters import Counter
from runtime.database import writing
from runtime.errors import Refusal
from runtime.responses import refusal_response

LOGIN_LIFETIME = timedelta(days=30)
IDLE_LIFETIME = timedelta(days=14)
# Long enough to install an authenticator app.
WAITING_LIFETIME = timedelta(minutes=15)
# A second tab that refreshes with the token just replaced is not a thief.
ROTATION_GRACE = timedelta(seconds=30)
THROTTLE_SECONDS = 900
COOKIE_NAMES = {tokens.ACCESS_COOKIE, tokens.REFRESH_COOKIE}


def check_password(request: HttpRequest, username: str, password: str) -> User:
    address, name = audit.client_address(request), User.normalize_username(username)
    # The tightest limit is per pair, so that a stranger cannot cheaply lock a user out.
    limits = [("pair", (address, folded(name)), 10), ("address", address, 100), ("name", folded(name), 100)]
    counters = [(Counter(f"login-{kind}", subject, THROTTLE_SECONDS), most) for kind, subject, most in limits]
    with throttle.counting_failures(counters):
        if isinstance(user := auth.authenticate(request, username=name, password=password), User):
            return user
        audit.record(request, audit.SIGN_IN_FAILED, User.objects.named(name))
        raise Refusal("wrong_credentials", _("The username or password is wrong."), 401)


def confirm_password(request: HttpRequest, user: User, password: str, field: str = "password") -> None:
    """For a user who is signed in already, to whom a 401 would mean that the login had ended."""
    try:
        check_password(request, user.username, password)
    except Refusal as refusal:
        if refusal.status != 401:
            raise
        raise Refusal("wrong_password", _("The password is wrong."), 403).about(field) from None


def sign_in(request: HttpRequest, user: User, success: HttpResponse) -> HttpResponse:
    """Every way in ends here. The answer is `success` with the login's cookies, or asks for a second factor."""
    if two_factor.is_on(user):
        asking = Refusal("code_required", _("Send the code from your authenticator app to /api/auth/code/."), 401)
    elif two_factor.is_required(user):
        asking = Refusal("authenticator_required", _("Sign in with a browser, to set up two-factor sign-in."), 401)
    else:
        _begin_login(request, success, user)
        return success
    if isinstance(success, HttpResponseRedirect):
        response: HttpResponse = HttpResponseRedirect(f"/code/?{urlencode({'next': success.url})}")
    else:
        response = refusal_response(asking, request.path)
    token = tokens.waiting_token(user.pk, user.credentials_stamp, WAITING_LIFETIME)
    _set_cookie(response, tokens.WAITING_COOKIE, token, WAITING_LIFETIME)
    return response


def waiting_user(request: HttpRequest) -> User | None:
    """Whose sign-in, in this browser, waits for its second factor."""
    claims = tokens.claims(request.COOKIES.get(tokens.WAITING_COOKIE), "waiting")
    return _still_admitted(claims["uid"], claims["stamp"]).first() if claims else None


def finish_sign_in(request: HttpRequest, response: HttpResponseBase, code: str, secret: str) -> tuple[User, list[str]]:
    """Someone who must have an app and has none brings its `secret`, and gets recovery codes."""
    if (user := waiting_user(request)) is None:
        raise sign_in_expired()
    recovery_codes = []
    if secret and not two_factor.is_on(user):
        recovery_codes = two_factor.turn_on(request, user, secret, code)
    else:
        two_factor.check_code(request, user, code)
    _begin_login(request, response, user)
    return user, recovery_codes


def sign_in_again(request: HttpRequest, response: HttpResponseBase, principal: Principal) -> None:
    """For a browser that has just ended every login of its user, its own included."""
    assert principal.login
    _begin_login(request, response, principal.user)


def sign_in_expired() -> Refusal:
    return Refusal("sign_in_expired", _("This sign-in has expired. Start again."), 401)


def _begin_login(request: HttpRequest, response: HttpResponseBase, user: User) -> None:
    now = timezone.now()
    with writing():
        # The password may have been reset while it was being checked.
        if not _still_admitted(user.pk, user.credentials_stamp).update(last_login=now):
            raise sign_in_expired()
        if replaced := tokens.claims(request.COOKIES.get(tokens.REFRESH_COOKIE), "refresh"):
            Login.objects.filter(public_id=replaced["sid"]).delete()
        login = Login.objects.create(
            user=user,
            public_id=secrets.token_hex(16),
            user_agent=request.headers.get("User-Agent", "")[:300],
            address=audit.client_address(request),
            expires_at=now + LOGIN_LIFETIME,
        )
        audit.record(request, "sign_in", login, actor=user)
    rotate_token(request)
    set_cookies(response, login)
    if tokens.WAITING_COOKIE in request.COOKIES:
        response.delete_cookie(tokens.WAITING_COOKIE, samesite="Lax")


def _still_admitted(user_id: int, stamp: str) -> QuerySet[User]:
    return User.objects.filter(pk=user_id, is_active=True, credentials_stamp=stamp)


def sign_out(request: HttpRequest, response: HttpResponseBase) -> None:
    """Works with the refresh token alone, so that a page left open for an hour can still sign out."""
    claims = tokens.claims(request.COOKIES.get(tokens.ACCESS_COOKIE), "access") or tokens.claims(
        request.COOKIES.get(tokens.REFRESH_COOKIE), "refresh"
    )
    if claims and (principal := with_login(claims["sid"])) and principal.login:
        with writing():
            audit.record(request, "sign_out", principal.login, actor=principal.user)
            principal.login.delete()
    response.delete_cookie(tokens.ACCESS_COOKIE, samesite="Lax")
    response.delete_cookie(tokens.REFRESH_COOKIE, samesite="Lax")


def refresh(request: HttpRequest) -> Login | None:
    """Rotates the refresh token. One that was replaced a while ago has been copied, and ends the login."""
    claims = tokens.claims(request.COOKIES.get(tokens.REFRESH_COOKIE), "refresh")
    if claims is None:
        return None
    now = timezone.now()
    with writing():
        Login.objects.filter(public_id=claims["sid"], refreshed_at__lt=now - IDLE_LIFETIME).delete()
        # Within the grace the generation stands still, so that many tabs cannot push each other two behind.
        Login.objects.filter(public_id=claims["sid"], generation=claims["gen"]).exclude(
            generation__gt=0, refreshed_at__gt=now - ROTATION_GRACE
        ).update(generation=claims["gen"] + 1, refreshed_at=now)
        principal = with_login(claims["sid"])
        if principal is None or (login := principal.login) is None:
            return None
        if two_factor.is_missing(login.user):
            login.delete()
            return None
        behind = login.generation - claims["gen"]
        if behind == 0 or (behind == 1 and now - login.refreshed_at <= ROTATION_GRACE):
            return login
        audit.record(request, "refresh_token_reused", login, actor=login.user)
        login.delete()
    return None


def set_cookies(response: HttpResponseBase, login: Login) -> None:
    access_lifetime = timedelta(seconds=settings.LONGTHREAD_ACCESS_SECONDS)
    _set_cookie(response, tokens.ACCESS_COOKIE, tokens.access_token(login.public_id), access_lifetime)
    refresh_token = tokens.refresh_token(login.public_id, login.generation, login.expires_at)
    _set_cookie(response, tokens.REFRESH_COOKIE, refresh_token, login.expires_at - timezone.now())


def _set_cookie(response: HttpResponseBase, name: str, value: str, lifetime: timedelta) -> None:
    response.set_cookie(name, value, lifetime, secure=settings.SESSION_COOKIE_SECURE, httponly=True, samesite="Lax")
