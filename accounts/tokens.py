"""Making credentials and checking their signatures. Nothing here touches the database, so the gate can use it."""

import hashlib
import secrets
from datetime import datetime, timedelta
from typing import Any, Literal

import jwt
from django.conf import settings
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

ACCESS_COOKIE = "longthread_access"
REFRESH_COOKIE = "longthread_refresh"
WAITING_COOKIE = "longthread_waiting"
KEY_PREFIX = "lt-"
KEY_TAG_LENGTH = 16

Use = Literal["access", "refresh", "waiting", "mcp", "mcp-refresh"]


def access_token(login_id: str) -> str:
    return _sign("access", timezone.now() + timedelta(seconds=settings.LONGTHREAD_ACCESS_SECONDS), sid=login_id)


def refresh_token(login_id: str, generation: int, expires_at: datetime) -> str:
    return _sign("refresh", expires_at, sid=login_id, gen=generation)


def waiting_token(user_id: int, stamp: str, lifetime: timedelta) -> str:
    """For a sign-in that waits for its second factor. It opens nothing else."""
    return _sign("waiting", timezone.now() + lifetime, uid=user_id, stamp=stamp)


def claims(token: str | None, use: Use) -> dict[str, Any] | None:
    if not token:
        return None
    try:
        return jwt.decode(token, _signing_key(), algorithms=["HS256"], audience=use, options={"require": ["exp"]})
    except (jwt.InvalidTokenError, UnicodeError):
        return None


def grant_token(use: Use, grant_id: str, generation: int, lifetime: timedelta) -> str:
    """For an app that a user has let into /mcp."""
    return _sign(use, timezone.now() + lifetime, sid=grant_id, gen=generation)


def new_api_key() -> str:
    """The key ends in a signature, which lets the gate turn away made-up keys without a query."""
    body = KEY_PREFIX + secrets.token_hex(20)
    return body + _key_tag(body)


def is_our_api_key(key: str) -> bool:
    return key.isascii() and constant_time_compare(key[-KEY_TAG_LENGTH:], _key_tag(key[:-KEY_TAG_LENGTH]))


def bearer(authorization: str) -> str:
    scheme, _, credential = authorization.partition(" ")
    return credential.strip() if scheme.lower() == "bearer" else ""


def digest(secret: str) -> str:
    """A fast hash is enough for secrets that are long and random."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _sign(use: Use, expires_at: datetime, **payload: object) -> str:
    return jwt.encode({**payload, "aud": use, "exp": expires_at}, _signing_key(), algorithm="HS256")


def _signing_key() -> bytes:
    return salted_hmac("accounts.tokens", "jwt", algorithm="sha256").digest()


def _key_tag(body: str) -> str:
    return salted_hmac("accounts.api_key", body, algorithm="sha256").hexdigest()[:KEY_TAG_LENGTH]
