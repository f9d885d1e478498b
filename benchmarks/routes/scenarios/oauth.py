"""An app that connects to /mcp through OAuth."""

import secrets

import httpx2
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from benchmarks.harness.server import Client
from benchmarks.routes.visitor import Visitor

# Nothing follows the redirect.
CALLBACK = "benchmark://callback"


def connected_app(visitor: Visitor) -> None:
    app, verifier = Client(visitor.server.url), secrets.token_urlsafe(48)
    visitor.call("GET /.well-known/oauth-protected-resource", by=app)
    visitor.call("GET /.well-known/oauth-authorization-server", by=app)
    about = {"client_name": visitor.name(), "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
    about["grant_types"] = ["authorization_code", "refresh_token"]
    client = {"client_id": visitor.call("POST /oauth/register", by=app, json=about).json()["client_id"]}
    query = client | {"response_type": "code", "redirect_uri": CALLBACK, "code_challenge_method": "S256"}
    query["code_challenge"] = create_s256_code_challenge(verifier)
    visitor.call("GET /oauth/authorize", params=query)
    allowed = visitor.call("POST /oauth/authorize", params=query, data={"allow": "1", "access": "write"})
    exchange = client | {"grant_type": "authorization_code", "redirect_uri": CALLBACK, "code_verifier": verifier}
    exchange["code"] = httpx2.URL(allowed.headers["Location"]).params["code"]
    tokens = visitor.call("POST /oauth/token", by=app, data=exchange).json()
    renewal = client | {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
    tokens = visitor.call("POST /oauth/token", note="refresh", by=app, data=renewal).json()
    visitor.call("DELETE /api/grants/{id}/", visitor.call("GET /api/grants/").json()["results"][0]["id"])
    visitor.call("POST /oauth/revoke", by=app, data=client | {"token": tokens["refresh_token"]})
