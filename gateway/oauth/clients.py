"""Apps that have registered. An app's id is its signed registration, so an anonymous caller stores nothing here."""

import re
import secrets
from dataclasses import dataclass

from authlib.oauth2.rfc6749 import ClientMixin
from authlib.oauth2.rfc7591 import InvalidClientMetadataError, InvalidRedirectURIError
from django.core import signing
from django.utils.crypto import constant_time_compare, salted_hmac

from accounts import tokens
from gateway.oauth.grants import READ, WRITE
from providers.types import Json

AUTH_METHODS = ["client_secret_basic", "client_secret_post", "none"]
GRANT_TYPES = ["authorization_code", "refresh_token"]
NAME_CHARACTERS = 100
# They travel in the id, and so in the consent page's address.
REDIRECT_CHARACTERS = 2000

_LOOPBACK = re.compile(r"http://(localhost|127\.0\.0\.1|\[::1\])(?::\d{1,5})?(?=[/?]|$)")
_WEB = re.compile(r"https://[\w.-]+(?::\d{1,5})?(?=[/?]|$)", re.ASCII)
# Such as cursor://, which a desktop program has claimed. A browser would open the excepted ones itself.
_APP_SCHEME = re.compile(r"(?!(?:https?|wss?|ftp|file|data|blob|about|javascript|vbscript):)[a-z][a-z0-9+.-]{,200}:/")
# Printable ASCII, without a fragment, a backslash or brackets beyond the start.
_PLAIN = re.compile(r"(?:http://\[::1\])?[!$-Z^-~]*")


@dataclass(frozen=True)
class Client(ClientMixin):
    id: str
    name: str
    redirect_uris: list[str]
    is_public: bool

    @property
    def digest(self) -> str:
        return tokens.digest(self.id)

    @property
    def secret(self) -> str:
        return salted_hmac("gateway.oauth.secret", self.id, algorithm="sha256").hexdigest()

    def get_client_id(self) -> str:
        return self.id

    def get_default_redirect_uri(self) -> str | None:
        return self.redirect_uris[0] if len(self.redirect_uris) == 1 else None

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return _without_loopback_port(redirect_uri) in map(_without_loopback_port, self.redirect_uris)

    def get_allowed_scope(self, scope: str | None) -> str:
        """Apps also ask for scopes of their own, which mean nothing here."""
        return READ if {READ, WRITE} & set((scope or "").split()) == {READ} else f"{READ} {WRITE}"

    def check_client_secret(self, client_secret: str) -> bool:
        return constant_time_compare(client_secret, self.secret)

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method == "none") == self.is_public

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in GRANT_TYPES


def register(asked: Json) -> Json:
    """The answer to a registration, as RFC 7591 has it. What the server has no use for is left out."""
    uris, name = asked.get("redirect_uris"), asked.get("client_name") or ""
    method = asked.get("token_endpoint_auth_method") or AUTH_METHODS[0]
    if not (uris and isinstance(uris, list) and all(isinstance(uri, str) and _is_safe(uri) for uri in uris)):
        raise InvalidRedirectURIError("Give redirect_uris that use https, a loopback address or an app's own scheme.")
    if sum(map(len, uris)) > REDIRECT_CHARACTERS:
        raise InvalidRedirectURIError(f"The redirect_uris can have {REDIRECT_CHARACTERS} characters in all.")
    if method not in AUTH_METHODS:
        raise InvalidClientMetadataError(f"token_endpoint_auth_method must be one of: {', '.join(AUTH_METHODS)}.")
    if not isinstance(name, str):
        raise InvalidClientMetadataError("client_name must be a string.")
    name = "".join(filter(str.isprintable, name)).strip()[:NAME_CHARACTERS] or "MCP"
    # The random part keeps a second registration of the same details from learning the first one's secret.
    fields = [secrets.token_urlsafe(12), name, uris, method == "none"]
    client = Client(_signer().sign_object(fields, compress=True), name, uris, method == "none")
    secret = {} if client.is_public else {"client_secret": client.secret, "client_secret_expires_at": 0}
    registered = {"client_id": client.id, "client_name": name, "redirect_uris": uris, **secret}
    return registered | {"token_endpoint_auth_method": method, "grant_types": GRANT_TYPES, "response_types": ["code"]}


def find(client_id: str) -> Client | None:
    try:
        _random, *fields = _signer().unsign_object(client_id)
    except signing.BadSignature:
        return None
    return Client(client_id, *fields)


def _signer() -> signing.Signer:
    return signing.Signer(sep=".", salt="gateway.oauth.client")  # A colon would end the id in Basic authentication.


def _is_safe(uri: str) -> bool:
    return bool(_PLAIN.fullmatch(uri)) and any(kind.match(uri) for kind in (_WEB, _LOOPBACK, _APP_SCHEME))


def _without_loopback_port(uri: str) -> str:
    """A program on the user's machine listens on whichever port is free."""
    return f"http://{match[1]}{uri[match.end() :]}" if (match := _LOOPBACK.match(uri)) else uri
