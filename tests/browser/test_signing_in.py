import re

from playwright.sync_api import expect

from accounts import signup, tokens
from accounts.models import User
from tests.browser.chat_page import ChatPage
from tests.support.authenticator import App
from tests.support.browser import assert_accessible
from tests.support.clients import PASSWORD, eventually


def submit(page, **fields):
    for name, value in fields.items():
        page.locator(f"input[name={name}]").fill(value)
    page.keyboard.press("Enter")


def test_the_first_account_asks_and_reloads_in_the_middle_of_the_reply(browser, held_reply):
    link = signup.first_admin_path()
    chat = ChatPage(page := browser.open(path=link, timezone_id="Asia/Shanghai"))
    expect(page.get_by_text("It will be the administrator.")).to_be_visible()
    submit(page, username="ada", password=PASSWORD)
    chat.send("Count for me")
    expect(chat.answers).to_have_text(held_reply.start)
    page.reload()
    expect(chat.answers).to_have_text(held_reply.start)
    held_reply.go_on()
    expect(chat.answers).to_have_text(held_reply.whole)
    expect(chat.questions).to_have_text(["Count for me"])
    assert User.objects.values_list("is_superuser", "time_zone").get() == (True, "Asia/Shanghai")
    assert "longthread" not in page.evaluate("document.cookie")
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("expired or was already used")


def test_signing_in_leads_to_the_wanted_page_and_signing_out_leaves_no_draft(browser, alice):
    # Signing out closes the socket, which may try to renew the login before the page has left.
    browser.allow("/api/auth/login/", "/api/auth/refresh/")
    alice.store("trip", "Pack the tent")
    chat = ChatPage(page := browser.open(path="/c/trip"))
    submit(page, username="alice", password="not the password")
    expect(page.get_by_role("alert")).to_contain_text("password")
    assert_accessible(page)
    submit(page, password=PASSWORD)
    expect(chat.questions).to_have_text(["Pack the tent"])
    chat.box.fill("A private draft")
    chat.pick("Account: alice", "Sign out")
    expect(page).to_have_url(re.compile("/login/$"))
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0


def test_a_reset_link_sets_a_password_and_signs_in(browser, alice, site):
    alice.user.refresh_from_db()
    page = browser.open(path=signup.password_reset_path(alice.user))
    submit(page, password="another long phrase")
    expect(ChatPage(page).box).to_be_visible()
    site.stranger().sign_in("alice", "another long phrase")


def test_an_expired_access_token_is_renewed_without_a_word(browser, chat, alice):
    browser.allow("status of 401")
    chat.visit().ask("First")
    chat.page.context.clear_cookies(name=tokens.ACCESS_COOKIE)
    chat.pick("Chat options", "Pin")
    expect(chat.sidebar.get_by_role("heading")).to_have_text(["Pinned"])
    expect(chat.ask("Second")).to_contain_text("You said: Second")


def test_a_login_that_ends_asks_to_sign_in_and_keeps_the_message(browser, chat, alice):
    browser.allow("status of 401", "WebSocket connection")
    chat.visit().ask("First")
    alice.user.logins.all().delete()
    expect(chat.dialog).to_contain_text("You are signed out")
    chat.press("Close")
    chat.send("Not lost")
    chat.dialog.get_by_role("link", name="Sign in").click()
    submit(chat.page, username="alice", password=PASSWORD)
    expect(chat.box).to_have_value("Not lost")
    expect(chat.questions).to_have_text(["First"])


def test_a_tab_left_open_follows_a_change_of_user_and_a_sign_out_in_another(browser, chat, alice, site):
    # 403: this tab can renew its login at the moment when the other one's sign-in replaces the CSRF token.
    browser.allow("status of 401", "status of 403", "status of 404", "WebSocket connection")
    alice.store("trip", "Pack the tent")
    expect(chat.visit("/c/trip").questions).to_have_text(["Pack the tent"])
    second = ChatPage(chat.page.context.new_page())
    (bob := site.person("bob").user).refresh_from_db()
    submit(second.visit(signup.password_reset_path(bob)).page, password="another long phrase")
    expect(chat.button("Account: bob")).to_be_visible()
    expect(chat.questions).to_have_count(0)
    second.pick("Account: bob", "Sign out")
    expect(chat.page).to_have_url(re.compile("/login/"))


def test_two_factor_sign_in_is_set_up_on_the_way_in_then_asked_for_and_renewed_in_settings(browser, alice):
    browser.allow("/api/auth/login/")
    User.objects.update(two_factor_required=True)
    page = browser.open(path="/settings")
    submit(page, username="Alice", password=PASSWORD)
    expect(page.get_by_role("img", name="Open in an authenticator app")).to_be_visible()
    assert_accessible(page)
    submit(page, code=(app := App(page.locator("code").inner_text().replace(" ", ""))).next_code())
    expect(codes := page.locator(".recovery-codes span")).to_have_count(10)
    recovery_code = codes.first.inner_text()
    page.get_by_role("button", name="I have saved them").click()
    expect(page.get_by_text("10 recovery codes left")).to_be_visible()

    page.context.clear_cookies()
    page.reload()
    submit(page, username="alice", password=PASSWORD)
    submit(page, code=recovery_code)
    expect(page.get_by_text("9 recovery codes left")).to_be_visible()
    page.get_by_role("button", name="New recovery codes").click()
    submit(page, password=PASSWORD, current_code=app.next_code())
    page.get_by_role("button", name="I have saved them").click()
    expect(page.get_by_text("10 recovery codes left")).to_be_visible()


def test_a_deleted_accounts_drafts_leave_its_other_devices_whether_open_or_closed(browser, chat, alice):
    browser.allow("status of 401", "WebSocket connection")
    closed = ChatPage(browser.open(alice, "/"))
    for device in (chat.visit(), closed):
        device.box.fill("A private draft")
        assert "A private draft" in device.page.evaluate("JSON.stringify(localStorage)")
    closed.page.goto("/healthz")
    alice.post("/api/auth/delete/", {"password": PASSWORD})
    closed.page.goto("/")
    for device in (chat, closed):
        expect(device.page).to_have_url(re.compile("/login/"))
        eventually(lambda device=device: device.page.evaluate("localStorage.length") == 0)
