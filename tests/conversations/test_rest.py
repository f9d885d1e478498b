import io
import re
from pathlib import Path

import pytest
from anthropic.types import MessageParam
from langchain_core.messages import messages_from_dict
from openai.types.chat import ChatCompletionMessageParam
from PIL import Image
from pydantic import TypeAdapter

from conversations.api import outputs
from conversations.models import Attachment
from providers.models import ChatModel, Provider
from tests.support.clients import eventually

CHAT = "/api/conversations/chat/"


def lines(count, start=0):
    return [{"role": ("user", "assistant")[n % 2], "content": f"Line {n}"} for n in range(start, start + count)]


def test_a_list_is_stored_all_or_nothing_and_a_retry_is_harmless(alice):
    refused = alice.post(f"{CHAT}messages/", [*lines(2), {"role": "wizard", "content": "x"}], 400)
    assert "[2].role" in refused["error"]["message"]
    alice.post(f"{CHAT}messages/", [*lines(2), {"role": "user", "content": "x" * 1_100_000}], 413)
    alice.post(f"{CHAT}messages/", lines(1001), 413)
    alice.get(CHAT, 404)
    batch = [{**line, "client_id": name} for line, name in zip(lines(4), ("a", "A", "a ", "a"), strict=True)]
    stored = alice.post(f"{CHAT}messages/", batch, 201)
    assert [each["seq_id"] for each in stored] == [1, 2, 3, 1]
    assert alice.post(f"{CHAT}messages/", batch) == stored
    assert alice.messages("chat") == stored[:3]


def test_order_is_seq_id_and_never_time_and_a_number_is_never_reused(alice):
    alice.store("chat", "later", created_at="2026-05-01T12:00:00+08:00", name="李白", metadata={"来源": "测试"})
    alice.store("chat", "earlier", created_at="2020-01-01T00:00:00Z")
    alice.delete(f"{CHAT}messages/2/")
    alice.store("chat", "last")
    first, last = alice.messages("chat")
    assert (first["created_at"], first["name"]) == ("2026-05-01T04:00:00+00:00", "李白")
    assert (first["metadata"], last["seq_id"], last["parent"]) == ({"来源": "测试"}, 3, 1)
    alice.get(f"{CHAT}messages/{2**70}/", 404)


def test_pages_follow_a_cursor_in_either_direction(alice):
    alice.post(f"{CHAT}messages/", lines(25))

    def pages(**query):
        page = alice.get(f"{CHAT}messages/", limit=10, **query)
        while page:
            yield [each["seq_id"] for each in page["results"]]
            page = page["next"] and alice.get(page["next"])

    assert [(page[0], page[-1]) for page in pages()] == [(16, 25), (6, 15), (1, 5)]
    assert [(page[0], page[-1]) for page in pages(after=5)] == [(6, 15), (16, 25)]
    assert next(pages(before=4)) == [1, 2, 3]
    assert next(pages(around=12)) == list(range(8, 18))
    alice.get(f"{CHAT}messages/", 400, after="x")


def test_conversations_are_listed_by_activity_and_found_by_tag_and_metadata(alice):
    for name in ("a", "b", "c"):
        alice.store(name, f"About {name}")
    alice.store("a", "Again")
    alice.patch("/api/conversations/b/", {"tags": ["工作", "Work"], "metadata": {"客户": "华为", "gone": 1}})
    changed = alice.patch("/api/conversations/b/", {"title": "Mine", "metadata": {"gone": None, "n": 2}})
    assert changed["metadata"] == {"客户": "华为", "n": 2}

    def listed(**query):
        return [each["id"] for each in alice.get("/api/conversations/", **query)["results"]]

    assert listed() == ["a", "c", "b"]
    assert listed(tag="工作") == listed(q="华为") == ["b"]
    assert listed(tag="work") == listed(tag="工") == []
    assert alice.get(alice.get("/api/conversations/", limit=2)["next"])["results"][0]["title"] == "Mine"
    alice.patch("/api/conversations/c/", {"archived": True})
    assert (listed(), listed(archived="true")) == (["a", "b"], ["c"])
    assert [each["name"] for each in alice.get("/api/tags/")["results"]] == ["工作", "Work"]
    alice.post("/api/conversations/", {"id": "a"}, 409)
    assert alice.post("/api/conversations/", {"id": "A"}, 201)["last_seq"] == 0


def test_metadata_past_its_limits_is_refused(alice):
    alice.store("chat", "Hi")
    nested = {}
    for _ in range(40):
        nested = {"in": nested}
    assert alice.patch(CHAT, {"metadata": nested}, 400)["error"]["code"] == "too_deep"
    alice.patch(CHAT, {"metadata": {"a": "x" * 70_000}}, 413)


def test_scopes_keep_the_owner_each_end_user_and_unnamed_conversations_apart(alice):
    alice.store("own", "Private")
    integration, personal, bound = alice.with_key(), alice.with_key(personal=True), alice.with_key(end_user="bob")
    for name in ("bob", "Bob", "bob "):
        integration.store(f"of-{name.encode().hex()}", "Hi", end_user=name)
    integration.store("unnamed", "Hi")

    def listed(caller, **query):
        return [each["id"] for each in caller.get("/api/conversations/", **query)["results"]]

    assert listed(alice) == listed(personal) == ["own"]
    assert listed(integration) == ["unnamed"]
    assert listed(bound) == listed(integration, end_user="bob") == ["of-626f62"]
    for caller, chat in ((integration, "own"), (bound, "own"), (bound, "unnamed"), (bound, "of-426f62")):
        caller.get(f"/api/conversations/{chat}/messages/", 404)
        caller.post(f"/api/conversations/{chat}/turns/", {"content": "Hi"}, 404)
    integration.get("/api/conversations/of-626f62/", 409, end_user="eve")
    integration.post("/api/conversations/unnamed/turns/", {"content": "Hi", "end_user": "eve"}, 409)
    bound.get("/api/conversations/", 403, end_user="Bob")
    assert integration.ask("of-626f62", "In bob's scope, though not named")["status"] == "complete"


def test_a_read_only_key_changes_nothing(alice):
    alice.store("chat", "Hi")
    reader = alice.with_key(personal=True, read_only=True)
    assert len(reader.messages("chat")) == 1
    reader.delete(CHAT, 403)
    socket = reader.socket()
    socket.say("chat", "Hi")
    assert socket.receive()["code"] == "read_only"


@pytest.mark.once
def test_converted_messages_are_accepted_by_each_librarys_own_types(alice):
    call = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "成都"}'}}
    history = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Weather?\nassistant: sunny"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "Rain", "tool_call_id": "c1"},
        {"role": "assistant", "content": "It rains."},
    ]
    alice.post(f"{CHAT}messages/", history)
    pages = {name: alice.get(f"{CHAT}messages/?as={name}") for name in ("openai", "anthropic", "langchain", "text")}
    assert pages["openai"]["results"] == history
    TypeAdapter(list[ChatCompletionMessageParam]).validate_python(pages["openai"]["results"])
    adapter = TypeAdapter(list[MessageParam])
    anthropic = adapter.validate_python(pages["anthropic"]["results"])
    assert next(iter(anthropic[1]["content"]))["input"] == {"city": "成都"}
    assert pages["anthropic"]["system"] == "Be brief."
    langchain = messages_from_dict(pages["langchain"]["results"])
    assert [each.type for each in langchain] == ["system", "human", "ai", "tool", "ai"]
    assert langchain[2].tool_calls[0]["args"] == {"city": "成都"}
    assert "\nassistant: sunny" not in pages["text"]["text"]
    alice.get(f"{CHAT}messages/?as=cobol", 400)


def test_context_is_what_the_turn_then_sends(alice, provider):
    alice.post(f"{CHAT}messages/", lines(6))
    context = alice.get(f"{CHAT}context/", q="And then?")
    assert provider.requests == []
    alice.ask("chat", "And then?")
    assert context["messages"] == provider.requests[0]["messages"]
    assert context["tokens"] > 0


@pytest.mark.once
def test_the_schema_describes_what_is_sent(alice):
    reply = alice.ask("chat", "Hi")
    assert reply.keys() == outputs.MessageOutput().fields.keys()
    assert alice.get(CHAT).keys() == outputs.ConversationDetailOutput().fields.keys()
    assert alice.get(f"{CHAT}messages/2/prompt/").keys() == outputs.SeenOutput().fields.keys()
    assert "/api/conversations/{id}/turns/" in alice.get("/api/schema/")["paths"]


def test_an_assistant_is_private_until_its_owner_shares_it(alice, admin, provider):
    wanted = {"name": "Poet", "instructions": "Answer in verse.", "parameters": {"temperature": 0.3}}
    poet = admin.post("/api/assistants/", wanted, 201)["id"]
    alice.post("/api/conversations/", {"id": "chat", "assistant": poet}, 400)
    alice.post("/api/assistants/", {"name": "Mine", "parameters": {"n": 50}}, 400)
    admin.patch(f"/api/assistants/{poet}/", {"shared": True})
    alice.patch(f"/api/assistants/{poet}/", {"name": "Taken"}, 404)
    alice.patch("/api/auth/me/", {"custom_instructions": "I am Alice."})
    alice.ask("chat", "Hi", settings={"assistant": poet})
    alice.with_key().ask("customer", "Hi", end_user="bob", settings={"assistant": poet})
    admin.patch(f"/api/assistants/{poet}/", {"shared": False})
    alice.ask("chat", "Hi")
    system = [request["messages"][0]["content"] for request in provider.requests]
    assert [("verse" in text, "I am Alice" in text) for text in system] == [(True, True), (True, False), (False, True)]
    assert [request.get("temperature") for request in provider.requests] == [0.3, 0.3, None]


def test_a_share_link_is_a_snapshot_that_goes_with_what_it_shows(site, alice):
    alice.store("chat", "Kept </script>")
    alice.store("chat", "Regretted", role="assistant", reasoning="Hidden thought")
    links = [alice.post(f"{CHAT}shares/", expect=201) for _ in range(2)]
    alice.store("chat", "Said later")
    alice.delete(f"{CHAT}messages/2/")
    reader = site.stranger()
    page = reader.request("GET", links[0]["url"], expect=200).text
    assert "Kept" in page
    assert not any(text in page for text in ("Kept </script>", "Regretted", "Hidden thought", "Said later"))
    alice.delete(f"{CHAT}shares/{links[0]['id']}/")
    reader.request("GET", links[0]["url"], expect=404)
    alice.delete(CHAT)
    reader.request("GET", links[1]["url"], expect=404)


def test_a_link_follows_an_edit_and_costs_few_queries_for_a_long_chat(site, alice, queries):
    alice.post(f"{CHAT}messages/", [{"role": "user", "content": f"Line {number}."} for number in range(1000)])
    with queries() as made:
        link = alice.post(f"{CHAT}shares/")["url"]
    assert sum("sharedmessage" in sql for sql in made) <= 3
    alice.patch(f"{CHAT}messages/501/", {"content": "Line mended."})
    shown = re.findall(r'"Line (\w+)\."', site.stranger().request("GET", link, expect=200).text)
    assert shown[-1000:] == [*map(str, range(500)), "mended", *map(str, range(501, 1000))]


def test_an_image_reaches_a_model_that_sees_and_its_owner_alone_and_goes_with_its_message(alice, outsider, provider):
    picture = io.BytesIO()
    Image.new("RGB", (3000, 30), "red").save(picture, "PNG")
    alice.post("/api/attachments/", expect=400, files={"file": ("a.png", b"<svg onload='x'/>")})
    image = alice.post("/api/attachments/", expect=201, files={"file": ("红.png", picture.getvalue())})
    assert Image.open(io.BytesIO(alice.request("GET", image["url"], expect=200).content)).width == 2048
    outsider.get(image["url"], 404)
    alice.with_key().get(image["url"], 404)
    asked = {"content": "What is this?", "attachments": [image["id"]]}
    assert alice.post(f"{CHAT}turns/", asked, 400)["error"]["code"] == "no_images"
    seeing = Provider.objects.create(name="Seeing", base_url=provider.url)
    ChatModel.objects.create(provider=seeing, name="sees", accepts_images=True)
    asked["settings"] = {"model": "sees"}
    assert outsider.post(f"{CHAT}turns/", asked, 400)["error"]["code"] == "unknown_attachment"
    alice.post(f"{CHAT}turns/", asked)
    assert provider.requests[0]["messages"][-1]["content"][1]["image_url"]["url"].startswith("data:image/png;base64,")
    alice.patch(CHAT, {"model": ""})
    alice.ask("chat", "And now?")
    assert provider.requests[1]["messages"][1]["content"] == "What is this?\n[image]"
    file = Attachment.objects.get().file
    Path(file.path).rename(moved := f"{file.path}.moved")
    alice.patch(CHAT, {"model": "sees"})
    assert alice.ask("chat", "And with its file lost?")["status"] == "complete"
    Path(moved).rename(file.path)
    alice.delete(f"{CHAT}messages/1/")
    alice.get(image["url"], 404)
    eventually(lambda: not file.storage.exists(file.name))


@pytest.mark.parametrize(
    ("zone", "moment"), [("Asia/Shanghai", "0001-01-01T00:00:00"), ("America/Lima", "9999-12-31T23:59:59")]
)
def test_a_time_at_the_end_of_the_calendar_is_refused(alice, zone, moment):
    alice.patch("/api/auth/me/", {"time_zone": zone})
    alice.post("/api/conversations/chat/messages/", {"role": "user", "content": "Hi", "created_at": moment}, 400)
    alice.post("/api/keys/", {"name": "for ever", "expires_at": moment}, 400)


def test_the_cursor_of_another_list_is_refused(alice):
    alice.store("a", "Hi")
    alice.store("b", "Hi")
    query = alice.get("/api/conversations/", limit=1)["next"].partition("?")[2]
    assert "cursor" in alice.get(f"/api/end-users/?{query}", 400)["error"]["message"]


def test_tool_messages_are_stored_as_openai_gives_them_and_always_convert(alice):
    call = {"id": "c1", "type": "function", "function": {"name": "now", "arguments": "{}"}}
    alice.store("chat", "Noon", role="tool")
    (result,) = alice.get("/api/conversations/chat/messages/", **{"as": "langchain"})["results"]
    assert result["data"] == {"content": "Noon", "tool_call_id": ""}
    assert alice.store("chat", None, role="assistant", tool_calls=[call])["content"] == ""
    alice.post("/api/conversations/chat/messages/", {"role": "user", "content": None}, 400)
