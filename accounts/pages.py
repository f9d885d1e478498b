"""For any app's pages."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts import deletion
from accounts.api.profile import MeSerializer
from accounts.models import User


def signed_in_page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """The view gets the principal after the request."""

    @wraps(view)
    @require_safe
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponse:
        principal = getattr(request, "principal", None)
        return view(request, principal, **arguments) if principal else redirect_to_login(request.get_full_path())

    return checked


def render_page(request: HttpRequest, template: str, boot: dict[str, Any] | None = None) -> HttpResponse:
    """`boot` reaches the page's scripts, with the signed-in user as `me`."""
    get_token(request)
    caller: dict[str, Any] = {"me": None}
    if isinstance(user := request.user, User):
        caller = {"me": MeSerializer(user).data, "ticket": deletion.ticket_for(user)}
    return render(request, template, {"boot": {**caller, **(boot or {})}})
