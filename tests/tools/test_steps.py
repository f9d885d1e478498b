import json

import pytest

from accounts.models import UsageRecord
from conversations.turn import rounds
from providers.tokens import estimate_prompt_tokens, estimate_tokens
from tests.gateway.talk import connect
from tests.support.fake_provider import Reply
from tests.tools.script import calling, offered, results, step_in, together, upload, use

NINE = [
    *("search_memory", "read_chat", "remember", "forget", "search_documents", "read_document", "run_python"),
    *("web_search", "fetch_page"),
]


@pytest.mark.once
def test_an_ordinary_turn_is_one_call_with_the_same_small_definitions(alice, provider, settings):
    settings.LONGTHREAD_SEARXNG_URL = "http://127.0.0.1:1"
    assert [alice.ask("chat", text)["steps"] for text in ("Hello", "How are you?")] == [[], []]
    first, second = provider.requests
    assert offered(provider) == NINE and first["tools"] == second["tools"]
    assert second["messages"][:2] == first["messages"]
    assert len(json.dumps(first["tools"])) < 5000


def test_what_is_offered_follows_the_chat(alice, provider):
    alice.ask("chat", "Hi")
    assert alice.get("/api/conversations/chat/")["tools"] == ["memory", "documents", "python", "web"]
    assert "web_search" not in offered(provider)
    alice.patch("/api/conversations/chat/", {"remember": False, "tools": ["memory", "python"]})
    alice.ask("chat", "Hi")
    assert offered(provider) == ["run_python"]
    alice.patch("/api/conversations/chat/", {"tools": ["shell"]}, 400)
    program = alice.with_key(personal=True)
    program.ask("api", "Hi")
    assert offered(provider) == [] == program.get("/api/conversations/api/")["tools"]
    assistant = alice.post("/api/assistants/", {"name": "Reader", "tools": ["web"]})
    program.ask("reader", "Hi", settings={"assistant": assistant["id"]})
    assert offered(provider) == ["fetch_page"]


@pytest.mark.once
def test_a_clients_own_tools_are_the_only_ones_and_its_to_run(alice, provider):
    alice.ask("chat", "Hi")
    provider.queue(calling("weather", city="Oslo"))
    own = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]
    body = {"model": "fake-model", "messages": [{"role": "user", "content": "Rain?"}], "tools": own}
    answer = alice.with_key(personal=True).post("/v1/chat/completions", body, headers={"X-Conversation-Id": "chat"})
    assert offered(provider) == ["weather"] and answer["choices"][0]["finish_reason"] == "tool_calls"


@pytest.mark.once
def test_a_model_without_tools_is_found_out_once(alice, provider):
    provider.queue(Reply(status=400, error="fake-model does not support tools"))
    assert [alice.ask("chat", "Hi")["status"] for _turn in range(2)] == ["complete"] * 2
    assert ["tools" in each for each in provider.requests] == [True, False, False]


def test_steps_are_announced_stored_metered_and_kept_in_later_prompts(alice, provider):
    provider.queue(calling("run_python", "Let me see.", code="print(6 * 7)"), "It is 42.")
    socket = alice.socket()
    socket.say("chat", "Six sevens?")
    reply = socket.until("done")["message"]
    assert [each["step"]["status"] for each in socket.frames if each["type"] == "step"] == ["running", "done"]
    assert reply["content"] == socket.text_of(2) == "Let me see.\n\nIt is 42."
    (step,) = reply["steps"]
    assert (step["tool"], step["arguments"], step["result"]) == ("run_python", {"code": "print(6 * 7)"}, "42")
    assert alice.messages("chat")[-1]["steps"] == [step] and not reply["tool_calls"]
    assert reply["usage"]["prompt_tokens"] == 22 and UsageRecord.objects.filter(purpose="chat").count() == 2
    alice.ask("chat", "Thanks")
    roles = [each["role"] for each in provider.requests[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"] and results(provider) == ["42"]


@pytest.mark.once
def test_bad_calls_go_back_to_the_model(alice, provider):
    broken = Reply(tool_calls=[{"name": "run_python", "arguments": '{"code": '}])
    provider.queue(together(calling("rm -rf"), broken, calling("search_memory", query="x", after="spring")), "Sorry.")
    reply = alice.ask("chat", "Go")
    assert reply["status"] == "complete" and [each["status"] for each in reply["steps"]] == ["failed"] * 3
    assert all(map(str.__contains__, results(provider), ["no such tool", "JSON object", "after: Date has wrong"]))


@pytest.mark.once
def test_the_last_round_offers_no_tools_and_every_round_fits(site, alice, provider, settings):
    settings.LONGTHREAD_CONTEXT_TOKENS = 8000
    text = "\n\n".join(f"Clause {number}. " + "The tenant shall keep the garden tidy. " * 20 for number in range(200))
    upload(site, alice, "lease.txt", text)
    provider.respond = lambda body: calling("read_document", id="lease.txt", start=15 * len(provider.requests))
    reply = alice.ask("chat", "Check every clause")
    assert reply["status"] == "complete" and len(reply["steps"]) == rounds.MOST_ROUNDS - 1
    assert ["tools" in each for each in provider.requests] == [True] * 11 + [False]
    for each in provider.requests:
        tools = estimate_tokens(json.dumps(each.get("tools", ""), separators=(",", ":")))
        assert estimate_prompt_tokens(each["messages"]) + tools <= 6000
    assert "no longer fits" in results(provider)[0] and "Read on with start=" in results(provider)[-1]


def test_every_round_is_checked_against_the_quota(alice, provider):
    alice.user.daily_tokens = 30
    alice.user.save()
    provider.respond = lambda body: calling("search_memory", query=str(len(provider.requests)))
    reply = alice.ask("chat", "Go")
    assert (reply["error"]["code"], len(provider.requests), reply["tool_calls"]) == ("quota_exceeded", 2, [])
    assert [each["status"] for each in reply["steps"]] == ["done", "done"]


@pytest.mark.once
def test_a_long_result_is_paged_without_running_again(alice, provider):
    call = calling("run_python", code="import random\nfor n in range(2500): print('line', n)")
    provider.queue(call, call, "Done.")
    reply = alice.ask("chat", "Go")
    first, second = results(provider)
    assert "next page" in first and second.startswith(f"line {first.count('line')}\n")
    url = "/api/conversations/chat/messages/2/steps/1/"
    assert reply["steps"][0]["has_more"] and alice.get(url)["result"] == first


@pytest.mark.parametrize("tool", ["fetch_page", "run_python"])
def test_stop_ends_a_running_tool_and_the_reply_can_go_on(site, alice, outsider, provider, web, tool):
    web.pages["/slow"] = None
    provider.queue(calling(tool, url=f"{web.url}/slow", code="while True: pass"), "I was stopped.")
    socket = alice.socket()
    socket.say("chat", f"Read {web.url}/slow")
    step = step_in(alice, "running")
    outsider.get(step["url"], 404)
    second_tab = alice.socket()
    second_tab.send("subscribe", conversation="chat")
    assert second_tab.until("message")["message"]["steps"][0]["status"] == "running"
    alice.post("/api/conversations/chat/stop/")
    reply = socket.until("done")["message"]
    assert (reply["status"], reply["steps"][0]["status"]) == ("stopped", "failed")
    site.settle()
    reply = alice.post("/api/conversations/chat/messages/2/continue/")["reply"]
    assert reply["content"] == "I was stopped." and "may or may not" in results(provider)[0]


def test_a_share_link_has_nothing_of_the_steps(site, alice, provider):
    use(alice, provider, "run_python", code="print('zanzi' + 'bar')")
    page = site.stranger().request("GET", alice.post("/api/conversations/chat/shares/")["url"], expect=200).text
    assert "Done." in page and "zanzi" not in page


@pytest.mark.once
@pytest.mark.parametrize("wire_format", ["responses", "messages"])
def test_rounds_carry_signed_reasoning_in_the_other_apis(alice, provider, monkeypatch, wire_format):
    monkeypatch.setattr(rounds, "MOST_ROUNDS", 2)
    asking = calling("search_memory", query="tea")
    asking.reasoning, asking.signature = "Let me look.", "sealed"
    provider.queue(asking, "Nothing on tea.")
    reply = alice.ask("chat", "Tea?", settings={"model": connect(provider, wire_format)})
    last = provider.requests[-1]
    assert reply["content"] == "Nothing on tea." and "none" in str(last["tool_choice"])
    assert "sealed" in str(last) and "Nothing was found." in str(last)
    assert alice.ask("chat", "Thanks")["status"] == "complete" and "Nothing was found." in str(provider.requests[-1])
