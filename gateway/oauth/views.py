"""What an app reads and calls, and the page on which the user consents."""

from collections.abc import Callable
from typing import Any

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import InsecureTransportError
from authlib.oauth2.rfc7591 import InvalidClientMetadataError
from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.api.credentials import projects_to_bind
from accounts.audit import client_address
from gateway.oauth import clients, grants
from gateway.oauth.server import Server
from runtime.counters import Counter
from runtime.errors import Refusal
from runtime.responses import json_response
from runtime.rest import parse_json

SCOPES = [grants.READ, grants.WRITE]
REGISTRATIONS_PER_HOUR = 60  # From one address, which all the users of a hosted app may share.

View = Callable[[HttpRequest], HttpResponse]


def site_address(request: HttpRequest) -> str:
    return settings.LONGTHREAD_URL or f"{request.scheme}://{request.get_host().lower()}"


@require_safe
def resource_metadata(request: HttpRequest) -> HttpResponse:
    site = site_address(request)
    resource = {"resource": f"{site}/mcp", "resource_name": "Longthread", "authorization_servers": [site]}
    return json_response(resource | {"scopes_supported": SCOPES, "bearer_methods_supported": ["header"]})


@require_safe
def server_metadata(request: HttpRequest) -> HttpResponse:
    site = site_address(request)
    return json_response(
        {
            "issuer": site,
            "authorization_endpoint": f"{site}/oauth/authorize",
            "token_endpoint": f"{site}/oauth/token",
            "registration_endpoint": f"{site}/oauth/register",
            "revocation_endpoint": f"{site}/oauth/revoke",
            "scopes_supported": SCOPES,
            "response_types_supported": ["code"],
            "grant_types_supported": clients.GRANT_TYPES,
            "token_endpoint_auth_methods_supported": clients.AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": clients.AUTH_METHODS,
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": True,
        }
    )


def _for_apps(view: View) -> View:
    """These read no cookie, so there is no request to forge."""
    return csrf_exempt(require_POST(view))


@_for_apps
def register(request: HttpRequest) -> HttpResponse:
    counter = Counter("oauth-registrations", client_address(request), 3600)
    if counter.add() > REGISTRATIONS_PER_HOUR:
        response = json_response({"error": "too_many_requests", "error_description": "Too many registrations."}, 429)
        response["Retry-After"] = str(counter.seconds_left)
        return response
    try:
        return json_response(clients.register(_json_object(request.body)), 201)
    except OAuth2Error as error:
        return json_response(dict(error.get_body()), 400)


@_for_apps
def token(request: HttpRequest) -> HttpResponse:
    return Server(site_address(request)).create_token_response(request)


@_for_apps
def revoke(request: HttpRequest) -> HttpResponse:
    return Server(site_address(request)).create_endpoint_response("revocation", request)


@require_http_methods(["GET", "POST"])
def authorize(request: HttpRequest) -> HttpResponse:
    if (principal := getattr(request, "principal", None)) is None:
        return redirect_to_login(request.get_full_path())
    server = Server(site_address(request))
    try:
        flow: Any = server.get_consent_grant(request, principal.user)
    except OAuth2Error as error:
        # Shown here. Anyone can register an address, so sending the user there unasked would be an open redirect.
        return render(request, "oauth/consent.html", {"problem": _problem(error)}, status=400)
    may_write = grants.WRITE in flow.request.scope.split()
    projects = {str(each.pk): each for each in projects_to_bind(principal.user)}
    # If the chosen project has gone meanwhile, the user is asked again.
    if request.method == "POST" and (chosen := request.POST.get("project", "")) in ("", *projects):
        read_only = not (may_write and request.POST.get("access") == grants.WRITE)
        server.key_options = {"read_only": read_only, "project": projects.get(chosen)}
        return server.create_authorization_response(request, principal.user if "allow" in request.POST else None, flow)
    shown = {"app": flow.client.name, "app_site": grants.site_of(flow.redirect_uri), "may_write": may_write}
    response = render(request, "oauth/consent.html", shown | {"projects": list(projects.values())})
    response.form_leaves_site = True  # type: ignore[attr-defined]
    return response


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        return {**parse_json(body)}
    except (Refusal, TypeError):
        raise InvalidClientMetadataError("The body must be a JSON object.") from None


def _problem(error: OAuth2Error) -> str:
    if isinstance(error, InsecureTransportError):
        return _("Apps can connect only over HTTPS. Ask your administrator to set LONGTHREAD_URL, or use an API key.")
    message = _("The app's request is not valid. Remove Longthread from the app, then add it again. (%(reason)s)")
    return message % {"reason": error.description or error.error}
