from django.contrib.auth.models import Permission

from accounts.models import AuditEvent
from knowledge.models import Collection, Document
from tests.knowledge.library import LEAVE, finished, upload
from tests.knowledge.samples import pdf

ADMIN = "/admin/knowledge"


def page(admin, path):
    return admin.request("GET", f"{ADMIN}/{path}", expect=200).text


def test_admins_see_unanswered_questions_until_their_chat_is_deleted(site, alice, handbook, admin):
    alice.post("/api/conversations/", {"id": "brief", "temporary": True, "collections": [handbook.id]})
    for question in ("Why do cats purr?", LEAVE, "Thanks!"):
        alice.ask("chat", question)
    alice.ask("brief", "Why do dogs bark?")
    alice.get("/api/conversations/chat/context/", q="Why do owls hoot?")
    site.settle()
    listing = page(admin, "unansweredquestion/")
    assert [word for word in ("cats", "parental", "Thanks", "dogs", "owls") if word in listing] == ["cats"]
    alice.delete("/api/conversations/chat/")
    assert "cats" not in page(admin, "unansweredquestion/")


def test_reading_unanswered_questions_needs_the_right_to_read_conversations_and_is_audited(site):
    clerk = site.person("clerk", is_staff=True)
    clerk.user.user_permissions.add(Permission.objects.get(codename="view_unansweredquestion"))
    clerk.request("GET", f"{ADMIN}/unansweredquestion/", expect=403)
    clerk.user.user_permissions.add(Permission.objects.get(codename="read_transcript"))
    page(clerk, "unansweredquestion/")
    assert AuditEvent.objects.filter(actor=clerk.user, action="questions_listed").count() == 1


def test_an_admin_uploads_replaces_and_deletes_documents_and_sees_why_one_failed(site, alice, handbook, admin):
    def submit(path, name, data, expect=302):
        form = {"data": {"collection": handbook.id}, "files": {"upload": (name, data)}}
        return admin.request("POST", f"{ADMIN}/document/{path}/", expect=expect, **form).text

    assert "cannot be read" in submit("add", "a.exe", bytes(range(256)), expect=200)
    submit("add", "locked.pdf", pdf("Secret", encrypted=True))
    pk = Document.objects.get(name="locked.pdf").pk
    finished(alice, f"{handbook.documents}{pk}/")
    assert "is encrypted" in page(admin, "document/")
    assert "is encrypted" in page(admin, f"document/{pk}/change/")
    submit(f"{pk}/change", "typed.txt", "The wifi password is tulip.")
    finished(alice, f"{handbook.documents}{pk}/")
    submit(f"{pk}/change", "locked.pdf", pdf("Secret", encrypted=True))
    assert "not replaced" in page(admin, f"document/{pk}/change/")
    assert handbook.search("wifi") == ["The wifi password is tulip."]
    admin.request("POST", f"{ADMIN}/document/{pk}/delete/", data={"post": "yes"}, expect=302)
    assert handbook.search("wifi") == []


def test_an_admin_shares_a_collection_and_deletes_it(site, alice, handbook, team, admin):
    assert "Handbook" in page(admin, "collection/")
    form = {"name": "Rules", "owner": alice.user.pk, "grants-TOTAL_FORMS": 2, "grants-INITIAL_FORMS": 0}
    form |= {"grants-0-group": team.pk, "grants-1-can_edit": "on"}
    admin.request("POST", f"{ADMIN}/collection/{handbook.id}/change/", data=form, expect=200)
    del form["grants-1-can_edit"]
    admin.request("POST", f"{ADMIN}/collection/{handbook.id}/change/", data=form, expect=302)
    assert alice.get(handbook.url)["groups"] == [team.pk]
    assert len(alice.get(f"{handbook.url}grants/")["grants"]) == 1
    admin.request("POST", f"{ADMIN}/collection/{handbook.id}/delete/", data={"post": "yes"}, expect=302)
    assert not Collection.objects.exists()


def test_the_admin_does_not_list_a_chats_files(alice, admin):
    alice.store("chat", "Hello")
    upload(alice, "/api/conversations/chat/documents/", "diagnosis.txt", "Private")
    assert "diagnosis" not in page(admin, "document/")
