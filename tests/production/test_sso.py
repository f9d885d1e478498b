import html
import re
from urllib.parse import parse_qs, urlsplit

import pytest
import requests

from accounts import signup
from accounts.models import User
from tests.production.identity_provider import CLIENT, IdentityProvider, new_key
from tests.support.authenticator import turn_on
from tests.support.clients import PASSWORD
from tests.support.process import free_port

PEOPLE = {
    "ana": {"email": "ana@example.com", "email_verified": True, "preferred_username": "Ana María"},
    "unverified": {"email": "boss@example.com", "email_verified": False},
    "elsewhere": {"email": "eve@notexample.com", "email_verified": True},
    "emile": {"email": "emile@example.com", "email_verified": True, "preferred_username": "Émile"},
    "entra": {"email": "ana@example.com", "name": "Ana"},
    "namesake": {"email": "alice@example.com", "email_verified": True, "preferred_username": "alice"},
}


@pytest.fixture(scope="module")
def issuer():
    with IdentityProvider(PEOPLE).running() as running:
        yield running


@pytest.fixture(autouse=True)
def _configured(issuer, settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    settings.OIDC_ISSUER, (settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET) = issuer.url, CLIENT
    settings.OIDC_LABEL, settings.OIDC_SIGNUP_DOMAINS = "Example ID", ["example.com"]


def begin(browser, **query):
    return browser.request("GET", "/sso/start/", params=query, expect=302).headers["Location"]


def at_provider(url, subject):
    """Returns the address to which the provider sends the browser back."""
    return requests.post(url, data={"sub": subject}, allow_redirects=False).headers["Location"]


def sign_on(browser, subject, **query):
    return browser.request("GET", at_provider(begin(browser, **query), subject))


def link_form(browser, **fields):
    return browser.request("POST", "/sso/link/", data={"password": PASSWORD, **fields})


def connect(browser, subject):
    onward = html.unescape(re.search(r'href="(http[^"]+)"', link_form(browser).text)[1])
    return browser.request("GET", at_provider(onward, subject))


def test_someone_of_an_admitted_domain_gets_an_ordinary_account_and_comes_back_to_it(site):
    first, second = site.stranger(), site.stranger()
    assert "Example ID" in first.request("GET", "/login/").text
    assert sign_on(first, "ana", next="/c/chat").headers["Location"] == "/c/chat"
    first.ask("chat", "Hello")
    assert sign_on(second, "ana", next="//elsewhere.test").headers["Location"] == "/"
    assert len(second.messages("chat")) == 2
    user = User.objects.get()
    assert (user.username, user.is_staff, user.has_usable_password()) == ("Ana-María", False, False)


@pytest.mark.parametrize("subject", ["unverified", "elsewhere"])
def test_an_account_at_the_provider_admits_nobody_by_itself(site, subject):
    assert sign_on(site.stranger(), subject).status_code == 403
    assert not User.objects.exists()


def test_closed_sign_up_holds_for_single_sign_on_too(site, settings):
    settings.LONGTHREAD_SIGNUP = "closed"
    assert sign_on(site.stranger(), "ana").status_code == 403


def test_an_invite_admits_one_person(site):
    invite = signup.create_invite(None)[1].partition("=")[2]
    assert f"/sso/start/?invite={invite}" in site.stranger().request("GET", f"/signup/?invite={invite}").text
    assert sign_on(site.stranger(), "elsewhere", invite=invite).status_code == 302
    assert sign_on(site.stranger(), "unverified", invite=invite).status_code == 403


def test_the_first_admins_link_makes_no_account_by_single_sign_on(site):
    invite = signup.create_invite(None, first_admin=True)[1].partition("=")[2]
    refused = sign_on(site.stranger(), "ana", invite=invite)
    assert (refused.status_code, User.objects.count()) == (403, 0)
    assert "signs up with a password" in refused.text
    assert signup.usable_invite(invite)


def test_the_same_name_and_address_do_not_open_an_existing_account(site):
    site.person("alice", email="alice@example.com").store("chat", "Private")
    sign_on(browser := site.stranger(), "namesake")
    assert browser.get("/api/auth/me/")["username"].startswith("alice-")
    assert browser.get("/api/conversations/")["results"] == []


def test_a_namesake_with_an_accented_capital_gets_an_account_too(site):
    site.person("Émile")
    assert sign_on(browser := site.stranger(), "emile").status_code == 302
    assert browser.get("/api/auth/me/")["username"].startswith("Émile-")


@pytest.mark.parametrize(("subject", "status"), [("ana", 302), ("elsewhere", 403)])
def test_the_user_info_says_whether_the_tokens_address_is_verified(site, issuer, monkeypatch, subject, status):
    monkeypatch.setattr(issuer, "spoil", {"email": "ana@example.com"})
    assert sign_on(site.stranger(), subject).status_code == status


def test_a_deactivated_account_stays_out(site):
    sign_on(site.stranger(), "ana")
    User.objects.update(is_active=False)
    assert sign_on(site.stranger(), "ana").status_code == 403


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(site):
    browser, other = site.stranger(), site.stranger()
    url = begin(browser)
    assert parse_qs(urlsplit(url).query)["code_challenge_method"] == ["S256"]
    back = at_provider(url, "ana")
    begin(other)
    other.request("GET", back, expect=400)
    other.get("/api/auth/me/", expect=401)
    browser.request("GET", back, expect=302)
    browser.request("GET", back, expect=400)


@pytest.mark.parametrize("spoil", [{"nonce": "other"}, {"aud": "other"}, {"iss": "https://other.test"}, {"exp": 1}])
def test_a_token_for_another_sign_in_site_issuer_or_time_is_refused(site, issuer, monkeypatch, spoil):
    monkeypatch.setattr(issuer, "spoil", spoil)
    assert "did not confirm" in sign_on(site.stranger(), "ana").text
    assert not User.objects.exists()


def test_a_token_that_the_providers_keys_did_not_sign_is_refused(site, issuer, monkeypatch):
    monkeypatch.setattr(issuer, "signing_key", new_key())
    assert sign_on(site.stranger(), "ana").status_code == 403


def test_another_site_cannot_set_a_sign_in_off(site):
    answer = site.stranger().request("GET", "/sso/start/", headers={"Sec-Fetch-Site": "cross-site"})
    assert answer.headers["Location"] == "/login/"


def test_a_wrong_issuer_is_logged_with_what_it_answered(site, settings, caplog):
    settings.OIDC_ISSUER += "/wrong"
    site.stranger().request("GET", "/sso/start/", expect=502)
    assert "Cannot reach OIDC_ISSUER: 404" in caplog.text


def test_an_alias_for_the_issuer_is_logged_with_the_fix(site, issuer, settings, caplog):
    settings.OIDC_ISSUER = issuer.url.replace("http", "HTTP")
    site.stranger().request("GET", "/sso/start/", expect=403)
    assert "goes by another name than OIDC_ISSUER" in caplog.text


def test_a_provider_that_is_down_is_named(site, settings):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert "Example ID cannot be reached" in site.stranger().request("GET", "/sso/start/", expect=502).text


def test_an_account_is_connected_and_disconnected_with_its_password(site, alice, outsider):
    assert link_form(alice, password="a guess").status_code == 403
    assert connect(alice, "elsewhere").status_code == 302
    assert connect(outsider, "elsewhere").status_code == 409
    sign_on(browser := site.stranger(), "elsewhere")
    assert browser.get("/api/auth/me/")["username"] == "alice"
    link_form(alice, unlink="")
    assert sign_on(site.stranger(), "elsewhere").status_code == 403


@pytest.mark.parametrize(("vouched", "status"), [({"xms_edov": True}, 302), ({"xms_edov": False}, 403), ({}, 403)])
def test_entra_id_admits_by_domain_when_it_vouches_for_the_address(site, issuer, monkeypatch, caplog, vouched, status):
    monkeypatch.setattr(issuer, "spoil", {"tid": "tenant", "email": "ana@Example.com", **vouched})
    assert sign_on(site.stranger(), "entra").status_code == status
    assert ("add the optional claims" in caplog.text) == (not vouched)


@pytest.mark.parametrize(
    ("claims", "status"),
    [
        ({"email": "ana@second.example", "hd": "example.com"}, 302),
        ({"iss": "accounts.google.com", "email": "ana@example.com", "hd": "example.com"}, 302),
        ({"email": "ana@example.com"}, 403),
    ],
)
def test_google_admits_by_organisation_and_not_by_address(site, issuer, monkeypatch, claims, status):
    monkeypatch.setattr("accounts.sso.provider.GOOGLE", issuer.url)
    monkeypatch.setattr(issuer, "spoil", {"email_verified": True, **claims})
    answer = sign_on(site.stranger(), "ana")
    assert (answer.status_code, "did not confirm" in answer.text) == (status, False)


def test_single_sign_on_asks_for_the_second_factor_too(site):
    sign_on(first := site.stranger(), "ana")
    app = turn_on(first)
    second = site.stranger()
    assert sign_on(second, "ana", next="/c/chat").headers["Location"] == "/code/?next=%2Fc%2Fchat"
    second.get("/api/auth/me/", 401)
    assert second.post("/api/auth/code/", {"code": app.next_code()})["username"] == "Ana-María"
