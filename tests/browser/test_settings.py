import re

from playwright.sync_api import expect

from accounts.models import ApiKey, User
from tests.support.browser import assert_accessible
from tests.support.clients import PASSWORD, Caller, eventually


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_instructions_reach_the_model_and_usage_counts_the_reply(page, alice, provider, site):
    page.goto("/settings")
    page.get_by_label("Custom instructions").fill("Call me Al.")
    press(page, "Save instructions")
    expect(page.get_by_role("alert")).to_have_text("Saved")
    page.get_by_role("switch", name="Memory").click()
    expect(page.get_by_role("switch", name="Memory")).not_to_be_checked()
    press(page, "Dark")
    alice.ask("c", "Hello")
    site.settle()
    assert "Call me Al." in provider.requests[0]["messages"][0]["content"]
    assert alice.get("/api/auth/me/")["memory_enabled"] is False
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    spent = alice.get("/api/usage/")["tokens_today"]
    expect(page.get_by_role("region", name="Usage")).to_contain_text(re.compile(rf"{spent} of [\d,]+ tokens today"))
    assert spent > 0
    assert_accessible(page)


def test_a_key_is_shown_once_and_works_until_it_is_revoked(page, site):
    page.goto("/settings")
    press(page, "New key")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill("Shop")
    dialog.get_by_role("radio", name="Integration").check()
    dialog.get_by_label("Only for this end user").fill("customer-7")
    dialog.get_by_label("Expires").select_option(label="In 30 days")
    dialog.get_by_label("Tokens a day").fill("5000")
    dialog.get_by_label("Remember chats").check()
    dialog.get_by_label("Read-only").check()
    press(dialog, "Create key")
    secret = dialog.locator("code").first.inner_text()
    press(dialog, "Done")
    listed = page.get_by_role("region", name="API keys").get_by_role("listitem")
    expect(listed).to_contain_text("Only for customer-7 · 5,000 tokens a day · Expires")
    assert secret not in page.content()
    assert ApiKey.objects.values_list("personal", "remember", "read_only").get() == (False, True, True)
    site.callers.append(program := Caller(site.url, secret))
    program.get("/api/conversations/")
    press(page, "Revoke Shop")
    press(dialog, "Revoke")
    expect(listed).to_have_count(0)
    program.get("/api/conversations/", expect=401)


def test_a_key_is_changed_and_devices_are_signed_out_singly_or_with_the_keys_by_a_new_password(page, site):
    phone, laptop = site.stranger(), site.stranger()
    phone.session.headers["User-Agent"] = "Mozilla/5.0 (iPhone) AppleWebKit/605.1.15 Mobile/15E148 Safari/604.1"
    phone.sign_in("alice")
    program = laptop.sign_in("alice").with_key(name="Shop", end_user="bob")
    laptop.post("/api/assistants/", {"name": "Porter"})
    laptop.patch(f"/api/keys/{program.key_id}/", {"enabled": False})
    page.goto("/settings")
    press(page, "Turn on")
    expect(page.get_by_text("Switched off", exact=True)).to_have_count(0)
    press(page, "Assistants")
    page.get_by_label("Porter").check()
    press(page.get_by_role("dialog"), "Save")
    eventually(lambda: program.get("/api/assistants/")["results"])
    devices = page.get_by_role("list", name="Signed-in devices").get_by_role("listitem")
    press(devices.filter(has_text="Safari · iPhone"), "Sign out")
    expect(devices).to_have_count(2)
    phone.get("/api/auth/me/", expect=401)
    press(page, "Change password")
    page.get_by_label("Current password").fill(PASSWORD)
    page.get_by_label("New password").fill("another long phrase")
    press(page, "Save password")
    expect(devices).to_have_text([re.compile("This device")])
    laptop.get("/api/auth/me/", expect=401)
    expect(page.get_by_text("Shop")).to_have_count(0)


def test_deleting_the_account_needs_its_password(browser, page, alice):
    browser.allow("/api/auth/delete/")
    page.goto("/settings")
    press(page, "Delete account")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Password").fill("a guess")
    press(dialog, "Delete for good")
    expect(dialog.get_by_role("alert")).to_contain_text("password")
    dialog.get_by_label("Password").fill(PASSWORD)
    press(dialog, "Delete for good")
    expect(page).to_have_url(re.compile("/login/$"))
    assert not User.objects.exists()


def test_the_language_holds_on_every_page_and_device(browser, page, alice):
    page.goto("/settings")
    page.get_by_label("Language").select_option("zh-hans")
    expect(page.get_by_role("heading", level=1)).to_have_text("设置")
    elsewhere = browser.open(alice, "/")
    expect(elsewhere.get_by_label("消息", exact=True)).to_be_visible()
    page.get_by_label("语言").select_option("")
    expect(page.get_by_role("heading", level=1)).to_have_text("Settings")
