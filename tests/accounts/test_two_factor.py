import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import Permission
from django.core.management import call_command

from accounts import signup, tokens
from accounts.models import Login, SignInRules, User
from tests.support.authenticator import App, turn_on
from tests.support.clients import PASSWORD
from tests.support.site import places_holding

STATE = "/api/auth/two-factor/"
once = pytest.mark.once


def at_the_second_step(site, name="alice"):
    (browser := site.stranger()).post("/api/auth/login/", {"username": name, "password": PASSWORD}, 401)
    return browser


def send(browser, code, expect=200, **fields):
    return browser.post("/api/auth/code/", {"code": code, **fields}, expect)


def by_api(browser):
    return browser.request("POST", "/api/auth/login/", {"username": "root", "password": PASSWORD})


def by_the_admins_form(browser):
    return browser.request("POST", "/admin/login/", data={"username": "root", "password": PASSWORD})


def by_reset_link(browser):
    token = signup.password_reset_path(User.objects.get()).partition("=")[2]
    return browser.request("POST", "/api/auth/reset/", {"token": token, "password": "another long one"})


def by_invite(browser):
    invite = signup.create_invite(None)[1].partition("=")[2]
    return browser.request("POST", "/api/auth/register/", {"username": "new", "password": PASSWORD, "invite": invite})


def assert_still_outside(browser, answer, code):
    assert answer.headers.get("Location", "").startswith("/code/") or answer.json()["error"]["code"] == code
    assert {cookie.name for cookie in browser.session.cookies} == {"csrftoken", tokens.WAITING_COOKIE}
    browser.get("/api/auth/me/", 401)


@once
@pytest.mark.parametrize("way_in", [by_api, by_the_admins_form, by_reset_link])
def test_no_way_in_skips_the_code(site, admin, way_in):
    app, browser = turn_on(admin), site.stranger()
    assert_still_outside(browser, way_in(browser), "code_required")
    own = App(browser.post(f"{STATE}secret/")["secret"])
    send(browser, own.next_code(), 403, secret=own.secret)
    assert send(browser, app.next_code())["username"] == "root"
    browser.request("GET", "/admin/", expect=200)
    send(browser, app.recovery_codes[0], 401)


@once
@pytest.mark.parametrize("way_in", [by_api, by_the_admins_form, by_reset_link, by_invite])
def test_where_it_is_required_every_way_in_sets_it_up_first(site, admin, way_in):
    admin.request("GET", "/admin/accounts/signinrules/", expect=302)
    admin.request("POST", "/admin/accounts/signinrules/1/change/", expect=302, data={"two_factor": "everyone"})
    assert_still_outside(browser := site.stranger(), way_in(browser), "authenticator_required")
    app = App(browser.post(f"{STATE}secret/")["secret"])
    send(browser, app.code(app.used), 403, secret=app.secret)
    send(browser, "123456", 403)
    assert len(send(browser, app.next_code(), secret=app.secret)["recovery_codes"]) == 10
    assert browser.get(STATE) == {"enabled": True, "required": True, "recovery_codes_left": 10}
    browser.post(f"{STATE}off/", {"password": PASSWORD, "current_code": app.next_code()}, 409)


@once
def test_a_login_that_lacks_a_required_factor_ends_at_its_next_renewal(admin, alice):
    SignInRules.objects.create(two_factor="staff")
    admin.post("/api/auth/refresh/", expect=401)
    alice.post("/api/auth/refresh/")
    User.objects.update(two_factor_required=True)
    alice.post("/api/auth/refresh/", expect=401)


def test_a_code_counts_once_even_from_several_browsers_at_a_time_and_none_is_stored(site, alice):
    app = turn_on(alice)
    for code in (app.next_code(), app.recovery_codes[0]):
        browsers = [at_the_second_step(site) for _ in range(3)]
        with ThreadPoolExecutor(3) as threads:
            sending = [threads.submit(each.request, "POST", "/api/auth/code/", {"code": code}) for each in browsers]
        assert sorted(each.result().status_code for each in sending) == [200, 403, 403]
    assert alice.get(STATE)["recovery_codes_left"] == 9
    assert places_holding(app.secret) == places_holding(app.recovery_codes[1].replace("-", "")) == []


@once
def test_a_code_counts_as_people_type_it(site, alice):
    app = turn_on(alice)
    full_width = app.next_code().translate(str.maketrans("0123456789", "０１２３４５６７８９"))
    send(at_the_second_step(site), f"{full_width[:3]} {full_width[3:]}")
    send(at_the_second_step(site), app.recovery_codes[0].upper().replace("-", " "))


@once
def test_guessing_is_throttled_across_sign_ins_and_leaves_the_recovery_codes_usable(site, alice, monkeypatch):
    monkeypatch.setattr("accounts.two_factor.GUESSES", {10**9: 2})
    app = turn_on(alice)
    for step in range(2):
        send(at_the_second_step(site), app.code(step), 403)
    send(browser := at_the_second_step(site), app.next_code(), 429)
    send(browser, app.recovery_codes[0])


@once
def test_a_new_password_ends_a_sign_in_that_waits_for_its_code(site, alice):
    app, browser = turn_on(alice), at_the_second_step(site)
    alice.post("/api/auth/password/", {"current_password": PASSWORD, "password": "another long one"})
    assert send(browser, app.next_code(), 401)["error"]["code"] == "sign_in_expired"


@once
def test_changing_it_takes_the_password_and_a_code_and_turning_it_on_ends_other_logins(site, alice):
    phone, program = site.stranger().sign_in("alice"), alice.with_key()
    old = turn_on(alice)
    phone.get("/api/auth/me/", 401)
    program.get(STATE, 403)
    fresh = App(alice.post(f"{STATE}secret/")["secret"])
    for route in ("", "off/", "recovery-codes/"):
        for proof in ({"password": PASSWORD}, {"current_code": old.recovery_codes[0]}):
            alice.post(STATE + route, {"secret": fresh.secret, "code": App(fresh.secret).next_code(), **proof}, 403)
    new = turn_on(alice, current_code=old.recovery_codes[0])
    send(at_the_second_step(site), old.recovery_codes[1], 403)
    alice.post(f"{STATE}off/", {"password": PASSWORD, "current_code": new.next_code()}, 204)
    site.stranger().sign_in("alice")


@once
def test_an_admin_or_the_servers_owner_resets_it_and_lesser_staff_cannot(site, admin, alice):
    turn_on(alice)
    turn_on(admin)
    clerk = site.person("clerk", is_staff=True)

    def reset(target):
        fields = {"action": "reset_two_factor", "_selected_action": target.user.pk}
        clerk.request("POST", "/admin/accounts/user/", data=fields)
        return not Login.objects.filter(user=target.user).exists()

    clerk.user.user_permissions.add(Permission.objects.get(codename="change_user"))
    assert not reset(alice)
    clerk.user.user_permissions.add(Permission.objects.get(codename="read_transcript"))
    assert (reset(alice), reset(admin)) == (True, False)
    call_command("reset_two_factor", "root", stdout=io.StringIO())
    for name in ("alice", "root"):
        site.stranger().sign_in(name)
