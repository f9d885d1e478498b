"""DRF permissions. `Authenticated` is the default for every view."""

import re
from typing import Any

from django.utils.translation import gettext_lazy as _
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from accounts.authentication import enforce_csrf, principal_of
from accounts.principal import outside_project

# All that a key which is bound to a project may call, so that a new route is closed to it until it is made safe.
_FOR_PROJECT_KEYS = re.compile(
    r"/v1/|/api/(conversations|projects|attachments|models|tags|search|memory/(recall|facts|graph))/"
)


class Authenticated(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        if request.auth is None:
            return False
        if principal_of(request).only_project and not _FOR_PROJECT_KEYS.match(request.path):
            raise outside_project()
        if request.method not in SAFE_METHODS:
            principal_of(request).require_write()
        return True


class Owner(Authenticated):
    """For what belongs to the person, not to an integration's end users."""

    message = _("This needs a browser sign-in or a personal API key.")

    def has_permission(self, request: Request, view: Any) -> bool:
        is_owner = super().has_permission(request, view) and principal_of(request).is_owner
        if is_owner and principal_of(request).only_project:
            raise outside_project()
        return is_owner


class SignedIn(BasePermission):
    """For credentials themselves: a leaked key must not be able to make more."""

    message = _("This needs a browser sign-in; an API key cannot do it.")

    def has_permission(self, request: Request, view: Any) -> bool:
        return request.auth is not None and principal_of(request).login is not None


class SignedInAdmin(SignedIn):
    message = _("This needs an administrator's browser sign-in.")

    def has_permission(self, request: Request, view: Any) -> bool:
        return super().has_permission(request, view) and principal_of(request).user.is_superuser


class AnyoneWithCsrfToken(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        enforce_csrf(request)
        return True
