"""Deleting an account."""

import re

from django.contrib.auth.models import Group
from django.db.models import Sum

from accounts import quotas, signup, tasks
from accounts.models import AuditEvent, UsageBucket, UsageRecord, User
from conversations.actions import deletion
from tests.support.authenticator import turn_on
from tests.support.clients import PASSWORD
from tests.support.site import places_holding

NAME, ADDRESS = "Wilhelmina", "203.0.113.77"


def test_nothing_that_names_the_person_stays_and_the_sites_totals_do(site, admin, monkeypatch):
    def totals():
        spent = UsageBucket.objects.filter(meter=quotas.SITE_METER).aggregate(Sum("tokens"))
        return spent, UsageRecord.objects.aggregate(Sum("prompt_tokens"))

    invite = signup.create_invite(admin.user, f"For {NAME}")[1].partition("=")[2]
    monkeypatch.setattr("accounts.audit.client_address", lambda request: ADDRESS)
    (person := site.stranger()).post("/api/auth/register/", {"username": NAME, "password": PASSWORD, "invite": invite})
    site.stranger().post("/api/auth/login/", {"username": NAME.lower(), "password": "a slip"}, 401)
    person.with_key(name=NAME).ask("chat", f"I am {NAME}", end_user=NAME)
    turn_on(person)
    site.settle()
    before = totals()
    person.post("/api/auth/delete/", {"password": PASSWORD}, 204)
    assert places_holding(NAME) == places_holding(ADDRESS) == []
    assert set(UsageBucket.objects.values_list("meter", flat=True)) == {quotas.SITE_METER}
    assert totals() == before
    assert AuditEvent.objects.exclude(actor=admin.user).exclude(address="").count() == 0


def test_a_deletion_that_is_cut_off_shuts_the_account_and_is_finished_by_the_sweep(site, admin, alice, monkeypatch):
    def die(*_):
        raise OSError("The process ends here")

    alice.store("chat", NAME)
    with monkeypatch.context() as patch:
        patch.setattr(deletion, "delete_scope", die)
        alice.post("/api/auth/delete/", {"password": PASSWORD}, 500)
        alice.get("/api/auth/me/", 401)
        reactivation = {"username": "alice", "is_active": "on"}
        assert (
            admin.request("POST", f"/admin/accounts/user/{alice.user.pk}/change/", data=reactivation).status_code == 403
        )
    tasks.resume_closing()
    site.settle()
    assert (places_holding(NAME), User.objects.count()) == ([], 1)


def test_what_an_admin_shared_and_did_outlives_them(site, admin, alice, provider):
    leaver = site.person("leaver", is_staff=True, is_superuser=True)
    alice.user.groups.add(desk := Group.objects.create(name="Desk"))
    policies = leaver.post("/api/collections/", {"name": "Policies", "groups": [desk.pk]})["id"]
    leaver.post(f"/api/collections/{policies}/documents/", files={"file": ("travel.txt", "Hotels cost 140 euros.")})
    shared = leaver.post("/api/assistants/", {"name": "Desk", "shared": True, "collections": [policies]})["id"]
    for route in ("assistants", "collections"):
        leaver.post(f"/api/{route}/", {"name": "Private diary"})
    alice.post("/api/conversations/", {"id": "chat", "assistant": shared})
    leaver.request("GET", "/admin/conversations/conversation/", expect=200)
    site.settle()

    admin.request("POST", f"/admin/accounts/user/{leaver.user.pk}/delete/", expect=302, data={"post": "yes"})
    alice.ask("chat", "What do hotels cost?")
    assert "140 euros" in str(provider.requests[-1])
    assert admin.get(f"/api/assistants/{shared}/")["editable"]
    assert places_holding("Private diary") == []
    log = admin.request("GET", "/admin/accounts/auditevent/", params={"q": "leaver"}).text
    assert re.search(r"leaver \(deleted\)</td><td[^>]*>titles_listed", log)
