"""The life of a grant: made by consent, renewed by its refresh token, ended with its key."""

import secrets
from datetime import timedelta
from urllib.parse import urlsplit

from django.db.models import F, Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from accounts import audit, tokens
from accounts.logins import ROTATION_GRACE
from accounts.models import ApiKey, User
from accounts.principal import Principal, with_key
from gateway.models import Grant
from providers.types import Json
from runtime.database import writing

READ, WRITE = "read", "write"
CODE_LIFETIME = timedelta(minutes=10)
ACCESS_LIFETIME = timedelta(hours=1)
IDLE_LIFETIME = timedelta(days=90)


def create(request: HttpRequest, user: User, key_options: Json, **fields: str) -> None:
    with writing():
        key = ApiKey.objects.create(
            user=user, digest=secrets.token_hex(32), prefix=ApiKey.GRANT_PREFIX, personal=True, **key_options
        )
        Grant.objects.create(key=key, public_id=secrets.token_hex(16), **fields)
        audit.record(request, "app_connected", key)


def end(request: HttpRequest, grant: Grant, action: str = "app_revoked") -> None:
    with writing():
        audit.record(request, action, grant.key, actor=grant.key.user)
        grant.key.delete()


def usable(**fields: str) -> Grant | None:
    grant = Grant.objects.select_related("key__user").filter(**fields).first()
    return grant if grant and with_key(grant.key.digest) else None


def principal_for(access_token: str) -> Principal | None:
    claims = tokens.claims(access_token, "mcp")
    digest = claims and Grant.objects.filter(public_id=claims["sid"]).values_list("key__digest", flat=True).first()
    return with_key(digest) if digest else None


def scope_of(grant: Grant) -> str:
    return READ if grant.key.read_only else f"{READ} {WRITE}"


def is_current(grant: Grant, generation: int) -> bool:
    """Two of an app's processes that refresh at the same moment are not a thief."""
    behind = grant.generation - generation
    return behind == 0 or (behind == 1 and timezone.now() - grant.refreshed_at <= ROTATION_GRACE)


def advance(grant: Grant, generation: int) -> bool:
    """Spends the code (generation 0) or a refresh token. False if another request has done so already."""
    with writing():
        waiting = Grant.objects.filter(pk=grant.pk, generation=generation)
        return bool(waiting.update(generation=F("generation") + 1, refreshed_at=timezone.now()))


def new_tokens(grant: Grant, generation: int) -> Json:
    return {
        "token_type": "Bearer",
        "access_token": tokens.grant_token("mcp", grant.public_id, generation, ACCESS_LIFETIME),
        "expires_in": int(ACCESS_LIFETIME.total_seconds()),
        "refresh_token": tokens.grant_token("mcp-refresh", grant.public_id, generation, IDLE_LIFETIME),
        "scope": scope_of(grant),
    }


def lapsed() -> QuerySet[Grant]:
    now = timezone.now()
    never_taken_up = Q(generation=0, refreshed_at__lt=now - CODE_LIFETIME)
    return Grant.objects.filter(never_taken_up | Q(refreshed_at__lt=now - IDLE_LIFETIME))


def site_of(redirect_uri: str) -> str:
    """The one thing about an app that it cannot make up. Empty for a program on the user's own machine."""
    parts = urlsplit(redirect_uri)
    return parts.netloc if parts.scheme == "https" else ""
