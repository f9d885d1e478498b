import pytest

from tests.gateway.mcp_client import call, with_client
from tests.support.site import places_holding

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture
def agent(alice):
    return alice.with_key(personal=True)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_tools_are_offered_in_both_eras_of_the_protocol(agent, mode):
    tools = with_client(agent, lambda client: client.list_tools(), mode=mode).tools
    reads = {tool.name: bool(tool.annotations.read_only_hint) for tool in tools}
    shared = dict.fromkeys(["search_memory", "read_chat", "search_documents", "read_document"], True)
    shared |= {"preview_forgetting": True, "forget_items": False}
    assert reads == {"recall": True, "search": True, "remember": False, "forget": False, **shared}


def test_a_request_needs_no_session_but_does_need_a_key(agent, alice):
    headers = {"Accept": "application/json, text/event-stream"}
    answer = agent.request("POST", "/mcp", LIST, 200, headers=headers)
    assert answer.json()["result"]["tools"] and "Mcp-Session-Id" not in answer.headers
    alice.request("POST", "/mcp", LIST, 401, headers=headers)


def test_a_fact_is_remembered_recalled_and_forgotten(agent):
    fact = call(agent, "remember", text="I keep a ferret called Zanzibar")
    assert call(agent, "recall", query="What is my ferret called?")["facts"] == [fact]
    assert call(agent, "forget", fact_id=fact["fact_id"]) == {"forgotten": True}
    assert not places_holding("zanzibar")


def test_a_chat_is_found_until_its_message_is_forgotten(agent, alice):
    stored = alice.store("trip", "The ferry leaves from Piraeus at nine")
    (found,) = call(agent, "recall", query="Where does the ferry leave?")["messages"]
    assert (found["conversation"], found["text"]) == ("trip", stored["content"])
    assert call(agent, "search", query="piraeus")["messages"] == [found]
    call(agent, "forget", message_id=found["message_id"])
    assert call(agent, "recall", query="Where does the ferry leave?")["messages"] == []


def test_a_topic_is_previewed_and_forgotten_and_its_words_are_not_shown_again(agent, alice):
    alice.store("a", "My salary is 92000. I keep bees.")
    items = call(agent, "preview_forgetting", topic="salary")["items"]
    assert all(each["suggested"] for each in items)
    assert [each["text"] for each in items] == ["My salary is 92000."]
    assert call(agent, "forget_items", items=items)["withheld"] == 1
    shown = [call(agent, "preview_forgetting", topic="salary"), call(agent, "search", query="salary bees")]
    assert "92000" not in str(shown)
    call(agent, "forget_items", items=shown[0]["items"], erase=True)
    assert not places_holding("92000")


def test_memory_stays_in_its_scope(agent, alice, outsider):
    message_id = alice.store("trip", "The ferry leaves at nine")["id"]
    fact_id = call(agent, "remember", text="I like the ferry")["fact_id"]
    service = alice.with_key()
    assert "no memory of its own" in call(service, "recall", query="ferry")
    for caller, address in ((outsider.with_key(personal=True), ""), (service, "?end_user=ann")):
        call(caller, "remember", address, text="I drink tea")
        assert "ferry" not in str(call(caller, "recall", address, query="ferry"))
        assert "nothing here" in call(caller, "forget", address, fact_id=fact_id)
        assert "nothing here" in call(caller, "forget", address, message_id=message_id)


def test_bad_arguments_are_explained(agent):
    assert "either" in call(agent, "forget")
    assert "limit" in call(agent, "recall", query="x", limit=0)
