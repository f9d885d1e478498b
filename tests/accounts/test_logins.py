import io
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest import mock

import pytest
from django.core.management import call_command
from django.utils import timezone
from websockets.exceptions import ConnectionClosed

from accounts import logins, signup, tasks, tokens
from accounts.models import ApiKey, AuditEvent, Login, User
from tests.support.clients import PASSWORD


def register(caller, username, expect, **fields):
    return caller.post("/api/auth/register/", {"username": username, "password": PASSWORD, **fields}, expect)


def token_in(path):
    return path.partition("=")[2]


def assert_closed(socket):
    with pytest.raises(ConnectionClosed, match="4401"):
        socket.receive()


def test_the_first_admins_link_works_once_and_then_sign_up_is_by_invite(site):
    first = token_in(signup.first_admin_path())
    assert '"needs_admin": true' in site.stranger().request("GET", "/login/").text
    register(site.stranger(), "early", 403)
    assert register(site.stranger(), "owner", 201, invite=first)["is_staff"]
    register(site.stranger(), "second", 403, invite=first)
    assert signup.first_admin_path() is None
    assert not signup.awaits_first_admin()
    invite = token_in(signup.create_invite(None)[1])
    register(site.stranger(), "OWNER", 409, invite=invite)
    assert not register(site.stranger(), "李白", 201, invite=invite)["is_staff"]
    register(site.stranger(), "third", 403, invite=invite)


def test_open_sign_up_never_makes_an_admin_and_closed_takes_no_invite(site, settings):
    settings.LONGTHREAD_SIGNUP = "open"
    assert not register(site.stranger(), "first", 201)["is_staff"]
    weak = site.stranger().post("/api/auth/register/", {"username": "weak", "password": "password"}, 400)
    assert "too common" in weak["error"]["message"]
    settings.LONGTHREAD_SIGNUP = "closed"
    register(site.stranger(), "second", 403, invite=token_in(signup.create_invite(None)[1]))


def test_tokens_live_in_httponly_samesite_cookies_and_nowhere_else(site, alice):
    response = site.stranger().request("POST", "/api/auth/login/", {"username": "alice", "password": PASSWORD}, 200)
    for name in (tokens.ACCESS_COOKIE, tokens.REFRESH_COOKIE):
        (cookie,) = (each for each in response.cookies if each.name == name)
        assert cookie.has_nonstandard_attr("HttpOnly")
        assert cookie.get_nonstandard_attr("SameSite") == "Lax"
        assert cookie.value not in response.text


def test_cookie_writes_need_the_csrf_token_login_included(alice):
    for path in ("/api/auth/login/", "/api/auth/refresh/", "/api/conversations/", "/api/keys/"):
        for headers in ({"X-CSRFToken": ""}, {"Origin": "https://elsewhere.example"}):
            assert alice.post(path, {}, 403, headers=headers)["error"]["code"] == "csrf_failed"


def test_tabs_that_refresh_at_once_stay_signed_in_but_a_stale_token_ends_the_login(site, alice):
    tabs = [site.stranger() for _ in range(5)]
    for tab in tabs:
        tab.session.cookies.update(alice.session.cookies)
    with ThreadPoolExecutor(5) as threads:
        assert [each["username"] for each in threads.map(lambda tab: tab.post("/api/auth/refresh/"), tabs)] == [
            "alice"
        ] * 5
    assert tabs[0].session.cookies[tokens.REFRESH_COOKIE] != alice.session.cookies[tokens.REFRESH_COOKIE]
    Login.objects.update(refreshed_at=timezone.now() - timedelta(minutes=5))
    alice.post("/api/auth/refresh/", expect=401)
    tabs[0].get("/api/auth/me/", 401)


def test_a_page_renews_an_expired_access_cookie_by_itself(alice):
    del alice.session.cookies[tokens.ACCESS_COOKIE]
    alice.get("/api/auth/me/", 401)
    alice.request("GET", "/", expect=200)
    assert alice.get("/api/auth/me/")["username"] == "alice"


def test_logout_ends_that_login_and_its_sockets_and_no_others(site, alice):
    phone, program, copied = site.stranger().sign_in("alice"), alice.with_key(), site.stranger()
    copied.session.cookies.update(alice.session.cookies)
    ended, *others = alice.socket(), phone.socket(), program.socket()
    alice.post("/api/auth/logout/", expect=204)
    assert_closed(ended)
    copied.get("/api/auth/me/", 401)
    copied.post("/api/auth/refresh/", expect=401)
    for socket in others:
        socket.settle()


def test_a_password_change_signs_the_other_devices_out(site, alice):
    phone = site.stranger().sign_in("alice")
    socket = phone.socket()
    alice.post("/api/auth/password/", {"current_password": "wrong", "password": "another long one"}, 403)
    alice.post("/api/auth/password/", {"current_password": PASSWORD, "password": "another long one"}, 200)
    assert_closed(socket)
    phone.get("/api/auth/me/", 401)
    assert [device["current"] for device in alice.get("/api/devices/")["results"]] == [True]


def test_a_reset_link_works_once(site, alice):
    body = {"token": token_in(signup.password_reset_path(User.objects.get())), "password": "another long one"}
    site.stranger().post("/api/auth/reset/", body, 200)
    site.stranger().post("/api/auth/reset/", body, 403)
    alice.get("/api/auth/me/", 401)


def test_deactivation_closes_every_socket_and_refuses_every_key(alice):
    program = alice.with_key()
    sockets = alice.socket(), program.socket()
    alice.user.is_active = False
    alice.user.save()
    for socket in sockets:
        assert_closed(socket)
    program.get("/api/conversations/", 401)
    alice.post("/api/auth/login/", {"username": "alice", "password": PASSWORD}, 401)


def test_a_key_is_hashed_shown_once_and_revoked_at_once(alice):
    program, other = alice.with_key(), alice.with_key()
    assert program.key not in str(alice.get("/api/keys/")) + str(list(ApiKey.objects.values()))
    program.post("/api/keys/", {"name": "more"}, 403)
    socket = program.socket()
    alice.delete(f"/api/keys/{program.key_id}/")
    assert_closed(socket)
    program.get("/api/conversations/", 401)
    other.get("/api/conversations/")


def test_a_frame_is_checked_against_sql_even_if_no_event_told_of_the_revocation(alice, provider):
    socket = alice.socket()
    User.objects.update(is_active=False)
    socket.say("chat", "Hi")
    assert_closed(socket)
    assert provider.requests == []


def test_guessing_passwords_is_throttled_whatever_address_is_claimed(site, alice, monkeypatch):
    monkeypatch.setattr("accounts.logins.THROTTLE_SECONDS", 10**9)
    guesser = site.stranger()
    for attempt in range(10):
        headers = {"X-Forwarded-For": f"198.51.100.{attempt}"}
        guesser.post("/api/auth/login/", {"username": "alice", "password": "guess"}, 401, headers=headers)
    response = guesser.request("POST", "/api/auth/login/", {"username": "alice", "password": PASSWORD}, 429)
    assert int(response.headers["Retry-After"]) > 0


def test_a_login_that_has_lapsed_unused_leaves_the_list_of_devices(site, alice):
    Login.objects.update(refreshed_at=timezone.now() - timedelta(days=15))
    current = site.stranger().sign_in("alice")
    tasks.delete_what_has_lapsed()
    assert [each["current"] for each in current.get("/api/devices/")["results"]] == [True]


def test_a_name_signs_in_in_any_case_unless_two_older_accounts_share_it(site):
    site.person("émile")
    assert site.stranger().sign_in("Émile").get("/api/auth/me/")["username"] == "émile"
    register(site.stranger(), "ÉMILE", 409, invite=token_in(signup.create_invite(None)[1]))
    for name in ("bob", "BOB"):
        assert site.person(name).get("/api/auth/me/")["username"] == name
    site.stranger().post("/api/auth/login/", {"username": "Bob", "password": PASSWORD}, 401)


def by_reset_link(site, alice, admin):
    body = {"token": token_in(signup.password_reset_path(User.objects.named("alice"))), "password": "another long one"}
    site.stranger().post("/api/auth/reset/", body)


def by_the_admins_form(site, alice, admin):
    fields = {"password1": "another long one", "password2": "another long one", "usable_password": "true"}
    admin.request("POST", f"/admin/accounts/user/{alice.user.pk}/password/", expect=302, data=fields)


def by_command(site, alice, admin):
    with mock.patch("getpass.getpass", return_value="another long one"):
        call_command("changepassword", "alice", stdout=io.StringIO())


def by_deactivation_that_is_undone(site, alice, admin):
    for active in ({}, {"is_active": "on"}):
        form = f"/admin/accounts/user/{alice.user.pk}/change/"
        admin.request("POST", form, expect=302, data={"username": "alice", **active})


def by_a_password_change(site, alice, admin):
    alice.post("/api/auth/password/", {"current_password": PASSWORD, "password": "another long one"})


@pytest.mark.once
@pytest.mark.parametrize(
    "end", [by_reset_link, by_the_admins_form, by_command, by_deactivation_that_is_undone, by_a_password_change]
)
def test_keys_logins_and_links_all_end(site, alice, admin, end):
    program, phone, others_key = alice.with_key(), site.stranger().sign_in("alice"), admin.with_key()
    links = signup.password_reset_path(User.objects.named("alice")), signup.create_invite(alice.user)[1]
    socket = program.socket()
    end(site, alice, admin)
    assert_closed(socket)
    program.get("/api/conversations/", 401)
    phone.get("/api/auth/me/", 401)
    assert all('"token_valid": false' in site.stranger().request("GET", link).text for link in links)
    assert AuditEvent.objects.get(action="keys_revoked").target == f"user {alice.user.pk}"
    others_key.get("/api/conversations/")


def test_a_password_change_can_keep_the_keys_and_a_stronger_hash_ends_nothing(site, alice, monkeypatch):
    program = alice.with_key()
    alice.post("/api/auth/password/", {"current_password": PASSWORD, "password": "a long one", "revoke_keys": False})
    monkeypatch.setattr("accounts.hashers.PasswordHasher.time_cost", 3)
    site.stranger().sign_in("alice", "a long one")
    assert "t=3" in User.objects.get().password
    for caller in (program, alice):
        caller.get("/api/auth/me/")


def test_a_reset_that_lands_while_the_old_password_is_checked_wins(site, alice, monkeypatch):
    def check_then_reset(*credentials):
        user = check(*credentials)
        signup.change_password(User.objects.get(), "another long one", revoke_keys=True)
        return user

    check = logins.check_password
    monkeypatch.setattr(logins, "check_password", check_then_reset)
    site.stranger().post("/api/auth/login/", {"username": "alice", "password": PASSWORD}, 401)
    assert not Login.objects.exists()
