"""From what a provider says of someone to their account. A matching name or address never opens an existing one."""

import logging
import re
import secrets

from django.conf import settings
from django.utils.translation import gettext as _

from accounts import signup
from accounts.models import User
from accounts.sso.models import Identity
from accounts.sso.provider import Claims, is_google
from runtime.database import writing
from runtime.errors import Refusal

logger = logging.getLogger(__name__)


def account_for(claims: Claims, invite: str) -> User:
    with writing():
        if identity := Identity.objects.select_related("user").filter(**_key(claims)).first():
            user = identity.user
        elif (invitation := signup.usable_invite(invite)) and invitation.first_admin:
            raise Refusal(
                "needs_password", _("The first administrator signs up with a password. Open the link again."), 403
            )
        else:
            _explain_entra(claims)
            user = signup.register(_free_username(claims), None, invite, _is_admitted(claims))
            Identity.objects.create(user=user, **_key(claims))
    if not user.is_active:
        raise Refusal("deactivated", _("This account has been deactivated."), 403)
    return user


def link(claims: Claims, user: User) -> None:
    with writing():
        identity, _created = Identity.objects.get_or_create(**_key(claims), defaults={"user": user})
        if identity.user_id != user.pk:
            raise Refusal("already_linked", _("That sign-in belongs to another account here."), 409)
        user.identities.exclude(pk=identity.pk).delete()


def _key(claims: Claims) -> dict[str, str]:
    return {"issuer": settings.OIDC_ISSUER, "subject": str(claims["sub"])}


def _is_admitted(claims: Claims) -> bool:
    """Anyone can have an account with a public provider, so by default that alone admits nobody."""
    domains = settings.OIDC_SIGNUP_DOMAINS
    return settings.LONGTHREAD_SIGNUP != "closed" and ("*" in domains or _proven_domain(claims).lower() in domains)


def _proven_domain(claims: Claims) -> str:
    """The organisation that the provider vouches for, or nothing."""
    domain = str(claims.get("email", "")).rpartition("@")[2]
    if is_google():
        # A private Google account can have any address, verified once, and keep it after its owner has left.
        return str(claims.get("hd") or (domain if domain.lower() == "gmail.com" else ""))
    # Entra ID has no `email_verified`. Its `email` is whatever a directory says, unless `xms_edov` vouches for it.
    return domain if claims.get("email_verified", claims.get("xms_edov")) in (True, "true") else ""


def _explain_entra(claims: Claims) -> None:
    if settings.OIDC_SIGNUP_DOMAINS not in ([], ["*"]) and "tid" in claims and "xms_edov" not in claims:
        logger.warning("For OIDC_SIGNUP_DOMAINS, add the optional claims email and xms_edov to Entra ID's ID token")


def _free_username(claims: Claims) -> str:
    wanted = claims.get("preferred_username") or str(claims.get("email", "")).partition("@")[0] or claims.get("name")
    name = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(str(wanted or ""))).strip("-")[:100] or "user"
    return f"{name}-{secrets.token_hex(3)}" if User.objects.alike(name).exists() else name
