"""Who is calling: an account, through a browser login or an API key, checked against SQL."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import OperationalError
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import tokens
from accounts.models import ApiKey, Login, User
from runtime.database import batches, writing
from runtime.errors import Refusal
from runtime.prepared import Prepared

LAST_USED_PRECISION = timedelta(minutes=10)


@dataclass(frozen=True)
class Principal:
    user: User
    login: Login | None = None
    key: ApiKey | None = None

    @property
    def is_owner(self) -> bool:
        """Whether it may act in the account's own scope."""
        return self.key is None or (self.key.personal and not self.key.end_user)

    @property
    def only_end_user(self) -> str:
        return self.key.end_user if self.key else ""

    @property
    def only_assistants(self) -> list[int] | None:
        """None for all that the account can use."""
        return self.key.assistants if self.key and self.key.end_user else None

    @property
    def only_project(self) -> int | None:
        return self.key.project_id if self.key else None

    def require_write(self) -> None:
        if self.key and self.key.read_only:
            raise Refusal("read_only", _("This API key is read-only."), 403)

    def rechecked(self) -> "Principal":
        """The same caller as SQL has it now, for connections that outlast a request."""
        current = with_key(self.key.digest) if self.key else with_login(self.login.public_id if self.login else "")
        if current is None:
            raise signed_out()
        return current


def outside_project() -> Refusal:
    return Refusal("outside_project", _("This API key is bound to a project, and reaches nothing outside it."), 403)


def signed_out() -> Refusal:
    return Refusal("not_authenticated", _("Sign in, or send an API key as a Bearer token."), 401)


def identify(authorization: str, cookies: Mapping[str, str]) -> Principal | None:
    """A Bearer token decides alone: a bad one does not fall back on cookies."""
    if key := tokens.bearer(authorization):
        return with_key(tokens.digest(key)) if tokens.is_our_api_key(key) else None
    claims = tokens.claims(cookies.get(tokens.ACCESS_COOKIE), "access")
    return with_login(claims["sid"]) if claims else None


def with_login(public_id: str) -> Principal | None:
    login = _login.first(public_id, timezone.now())
    return Principal(login.user, login=login) if login else None


def no_longer_valid(principals: Collection[Principal]) -> list[Principal]:
    """Checks many callers in a few queries."""
    logins = _existing(_valid_logins(timezone.now()), {each.login.pk for each in principals if each.login})
    keys = _existing(_valid_keys(timezone.now()), {each.key.pk for each in principals if each.key})
    return [
        each
        for each in principals
        if (each.login and each.login.pk not in logins) or (each.key and each.key.pk not in keys)
    ]


def _existing(rows: QuerySet[Login] | QuerySet[ApiKey], ids: set[int]) -> set[int]:
    return {pk for batch in batches(ids) for pk in rows.filter(pk__in=batch).values_list("pk", flat=True)}


def with_key(digest: str) -> Principal | None:
    key = _key.first(digest, now := timezone.now())
    if key is None:
        return None
    if key.last_used_at is None or now - key.last_used_at > LAST_USED_PRECISION:
        with suppress(OperationalError), writing():  # A full disk must not stop a key from reading.
            ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)
    return Principal(key.user, key=key)


def _valid_logins(now: datetime) -> QuerySet[Login]:
    return Login.objects.filter(user__is_active=True, expires_at__gt=now)


def _valid_keys(now: datetime) -> QuerySet[ApiKey]:
    return ApiKey.objects.filter(Q(expires_at=None) | Q(expires_at__gt=now), enabled=True, user__is_active=True)


@Prepared
def _login(public_id: str, now: datetime) -> QuerySet[Login]:
    return _valid_logins(now).select_related("user").filter(public_id=public_id)


@Prepared
def _key(digest: str, now: datetime) -> QuerySet[ApiKey]:
    return _valid_keys(now).select_related("user").filter(digest=digest)
