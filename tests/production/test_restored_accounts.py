import io
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import Group, Permission
from django.core.management import call_command
from django.utils import timezone

from accounts import deletion
from accounts.models import AuditEvent, User
from accounts.sso.models import Identity
from tests.production.test_backups import back_up
from tests.support.authenticator import turn_on
from tests.support.clients import PASSWORD

NEW_PASSWORD = "another long password"


@pytest.fixture(autouse=True)
def _stays_up(monkeypatch):
    """The server shares this process, and would start it again."""
    monkeypatch.setattr("backups.restore.RESTORED", "restored_in_a_test")
    monkeypatch.setattr("backups.sign_ins.RESTORED", "restored_in_a_test")


@pytest.fixture
def backup_of(tmp_path, monkeypatch):
    """Dated by a day's number, since a backup's time is in whole seconds."""

    def make(day):
        then = timezone.now() - timedelta(days=10 - day)
        monkeypatch.setattr("backups.save.timezone", SimpleNamespace(now=lambda: then))
        return back_up(tmp_path / f"{day}.zip")

    return make


def restore(backup, *options):
    call_command("restore", backup, "--replace", *options, stdout=(printed := io.StringIO()))
    return printed.getvalue()


def gets_in(site, name, password=PASSWORD, code=None):
    browser = site.stranger()
    answer = browser.request("POST", "/api/auth/login/", {"username": name, "password": password})
    return (browser.request("POST", "/api/auth/code/", {"code": code}) if code else answer).ok


def change_password(caller):
    caller.user.set_password(NEW_PASSWORD)
    caller.user.save()


@pytest.mark.parametrize("keeps_credentials", [False, True])
def test_old_passwords_and_rights_come_back_only_when_asked_for(
    site, alice, outsider, admin, tmp_path, keeps_credentials
):
    backup = back_up(tmp_path / "site.zip")
    change_password(alice)
    User.objects.filter(username="mallory").update(is_active=False)
    User.objects.filter(username="root").update(is_staff=False, is_superuser=False)
    printed = restore(backup, *["--keep-credentials"] * keeps_credentials)
    as_then = gets_in(site, "alice"), gets_in(site, "mallory"), User.objects.filter(is_staff=True).exists()
    assert as_then == (keeps_credentials,) * 3
    assert gets_in(site, "alice", NEW_PASSWORD) != keeps_credentials
    assert ("staff rights: 3" in printed) == ("createsuperuser" in printed) != keeps_credentials


@pytest.mark.parametrize("secret", ["the same", "the backup's", "the site's"])
def test_the_present_second_factor_works_under_whichever_secret_the_site_ends_with(
    site, alice, settings, tmp_path, monkeypatch, secret
):
    monkeypatch.delenv("LONGTHREAD_SECRET_KEY", raising=False)
    settings.DATA_DIR = tmp_path
    lost, before = turn_on(alice), settings.SECRET_KEY
    backup = back_up(tmp_path / "site.zip")
    call_command("reset_two_factor", "alice", stdout=io.StringIO())
    if secret != "the same":
        settings.SECRET_KEY = "another" * 8
    app = turn_on(site.stranger().sign_in("alice"))
    restore(backup, *["--new-secret"] * (secret == "the site's"))
    if secret == "the backup's":
        settings.SECRET_KEY = (tmp_path / "secret_key").read_text()
        assert before == settings.SECRET_KEY
    codes = None, lost.next_code(), lost.recovery_codes[0], app.next_code(), app.recovery_codes[0]
    assert [gets_in(site, "alice", code=code) for code in codes] == [False, False, False, True, True]


def test_rights_through_groups_and_single_sign_on_stay_as_they_are(alice, outsider, tmp_path):
    view, change = (Permission.objects.get(codename=name) for name in ("view_user", "change_user"))
    helpers, gone = Group.objects.create(name="helpers"), Group.objects.create(name="gone")
    for group in (helpers, gone):
        group.permissions.add(change)
        alice.user.groups.add(group)
    alice.user.user_permissions.add(change)
    Identity.objects.create(user=alice.user, issuer="idp", subject="passed on")
    backup = back_up(tmp_path / "site.zip")
    gone.delete()
    helpers.permissions.set([view])
    helpers.user_set.set([outsider.user])
    alice.user.user_permissions.clear()
    Identity.objects.update(user=outsider.user)
    restore(backup)
    assert [each.get_all_permissions() for each in User.objects.order_by("pk")] == [set(), {"accounts.view_user"}]
    assert Identity.objects.get().user == outsider.user


def test_a_deleted_account_is_back_deactivated_and_not_given_to_whoever_took_its_name_and_number(site, alice, tmp_path):
    alice.store("chat", "Mine")
    backup, number = back_up(tmp_path / "site.zip"), alice.user.pk
    deletion.delete_account(alice.user)
    change_password(site.person("alice", pk=number))
    printed = restore(backup)
    assert "back but deactivated: alice" in printed and "now gone: alice" in printed
    assert not gets_in(site, "alice") and not gets_in(site, "alice", NEW_PASSWORD)
    User.objects.update(is_active=True)
    assert len(site.stranger().sign_in("alice").messages("chat")) == 1


@pytest.mark.parametrize("has_an_admin", [False, True])
def test_a_new_site_knows_nothing_newer_and_says_so(site, alice, tmp_path, has_an_admin):
    backup, number = back_up(tmp_path / "site.zip"), alice.user.pk
    deletion.delete_account(alice.user)
    AuditEvent.objects.all().delete()
    if has_an_admin:
        change_password(site.person("alice", pk=number, is_superuser=True))
    assert "nothing newer is known" in restore(backup)
    assert gets_in(site, "alice") and not User.objects.get().is_superuser


def test_the_right_backup_after_an_older_one_keeps_those_who_joined_between(site, alice, backup_of):
    monday = backup_of(1)
    site.person("bob")
    friday = backup_of(5)
    assert "now gone: bob" in restore(monday)
    printed = restore(friday)
    assert "The backup is newer" in printed and "deactivated" not in printed
    assert gets_in(site, "bob")


@pytest.mark.parametrize("made_by", ["a restore", "a copy"])
def test_a_standby_takes_the_passwords_and_rights_of_a_newer_backup(site, alice, admin, backup_of, made_by):
    old, password = backup_of(1), alice.user.password
    change_password(alice)
    User.objects.update(is_staff=False)
    event = AuditEvent.objects.create(action="password_changed")
    new = backup_of(5)
    if made_by == "a restore":
        restore(old, "--keep-credentials")
    else:
        event.delete()
        User.objects.update(password=password, is_staff=True)
    assert "The backup is newer" in restore(new)
    assert gets_in(site, "alice", NEW_PASSWORD) and not User.objects.filter(is_staff=True).exists()


@pytest.mark.parametrize("second", ["the same", "an older one", "one of the restored site"])
def test_changes_since_a_restore_outlast_the_next(site, alice, backup_of, second):
    backups = {"an older one": backup_of(0), "the same": backup_of(1)}
    restore(backups["the same"])
    backups["one of the restored site"] = backup_of(3)
    change_password(alice)
    assert "This site is newer" in restore(backups[second])
    assert gets_in(site, "alice", NEW_PASSWORD)


@pytest.mark.parametrize("group_is", ["new", "renamed", "new under an old name"])
def test_rights_from_a_group_that_the_backup_lacks_are_kept(alice, outsider, tmp_path, group_is):
    group = Group.objects.create(name="old")
    group.user_set.add(outsider.user)
    backup = back_up(tmp_path / "site.zip")
    if group_is == "renamed":
        Group.objects.update(name="new")
    else:
        group.delete()
        group = Group.objects.create(name="new" if group_is == "new" else "old")
    group.user_set.set([alice.user])
    group.permissions.add(Permission.objects.get(codename="view_user"))
    restore(backup)
    assert [each.get_all_permissions() for each in User.objects.order_by("pk")] == [{"accounts.view_user"}, set()]
