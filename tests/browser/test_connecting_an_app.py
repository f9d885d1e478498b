from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from tests.gateway.oauth_app import App
from tests.support.browser import assert_accessible
from tests.support.clients import PASSWORD


def test_an_app_is_let_in_after_signing_in_and_revoked_in_settings(browser, site, alice):
    callback = site.url.replace("127.0.0.1", "localhost") + "/healthz"  # Another origin, as an app's is.
    app = App(site, [callback])
    page = browser.open(path=app.address(redirect_uri=callback))
    page.get_by_label("Username").fill("alice")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("radio", name="Read only")).to_be_checked()
    assert_accessible(page)
    page.get_by_role("button", name="Allow").click()
    page.wait_for_url(f"{callback}?**")
    tokens = app.redeem(dict(parse_qsl(urlsplit(page.url).query))["code"], redirect_uri=callback)
    assert (tokens["scope"], app.status(tokens)) == ("read", 200)

    page.goto("/settings")
    page.get_by_role("button", name="Revoke Notes <b>").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("region", name="Connected apps").get_by_role("listitem")).to_have_count(0)
    assert app.status(tokens) == 401
