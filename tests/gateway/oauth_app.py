"""An app that connects through OAuth."""

from urllib.parse import parse_qsl, urlencode, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge

from tests.support.clients import Caller

CALLBACK = "https://app.example/callback"
VERIFIER = "v" * 43
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def query_of(response):
    return dict(parse_qsl(urlsplit(response.headers["Location"]).query))


class App:
    """An OAuth client, step by step."""

    def __init__(self, site, uris=(CALLBACK,), method="none"):
        self.site, self.program = site, Caller(site.url, "none")
        del self.program.session.headers["Authorization"]
        asked = {"client_name": "Notes <b>", "redirect_uris": uris, "token_endpoint_auth_method": method}
        self.info = self.program.post("/oauth/register", asked, 201)

    def address(self, **changes):
        asked = {"response_type": "code", "client_id": self.info["client_id"], "redirect_uri": CALLBACK, "state": "s"}
        asked |= {"code_challenge": create_s256_code_challenge(VERIFIER), "code_challenge_method": "S256", **changes}
        return "/oauth/authorize?" + urlencode({name: value for name, value in asked.items() if value})

    def code(self, person, access="write", **changes):
        return query_of(person.request("POST", self.address(**changes), data={"allow": "1", "access": access}))["code"]

    def send(self, path="/oauth/token", expect=200, **form):
        return self.program.post(path, None, expect, data={"client_id": self.info["client_id"], **form})

    def redeem(self, code, expect=200, **changes):
        form = {"grant_type": "authorization_code", "redirect_uri": CALLBACK, "code_verifier": VERIFIER}
        return self.send(expect=expect, code=code, **form | changes)

    def refresh(self, tokens, expect=200):
        return self.send(expect=expect, grant_type="refresh_token", refresh_token=tokens["refresh_token"])

    def status(self, tokens, path="/mcp"):
        caller = Caller(self.site.url, tokens["access_token"])
        return caller.request("POST", path, LIST, headers={"Accept": "application/json, text/event-stream"}).status_code
