"""API keys at rest. Each is sealed together with its address, so it can never be sent to another."""

import base64
from functools import lru_cache

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils.crypto import salted_hmac


def seal(api_key: str, base_url: str) -> str:
    return cipher(settings.SECRET_KEY, base_url).encrypt(api_key.encode()).decode() if api_key else ""


def unseal(sealed: str, base_url: str) -> str | None:
    """None if the address or the site's secret is not the one that it was sealed with."""
    return _unseal(sealed, base_url, settings.SECRET_KEY) if sealed else ""


@lru_cache(maxsize=64)
def _unseal(sealed: str, base_url: str, secret: str) -> str | None:
    try:
        return cipher(secret, base_url).decrypt(sealed).decode()
    except InvalidToken:
        return None


def cipher(secret: str, purpose: str) -> Fernet:
    # Stored keys depend on this salt.
    key = salted_hmac("providers.sealing", purpose, secret, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
