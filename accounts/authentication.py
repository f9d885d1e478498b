"""DRF authentication by API key or cookies, and its description in the OpenAPI schema."""

from typing import Any, cast

from django.utils.translation import gettext as _
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions
from rest_framework.request import Request

from accounts import tokens
from accounts.middleware import use_preferences
from accounts.models import ApiKey, User
from accounts.principal import Principal, identify
from runtime.errors import Refusal


class KeyOrCookies(authentication.BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Principal] | None:
        principal = identify(authorization := request.META.get("HTTP_AUTHORIZATION", ""), request.COOKIES)
        if principal is None:
            key = tokens.bearer(authorization)
            if key and ApiKey.objects.filter(digest=tokens.digest(key), enabled=False).exists():
                raise Refusal("key_off", _("This API key is switched off. Its owner can turn it on in Settings."), 401)
            return None
        if principal.login:
            enforce_csrf(request)
        use_preferences(principal.user)
        return principal.user, principal

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


def principal_of(request: Request) -> Principal:
    return cast(Principal, request.auth)


def enforce_csrf(request: Request) -> None:
    try:
        authentication.SessionAuthentication().enforce_csrf(request)
    except exceptions.PermissionDenied as error:
        advice = _("Reload the page, or send the csrftoken cookie's value as X-CSRFToken.")
        raise Refusal("csrf_failed", f"{error.detail} {advice}", 403) from None


class KeyOrCookiesScheme(OpenApiAuthenticationExtension):
    target_class = KeyOrCookies
    name = ["apiKey", "cookies"]

    def get_security_requirement(self, auto_schema: Any) -> list[dict[str, list[str]]]:
        return [{name: []} for name in self.name]

    def get_security_definition(self, auto_schema: Any) -> list[dict[str, str]]:
        return [{"type": "http", "scheme": "bearer"}, {"type": "apiKey", "in": "cookie", "name": tokens.ACCESS_COOKIE}]
