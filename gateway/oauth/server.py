"""Authlib's authorization server, joined to grants: authorization codes with PKCE, refresh tokens and revocation."""

from dataclasses import dataclass
from typing import Any

from authlib.integrations.django_oauth2 import AuthorizationServer
from authlib.oauth2 import rfc6749, rfc7009, rfc7636, rfc9207
from django.utils import timezone

from accounts import tokens
from accounts.models import User
from gateway.models import Grant
from gateway.oauth import clients, grants
from gateway.oauth.clients import AUTH_METHODS, Client
from providers.types import Json


@dataclass
class Credential(rfc6749.AuthorizationCodeMixin, rfc6749.TokenMixin):
    """A code (generation 0) or a token, with the grant that it names."""

    grant: Grant
    generation: int
    redirect_uri: str = ""  # That the request must repeat.
    code_challenge_method = "S256"

    @property
    def code_challenge(self) -> str:
        return self.grant.code_challenge

    def get_redirect_uri(self) -> str:
        return self.redirect_uri

    def get_scope(self) -> str:
        """What a refresh may ask for. Its answer names what the user gave."""
        return f"{grants.READ} {grants.WRITE}"

    def check_client(self, client: Client) -> bool:
        return client.digest == self.grant.client_digest


class InvalidTargetError(rfc6749.OAuth2Error):
    error = "invalid_target"
    description = "The only resource here is this site's /mcp."


class Server(AuthorizationServer[Client, User]):
    def __init__(self, site: str, key_options: Json | None = None) -> None:
        """`key_options` is what the user has chosen on the consent page."""
        super().__init__(Client, Credential)
        self.site, self.key_options = site, key_options or {}
        self.register_grant(CodeFlow, [Pkce()])
        self.register_grant(RefreshFlow)
        self.register_endpoint(Revocation)
        self.register_extension(Issuer(site))
        self.register_token_generator("default", _next_tokens)

    def query_client(self, client_id: str) -> Client | None:
        return clients.find(client_id)

    def save_token(self, token: Json, request: Any) -> None:
        """Tokens are signed, so there is nothing to store."""

    def create_oauth2_request(self, request: Any) -> Any:
        wrapped = super().create_oauth2_request(request)
        for resource in wrapped.payload.datalist.get("resource", ()):
            if resource.partition("?")[0].rstrip("/").lower() not in (self.site, f"{self.site}/mcp"):
                raise InvalidTargetError()
        return wrapped


class Pkce(rfc7636.CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]

    def is_code_challenge_required(self, request: Any) -> bool:
        return True


@dataclass
class Issuer(rfc9207.IssuerParameter):
    site: str

    def get_issuer(self) -> str:
        return self.site


class CodeFlow(rfc6749.AuthorizationCodeGrant[Client, User, Credential]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: Server

    def save_authorization_code(self, code: str, request: Any) -> None:
        grants.create(
            request.framework_request,
            request.user,
            {"name": request.client.name, **self.server.key_options},
            client_digest=request.client.digest,
            redirect_uri=self.redirect_uri or "",
            code_digest=tokens.digest(code),
            code_challenge=request.payload.data["code_challenge"],
        )

    def query_authorization_code(self, code: str, client: Client) -> Credential | None:
        grant = grants.usable(code_digest=tokens.digest(code), client_digest=client.digest)
        if not grant or grant.generation or timezone.now() - grant.refreshed_at > grants.CODE_LIFETIME:
            return None
        # OAuth 2.1 lets the address be left out, since PKCE binds the code.
        return Credential(grant, 0, grant.redirect_uri if self.request.payload.redirect_uri else "")

    def delete_authorization_code(self, authorization_code: Credential) -> None:
        if not grants.advance(authorization_code.grant, 0):
            raise rfc6749.InvalidGrantError()

    def revoke_authorization_code_tokens(self, code: str, client: Client) -> None:
        """A code that comes twice has been copied."""
        if grant := grants.usable(code_digest=tokens.digest(code), client_digest=client.digest):
            grants.end(self.request.framework_request, grant)

    def authenticate_user(self, authorization_code: Credential) -> User:
        return authorization_code.grant.key.user


class RefreshFlow(rfc6749.RefreshTokenGrant[Client, User, Credential]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS

    def authenticate_refresh_token(self, refresh_token: str) -> Credential | None:
        found = _credential(refresh_token, "mcp-refresh")
        return found if found and grants.is_current(found.grant, found.generation) else None

    def revoke_old_credential(self, refresh_token: Credential) -> None:
        grants.advance(refresh_token.grant, refresh_token.generation)

    def revoke_refresh_token_tokens(self, refresh_token: str, client: Client) -> None:
        """A token that was replaced a while ago has been copied."""
        if (found := _credential(refresh_token, "mcp-refresh")) and found.check_client(client):
            grants.end(self.request.framework_request, found.grant, "refresh_token_reused")

    def authenticate_user(self, refresh_token: Credential) -> User:
        return refresh_token.grant.key.user


class Revocation(rfc7009.RevocationEndpoint[Client, User, Credential]):
    def query_token(self, token_string: str, token_type_hint: str) -> Credential | None:
        return _credential(token_string, "mcp" if token_type_hint == "access_token" else "mcp-refresh")

    def revoke_token(self, token: Credential, request: Any) -> None:
        grants.end(request.framework_request, token.grant)


def _credential(token: str, use: tokens.Use) -> Credential | None:
    claims = tokens.claims(token, use)
    return Credential(grant, claims["gen"]) if claims and (grant := grants.usable(public_id=claims["sid"])) else None


def _next_tokens(request: Any = None, **_others: Any) -> Json:
    spent = request.authorization_code or request.refresh_token
    return grants.new_tokens(spent.grant, spent.generation + 1)
