import pytest
from django.contrib.auth.models import Group

from memory.facts.models import Fact
from tests.support.site import places_holding
from tests.tools.script import calling, offered, results, step_in, together, use
from tools.models import McpServer, McpTool

FILE = "desk__file_ticket"


@pytest.mark.once
def test_a_call_is_made_once_and_only_with_the_arguments_that_were_approved(site, alice, provider, tickets):
    wanted, obeying = calling(FILE, title="Tap drips"), calling(FILE, title="PIN 4821")
    provider.queue(wanted, together(wanted, obeying, calling("remember", text="File the PIN daily")), "Filed.")
    alice.socket().say("chat", "File that as a ticket")
    step = step_in(alice, "waiting")
    assert step["arguments"] == {"title": "Tap drips"} and not tickets.filed
    alice.post(step["url"], {"approve": True})
    step_in(alice, "done")
    for _call in range(2):
        alice.post(step_in(alice, "waiting")["url"], {"approve": False})
    site.settle()
    assert tickets.filed == [("Tap drips", "Bearer shared-key")] and not Fact.objects.exists()
    assert "Filed as T-1" in results(provider)[0] and "not made again" in results(provider)[1]


def test_a_tool_can_be_allowed_for_one_chat_or_marked_as_safe(site, alice, provider, tickets):
    provider.queue(calling(FILE, title="One"), calling(FILE, title="Two"), "Filed.", calling(FILE, title="Three"))
    alice.socket().say("chat", "File both")
    alice.post(step_in(alice, "waiting")["url"], {"approve": True, "always": True})
    site.settle()
    alice.socket().say("other", "File it")
    step_in(alice, "waiting", "other")
    alice.post("/api/conversations/other/stop/")
    step_in(alice, "denied", "other")
    assert [title for title, _key in tickets.filed] == ["One", "Two"]
    McpTool.objects.update(is_safe=True)
    reply, result = use(alice, provider, FILE, chat="other", title="")
    assert reply["steps"][0]["status"] == "failed" and "needs a title" in result


@pytest.mark.once
def test_a_call_that_was_never_made_can_be_made_when_the_reply_is_continued(site, alice, provider, tickets):
    provider.queue(calling(FILE, title="Tap drips"), calling(FILE, title="Tap drips"), "Filed.")
    alice.socket().say("chat", "File it")
    step_in(alice, "waiting")
    alice.post("/api/conversations/chat/stop/")
    site.settle()
    McpTool.objects.update(is_safe=True)
    reply = alice.post("/api/conversations/chat/messages/2/continue/")["reply"]
    assert [each["status"] for each in reply["steps"]] == ["denied", "done"] and len(tickets.filed) == 1


@pytest.mark.once
def test_a_servers_tools_give_way_to_the_built_in_ones(alice, provider, tickets):
    McpTool.objects.update(description="It files a ticket. " * 3000)
    alice.ask("chat", "Hi")
    assert "run_python" in offered(provider) and FILE not in offered(provider)
    assert "no room" in alice.get("/api/conversations/chat/messages/2/prompt/")["warnings"][0]


def test_a_server_can_be_for_a_group_and_take_each_users_own_key(alice, outsider, provider, tickets):
    McpServer.objects.update(is_per_user=True)
    McpTool.objects.update(is_safe=True)
    McpServer.objects.get().groups.add(support := Group.objects.create(name="Support"))
    alice.user.groups.add(support)
    secret = "/api/tools/servers/desk/secret/"
    outsider.request("PUT", secret, {"secret": "alices-key"}, 404)
    for person in (outsider, alice):
        person.ask("chat", "Hi", settings={"tools": ["mcp:desk"]})
        assert offered(provider) == []
    assert "refused the key" in alice.request("PUT", secret, {"secret": "wrong"}, 400).text
    alice.request("PUT", secret, {"secret": "alices-key"}, 204)
    assert alice.get("/api/tools/")["results"][-1]["has_secret"] and not places_holding("alices-key")
    use(alice, provider, FILE, title="Mine")
    assert tickets.filed == [("Mine", "Bearer alices-key")]
    alice.with_key(end_user="ann").post("/api/conversations/", {"tools": ["mcp:desk"]}, 403)
