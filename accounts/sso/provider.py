"""The authorisation code flow, with state, nonce and PKCE. Authlib checks the ID token."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.utils.translation import gettext as _

from runtime.errors import Refusal

Claims = dict[str, Any]

PROVIDER_SECONDS = 5
GOOGLE = "https://accounts.google.com"

logger = logging.getLogger(__name__)


def begin(request: HttpRequest, purpose: dict[str, str]) -> str:
    """Returns where to send the browser. `purpose` waits in its signed session cookie."""
    back = request.build_absolute_uri("/sso/callback/")
    with _talking() as client:
        flow = client.create_authorization_url(back)
        url = flow.pop("url")
        client.save_authorize_data(request, redirect_uri=back, purpose=purpose, **flow)
    return url


def finish(request: HttpRequest) -> tuple[Claims, dict[str, str]]:
    with _talking() as client:
        flow = client.framework.get_state_data(request.session, request.GET.get("state"))
        if flow is None:
            raise expired()
        # Google may name itself without the scheme.
        expected = {"iss": {"values": [GOOGLE, "accounts.google.com"]}} if is_google() else None
        token = client.authorize_access_token(request, claims_options=expected)
        if "userinfo" not in token:
            raise _not_confirmed()
        claims = dict(token["userinfo"])
        # An ID token may give the address and leave its verification to the user info, whose subject Authlib checks.
        is_settled = "email" in claims and not claims.keys().isdisjoint({"email_verified", "xms_edov"})
        if not is_settled and client.server_metadata.get("userinfo_endpoint"):
            claims.pop("xms_edov", None)  # It speaks of the token's own address alone.
            claims |= client.userinfo(token=token)
    return claims, flow["purpose"]


def is_google() -> bool:
    return settings.OIDC_ISSUER == GOOGLE


def expired() -> Refusal:
    return Refusal("sso_expired", _("This sign-in has expired, or began in another browser. Start again."))


@contextmanager
def _talking() -> Iterator[Any]:
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.base_client import MismatchingIssuerError
    from requests import RequestException

    try:
        yield _client(settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET)
    except MismatchingIssuerError:
        logger.warning(
            "The provider goes by another name than OIDC_ISSUER. "
            "For Entra ID write https://login.microsoftonline.com/TENANT_ID/v2.0, and not common or a domain"
        )
        raise _not_confirmed() from None
    except AuthlibBaseError as error:
        logger.warning("Single sign-on was refused: %s, %.60s", type(error).__name__, error.error)
        raise _not_confirmed() from None
    except RequestException as error:
        logger.warning("Cannot reach OIDC_ISSUER: %s", error)
        message = _("%(name)s cannot be reached. Try again shortly.") % {"name": settings.OIDC_LABEL}
        raise Refusal("sso_unavailable", message, 502) from None


@cache
def _client(issuer: str, client_id: str, secret: str) -> Any:
    from authlib.integrations.django_client import OAuth

    return OAuth().register(
        "oidc",
        client_id=client_id,
        client_secret=secret or None,
        server_metadata_url=f"{issuer}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid profile email",
            "code_challenge_method": "S256",
            "default_timeout": PROVIDER_SECONDS,
        },
    )


def _not_confirmed() -> Refusal:
    message = _("%(name)s did not confirm who you are.") % {"name": settings.OIDC_LABEL}
    return Refusal("sso_refused", message, 403)
