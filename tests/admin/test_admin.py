import re

import pytest
from django.contrib import admin as django_admin
from django.contrib.auth.models import Group, Permission
from django.urls import reverse

from accounts import quotas, signup
from accounts.days import midnight
from accounts.models import AuditEvent, SignInRules, SiteLimits, UsageBucket, User
from conversations.models import Assistant, Conversation, Message
from providers.models import ChatModel, Provider
from tests.support.clients import PASSWORD
from tests.support.fake_provider import Reply
from tests.support.site import places_holding

SECRET = "narwhal4410"


def page(caller, path, expect=200, **params):
    return caller.request("GET", path, expect=expect, params=params).text


def submit(caller, path, expect=302, **fields):
    return caller.request("POST", path, expect=expect, data=fields)


def staff(site, *codenames):
    caller = site.person("clerk", is_staff=True)
    caller.user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    return caller


def actions():
    return list(AuditEvent.objects.order_by("pk").values_list("action", flat=True))


def test_every_list_and_form_opens_for_an_admin_and_none_for_a_user(site, admin, alice):
    alice.ask("chat", "Remember: I like tea")
    alice.with_key().store("theirs", "Hi", end_user="bob")
    site.settle()
    for model, model_admin in django_admin.site._registry.items():
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        listing = reverse(f"{name}_changelist")
        assert admin.request("GET", listing, params={"q": "茶"} if model_admin.search_fields else {}).status_code in (
            200,
            302,
        )
        assert alice.request("GET", listing, expect=302).headers["Location"].startswith("/admin/login/")
        for link in re.findall(
            rf'href="({listing}\w+/change/)', admin.request("GET", listing, allow_redirects=True).text
        )[:1]:
            page(admin, link)


def test_no_list_makes_more_queries_for_more_rows(site, admin, queries, provider):
    def grow(name):
        person = site.person(name)
        person.ask("chat", "Hello")
        person.with_key().store("theirs", "Hi", end_user="bob")
        person.post("/api/memory/facts/", {"text": "I like tea"})
        collection = person.post("/api/collections/", {"name": name})["id"]
        person.post(f"/api/collections/{collection}/documents/", files={"file": ("notes.txt", "A note.")})
        Assistant.objects.create(name=name, owner=person.user).grants.create()
        Group.objects.create(name=name)
        signup.create_invite(person.user)
        ChatModel.objects.create(name=name, provider=Provider.objects.create(name=name, base_url=provider.url))
        site.settle()

    def count(model):
        with queries() as made:
            admin.request("GET", reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist"))
        # The list of facts writes an audit entry for each person whose facts it shows.
        return sum(not sql.startswith("INSERT") for sql in made)

    grow("ana")
    for model in (SiteLimits, SignInRules):
        count(model)  # The first visit makes its row.
    before = {model: count(model) for model in django_admin.site._registry}
    grow("bo")
    assert {model: count(model) for model in before} == before
    assert max(before.values()) <= 8


def test_the_user_list_counts_each_users_tokens_from_their_own_midnight(admin):
    for name, zone, tokens in (("east", "Pacific/Kiritimati", 701), ("west", "Pacific/Honolulu", 302)):
        user = User.objects.create(username=name, time_zone=zone)
        first = quotas.quarter_of(midnight(user.zone))
        for quarter, spent in ((first - 1, 5000), (first, tokens - 1), (first + 1, 1)):
            UsageBucket.objects.create(meter=quotas.user_meter(user.pk), quarter=quarter, tokens=spent)
    listed = re.findall(r'field-listed_tokens">(\d+)<', page(admin, "/admin/accounts/user/"))
    assert listed == ["701", "0", "302"]


def test_a_transcripts_sources_are_read_together_and_shown_with_their_replies(admin, alice, queries):
    told = [alice.store("old", f"@{n}@")["id"] for n in range(10)]
    alice.post("/api/conversations/chat/messages/", [{"role": "assistant", "content": "Yes"}] * 10)
    conversation, counts = Conversation.objects.get(public_id="chat"), []
    for cited in (told[:1], told):
        for seq_id, source in enumerate(cited, 1):
            conversation.messages.filter(seq_id=seq_id).update(sources=[{"kind": "message", "id": source}])
        with queries() as made:
            text = page(admin, f"/admin/conversations/conversation/{conversation.pk}/transcript/")
        counts.append(len(made))
    assert [re.findall(r"@(\d+)@ <", part) for part in text.split("<article")[1:]] == [[str(n)] for n in range(10)]
    assert counts[0] == counts[1]


@pytest.mark.parametrize(("model", "action"), [("conversation", "titles_listed"), ("message", "messages_listed")])
def test_a_list_that_answers_a_post_is_audited_too(admin, alice, model, action):
    alice.store("chat", SECRET)
    assert SECRET in submit(admin, f"/admin/conversations/{model}/", 200).text
    assert actions()[-1] == action


def test_the_admins_sign_in_sets_the_same_cookies_and_is_throttled(site, admin, alice, monkeypatch):
    monkeypatch.setattr("accounts.logins.THROTTLE_SECONDS", 10**9)
    visitor = site.stranger()
    submit(visitor, "/admin/login/", 200, username="alice", password=PASSWORD)
    visitor.get("/api/auth/me/", 401)
    signed_in = submit(visitor, "/admin/login/", username="root", password=PASSWORD, next="https://elsewhere.example")
    assert signed_in.headers["Location"] == "/admin/"
    assert visitor.get("/api/auth/me/")["username"] == "root"
    submit(visitor, "/admin/logout/")
    visitor.get("/api/auth/me/", 401)
    for _ in range(10):
        submit(visitor, "/admin/login/", 200, username="root", password="guess")
    submit(visitor, "/admin/login/", 429, username="root", password=PASSWORD)
    assert {"sign_in", "sign_out", "sign_in_failed"} <= set(actions())


def test_reading_what_people_wrote_needs_its_own_permission_and_is_audited(site, alice):
    alice.store("chat", f"<b>{SECRET}</b>", metadata={"客户": "华为"})
    conversation, message = Conversation.objects.get().pk, Message.objects.get().pk
    clerk = staff(site, "view_conversation", "change_conversation", "delete_conversation", "view_message")
    chats, messages = "/admin/conversations/conversation/", "/admin/conversations/message/"
    for path in (chats, f"{chats}{conversation}/change/", f"{chats}{conversation}/delete/"):
        assert SECRET not in page(clerk, path)
    assert f"{conversation}/change/" not in page(clerk, chats, q=SECRET)
    page(clerk, chats, 400, title__contains="narwhal")
    private = (f"{chats}{conversation}/transcript/", messages, f"{messages}{message}/change/")
    for path in private:
        page(clerk, path, 403)
    before = len(actions())
    clerk.user.user_permissions.add(Permission.objects.get(codename="read_transcript"))
    for path in private:
        assert f"&lt;b&gt;{SECRET}" in page(clerk, path)
    assert SECRET in page(clerk, messages, q="华为")
    assert actions()[before:] == ["transcript_read", "messages_listed", "message_read", "messages_searched"]
    assert AuditEvent.objects.get(action="transcript_read").target == f"conversation {conversation}"


def test_a_transcript_is_paged_and_costs_the_same_at_any_length(admin, alice, queries):
    counts = []
    for name, size in (("short", 60), ("long", 1000)):
        alice.post(f"/api/conversations/{name}/messages/", [{"role": "user", "content": f"@{n}@"} for n in range(size)])
        path = f"/admin/conversations/conversation/{Conversation.objects.get(public_id=name).pk}/transcript/"
        with queries() as made:
            text = page(admin, path, after=5)
        counts.append(len(made))
        assert re.findall(r'class="said">@(\d+)@<', text) == [str(n) for n in range(5, 55)]
    assert counts[0] == counts[1]


def test_edits_and_deletions_go_through_the_actions_and_leave_no_trace(site, admin, alice, provider):
    provider.respond = lambda body: "Fine."
    for name in ("edited", "deleted"):
        alice.ask(name, SECRET, settings={"metadata": {"old": 1}})
    site.settle()
    socket = alice.socket()
    socket.send("subscribe", conversation="edited")
    socket.settle()
    first = Message.objects.get(conversation__public_id="edited", seq_id=1)
    submit(admin, f"/admin/conversations/message/{first.pk}/change/", content="Two\r\nlines")
    assert socket.until("message")["message"]["content"] == "Two\nlines"
    chat = f"/admin/conversations/conversation/{first.conversation_id}/change/"
    assert not re.search(r"/scope/\d", page(admin, chat))
    submit(admin, chat, 200, title="New", tags='"not a list"', metadata="{}")
    submit(admin, chat, title="New", tags='["a"]', metadata='{"new": 2}', remember="on")
    assert alice.get("/api/conversations/edited/").items() >= {"title": "New", "metadata": {"new": 2}}.items()
    gone = Conversation.objects.get(public_id="deleted").pk
    submit(admin, "/admin/conversations/conversation/", action="delete_selected", _selected_action=gone, post="yes")
    assert places_holding(SECRET) == []
    submit(admin, f"/admin/accounts/user/{alice.user.pk}/delete/", post="yes")
    assert places_holding("Two\\nlines") == []
    assert actions().count("deleted") == 2


def test_an_invite_and_a_reset_link_are_shown_once_and_work(site, admin, alice):
    submit(admin, "/admin/accounts/invite/add/", note="For Bo")
    (token,) = re.findall(r"invite=([\w-]+)", shown := page(admin, "/admin/accounts/invite/"))
    assert "works only on the server" in shown
    assert token not in page(admin, "/admin/accounts/invite/")
    site.stranger().post("/api/auth/register/", {"username": "bo", "password": PASSWORD, "invite": token}, 201)
    submit(admin, "/admin/accounts/user/", action="make_reset_links", _selected_action=alice.user.pk)
    (token,) = re.findall(r"token=([\w.-]+)", page(admin, "/admin/accounts/user/"))
    assert (
        site.stranger().post("/api/auth/reset/", {"token": token, "password": "a brand new one"})["username"] == "alice"
    )


def test_a_link_that_would_not_work_is_refused_with_the_cause(site, admin, settings):
    def reset(caller, *users):
        submit(caller, "/admin/accounts/user/", action="make_reset_links", _selected_action=[each.pk for each in users])
        text = page(caller, "/admin/accounts/user/")
        assert "token=" not in text
        return text

    assert "active first" in reset(admin, User.objects.create(username="left", is_active=False))
    assert "up to 10 users" in reset(admin, *(User.objects.create(username=f"user{n}") for n in range(11)))
    assert "Only a superuser" in reset(staff(site, "change_user", "read_transcript"), admin.user)
    settings.LONGTHREAD_SIGNUP = "closed"
    assert "LONGTHREAD_SIGNUP is closed" in submit(admin, "/admin/accounts/invite/add/", 200, note="For Bo").text


def test_limits_and_deactivation_take_effect_at_once(admin, alice):
    form = admin.request("GET", "/admin/accounts/sitelimits/", expect=302).headers["Location"]
    submit(admin, form, messages_per_minute=60, concurrent_replies=5, daily_tokens=0, site_daily_tokens=100)
    assert SiteLimits.objects.get().concurrent_replies == 5
    alice.post("/api/conversations/chat/turns/", {"content": "Hi"}, 429)
    user = f"/admin/accounts/user/{alice.user.pk}/change/"
    submit(admin, user, username="alice", is_active="on", daily_tokens=50)
    assert alice.ask("chat", "Hi")["status"] == "complete"
    submit(admin, user, username="alice")
    alice.get("/api/auth/me/", 401)


def test_staff_cannot_raise_their_rights_or_take_an_account_over(site, admin, alice):
    clerk = staff(site, "view_user", "change_user", "delete_user")
    users = "/admin/accounts/user/"
    for target in (clerk, admin):
        submit(clerk, f"{users}{target.user.pk}/change/", 403, username="x", is_superuser="on")
    submit(clerk, f"{users}{alice.user.pk}/change/", username="alice", is_active="on", is_superuser="on")
    submit(clerk, f"{users}{alice.user.pk}/password/", 403)
    submit(clerk, users, 403, action="delete_selected", _selected_action=admin.user.pk, post="yes")
    submit(admin, f"{users}{admin.user.pk}/delete/", 403, post="yes")
    assert list(User.objects.filter(is_superuser=True)) == [admin.user]


@pytest.mark.parametrize("days", [7, 30])
def test_the_dashboard_adds_up_usage_errors_and_ratings(site, admin, alice, provider, days):
    provider.queue(Reply("Fine", usage={"prompt_tokens": 12_000, "completion_tokens": 345}), Reply(status=401))
    alice.ask("chat", "Hi", settings={"title": "Mine", "remember": False})
    alice.ask("chat", "Again")
    alice.patch("/api/conversations/chat/messages/2/", {"rating": -1, "rating_comment": "Too <short>"})
    text = page(admin, "/admin/", days=days)
    assert "<h2>Messages answered</h2><strong>1</strong>" in text
    assert text.count('role="img"') == 4 * days
    assert all(part in text for part in ("12,345", "<td>auth</td>", "Too &lt;short&gt;", "100.0%", ">alice<"))
    assert "12,345" not in page(staff(site, "view_user"), "/admin/")


def opened(caller, path):
    """The hidden field that a browser would send back."""
    return {"_version": re.search(r'name="_version" value="(\w+)"', page(caller, path))[1]}


def test_a_form_from_before_a_lock_out_is_a_conflict_and_overwrites_nothing(site, admin, alice):
    path = f"/admin/accounts/user/{alice.user.pk}/change/"
    stale = {**opened(admin, path), "username": "alice", "is_active": "on", "daily_tokens": 12345}
    site.stranger().sign_in("alice")  # Changes nothing that the form can.
    submit(admin, path, _version=stale["_version"], username="alice")
    conflict = submit(admin, path, 409, **stale).text
    assert all(part in conflict for part in ("changed after you opened it", "12345", stale["_version"]))
    assert User.objects.values_list("is_active", "daily_tokens").get(username="alice") == (False, None)
    submit(admin, path, **stale | opened(admin, path))


def test_every_form_notices_a_change_to_its_fields_its_groups_or_its_inline_rows(site, admin, alice, provider):
    alice.store("chat", "Hi")
    stored = Provider.objects.create(name="Stored", base_url=provider.url)
    changes = {
        Conversation.objects.get(): lambda: alice.patch("/api/conversations/chat/", {"remember": False}),
        Message.objects.get(): lambda: alice.patch("/api/conversations/chat/messages/1/", {"content": "Edited"}),
        alice.user: lambda: alice.user.groups.add(Group.objects.create(name="Desk")),
        stored: lambda: ChatModel.objects.create(name="small", provider=stored),
    }
    site.settle()
    for row, change in changes.items():
        path = reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])
        stale = opened(admin, path)
        assert stale == opened(admin, path)
        change()
        submit(admin, path, 409, **stale)


def test_a_rename_cannot_differ_from_another_name_by_case_alone(site, admin, alice):
    path = f"/admin/accounts/user/{alice.user.pk}/change/"
    assert "already exists" in submit(admin, path, 200, username="Root", is_active="on").text
    submit(admin, path, username="Alicia", is_active="on")
    site.stranger().sign_in("alicia")


def test_a_conversation_shows_its_id_to_readers_and_counts_the_messages_that_it_has(site, admin, alice):
    for text in ("One", "Two", "Three"):
        alice.store("ticket-42", text)
    alice.delete("/api/conversations/ticket-42/messages/2/")
    alice.patch("/api/conversations/ticket-42/messages/3/", {"rating": -1})
    chats, row = "/admin/conversations/conversation/", Conversation.objects.get().pk
    assert 'field-message_count">2<' in page(admin, chats)
    clerk = staff(site, "view_conversation", "delete_conversation", "view_usagerecord")
    for path in ("/admin/", chats, f"{chats}{row}/change/", f"{chats}{row}/delete/"):
        assert [mark in page(admin, path) for mark in ("ticket-42", f"#{row}")] == [True, False], path
        assert [mark in page(clerk, path) for mark in ("ticket-42", f"#{row}")] == [False, True], path
    assert "ticket-42 · 3" in page(admin, "/admin/conversations/message/")
