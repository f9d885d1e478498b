from datetime import timedelta

import httpx2
import pytest
from django.utils import timezone
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

from accounts.models import ApiKey
from gateway.models import Grant
from gateway.oauth import views
from gateway.tasks import delete_lapsed_grants
from tests.gateway.mcp_client import call
from tests.gateway.oauth_app import CALLBACK, App, query_of
from tests.gateway.talk import finish
from tests.support.clients import Caller


class Storage:
    tokens = info = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.info

    async def set_client_info(self, info):
        self.info = info


@pytest.fixture
def app(site):
    return App(site)


def age(**period):
    Grant.objects.update(refreshed_at=timezone.now() - timedelta(**period))


@pytest.mark.parametrize("method", ["none", "client_secret_basic", "client_secret_post"])
def test_the_official_client_finds_the_way_in_and_renews_its_token(site, alice, method):
    answers, storage = [], Storage()

    async def consent(address):
        assert "app.example" in alice.request("GET", address, expect=200).text
        answers.append(query_of(alice.request("POST", address, data={"allow": "1", "access": "write"})))

    async def callback():
        return AuthorizationCodeResult(**answers[-1])

    async def session():
        about = OAuthClientMetadata(client_name="Notes", redirect_uris=[CALLBACK], token_endpoint_auth_method=method)
        auth = OAuthClientProvider(f"{site.url}/mcp", about, storage, consent, callback)
        async with (
            httpx2.AsyncClient(auth=auth, trust_env=False) as http,
            Client(streamable_http_client(f"{site.url}/mcp", http_client=http)) as client,
        ):
            await client.call_tool("remember", {"text": "I keep a ferret"})
            first, auth.context.token_expiry_time = storage.tokens.refresh_token, 1
            recalled = await client.call_tool("recall", {"query": "ferret"})
            assert storage.tokens.refresh_token != first
            return recalled.structured_content

    assert "I keep a ferret" in str(finish(session())) and len(answers) == 1
    (grant,) = alice.get("/api/grants/")["results"]
    assert (grant["name"], grant["site"], grant["read_only"]) == ("Notes", "app.example", False)
    assert alice.get("/api/keys/")["results"] == []


@pytest.mark.parametrize(("asked", "chosen"), [("read write", "read"), ("read offline_access", "write")])
def test_an_app_writes_only_if_it_asked_to_and_the_user_agreed(site, app, alice, asked, chosen):
    tokens = app.refresh(app.redeem(app.code(alice, chosen, scope=asked)))
    assert tokens["scope"] == "read"
    assert "read-only" in call(Caller(site.url, tokens["access_token"]), "remember", text="I keep a ferret")


def test_a_token_opens_the_users_own_memory_at_mcp_and_nothing_else(app, alice):
    tokens = app.redeem(app.code(alice))
    paths = ("/mcp", "/mcp?end_user=ann", "/v1/chat/completions", "/api/conversations/")
    assert [app.status(tokens, path) for path in paths] == [200, 403, 401, 401]
    assert app.status({"access_token": tokens["refresh_token"]}) == 401


@pytest.mark.parametrize("way", ["settings", "app", "deactivation", "idleness"])
def test_a_grant_that_has_ended_opens_nothing(app, alice, outsider, way):
    tokens = app.redeem(app.code(alice))
    if way == "settings":
        path = f"/api/grants/{Grant.objects.get().pk}/"
        outsider.delete(path, 404)
        alice.delete(path)
    elif way == "app":
        app.send("/oauth/revoke", token=tokens["refresh_token"])
    elif way == "deactivation":
        alice.user.is_active = False
        alice.user.save()
    else:
        age(days=91)
        delete_lapsed_grants()
    assert app.status(tokens) == 401 and app.refresh(tokens, 400)["error"] == "invalid_grant"


def test_a_code_works_once_and_only_for_the_app_that_asked(site, app, alice):
    code = app.code(alice)
    App(site).redeem(code, 400)
    for wrong in ({"code_verifier": "w" * 43}, {"redirect_uri": f"{CALLBACK}2"}, {"resource": "https://b.example"}):
        app.redeem(code, 400, **wrong)
    tokens = app.redeem(code)
    app.redeem(code, 400)
    assert app.status(tokens) == 401
    late = app.code(alice)
    age(minutes=11)
    app.redeem(late, 400)


def test_a_replaced_refresh_token_works_for_a_moment_and_later_ends_the_grant(app, alice):
    old = app.redeem(app.code(alice))
    app.refresh(old)
    new = app.refresh(old)
    age(minutes=1)
    app.refresh(old, 400)
    assert app.status(new) == 401


@pytest.mark.once
def test_an_app_with_a_secret_must_show_it(site, alice):
    app = App(site, method="client_secret_post")
    code, others = app.code(alice), App(site, method="client_secret_post").info["client_secret"]
    app.redeem(code, 401)
    app.redeem(code, 401, client_secret=others)
    app.redeem(code, client_secret=app.info["client_secret"])


@pytest.mark.once
def test_nothing_is_granted_without_the_users_own_yes(site, app, alice):
    assert site.stranger().request("GET", app.address()).headers["Location"].startswith("/login/?next=%2Foauth")
    assert "Notes &lt;b&gt;" in alice.request("GET", app.address(allow="1"), expect=200).text
    alice.request("POST", app.address(), expect=403, data={"allow": "1"}, headers={"X-CSRFToken": "x" * 32})
    denied = query_of(alice.request("POST", app.address(), data={"deny": "1"}))
    assert (denied["error"], denied["state"], denied["iss"]) == ("access_denied", "s", site.url)
    mistakes = {"redirect_uri": "https://b.example/", "client_id": "x", "code_challenge": "", "resource": "https://b"}
    for name, value in (mistakes | {"code_challenge_method": "plain", "response_type": "token"}).items():
        alice.request("POST", app.address(**{name: value}), expect=400, data={"allow": "1"})
    assert not ApiKey.objects.exists()


@pytest.mark.once
def test_a_program_on_the_users_machine_may_listen_on_any_port(site, alice):
    app = App(site, ["http://127.0.0.1:1234/done", "cursor://app/done"])
    for uri in ("http://127.0.0.1:5678/done", "cursor://app/done"):
        app.redeem(app.code(alice, redirect_uri=uri), redirect_uri=uri)
    alice.request("GET", app.address(redirect_uri="http://127.0.0.1:5678/other"), expect=400)


@pytest.mark.once
def test_registration_is_checked_and_limited_and_stores_nothing(app, monkeypatch, queries):
    unsafe = ["http://app.example/", "javascript://x", "https://a.example@b.example/", f"{CALLBACK}#x", "a://[", 7]
    with queries() as made:
        for uri in unsafe:
            assert app.program.post("/oauth/register", {"redirect_uris": [uri]}, 400)["error"] == "invalid_redirect_uri"
        app.program.post("/oauth/register", [1], 400)
        app.program.post("/oauth/register", {"redirect_uris": [CALLBACK]}, 201)
    monkeypatch.setattr(views, "REGISTRATIONS_PER_HOUR", 0)
    assert made == [] and app.program.request("POST", "/oauth/register", {}, 429).headers["Retry-After"]
