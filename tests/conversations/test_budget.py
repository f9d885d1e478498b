"""What a large model and a small one are given of a long chat."""

import re
from itertools import pairwise

import pytest

from accounts import quotas
from providers.models import ChatModel, Provider
from providers.tokens import estimate_prompt_tokens
from tests.support.fake_provider import UTILITY_MODEL, Reply

CHAT = "/api/conversations/chat/"
CODE = "".join(f"def step_{n}(row):\n    if row:\n        return  row[{n}] + {n * 37}\n\n" for n in range(101))
OUTLINE = "".join(f"{n}. Chapter {n}\n    - she  leaves the valley again\n" for n in range(120))
SENTENCE = "A reply of an ordinary length says a few things. "


@pytest.fixture
def chat(site, alice, provider, settings, unlimited):
    settings.LONGTHREAD_CONTEXT_TOKENS = 128_000
    alice.post("/api/conversations/", {"id": "chat", "title": "Mine", "remember": False})
    provider.respond = lambda body: Reply([SENTENCE * 6])

    def talk(turns):
        for _ in range(turns):
            alice.ask("chat", f"Item @{len(provider.requests)}@")
            site.settle()

    return talk


def sent(provider):
    return "\n".join(message["content"] for message in provider.requests[-1]["messages"])


@pytest.mark.once
def test_history_stays_verbatim_up_to_its_allowance_and_one_step_then_summarises_it(alice, provider, chat, settings):
    settings.LONGTHREAD_HISTORY_TOKENS = 4000
    chat(85)
    prompts = [request["messages"] for request in provider.requests]
    assert sum(later[: len(earlier)] != earlier for earlier, later in pairwise(prompts)) == 2
    assert len(provider.utility_requests) == 2
    assert 3800 < max(map(estimate_prompt_tokens, prompts)) < 4200
    seen = alice.get(f"{CHAT}messages/170/prompt/")
    assert seen["parts"].keys() == {"instructions", "summary", "history", "question"}
    assert seen["tokens"] == pytest.approx(estimate_prompt_tokens(prompts[-1]), rel=0.02)
    assert [each["content"] for each in seen["window"]] == [each["content"] for each in prompts[-1][1:]]


def test_a_stored_history_within_the_allowance_is_read_whole_and_a_deletion_does_not_summarise_it(
    alice, provider, chat
):
    alice.post(f"{CHAT}messages/", [{"role": ("user", "assistant")[n % 2], "content": f"@{n}@"} for n in range(700)])
    chat(1)
    alice.delete(f"{CHAT}messages/4/")
    chat(1)
    assert {f"@{n}@" for n in range(700)} - set(re.findall(r"@\d+@", sent(provider))) == {"@3@"}


def test_a_small_utility_model_reads_a_large_step_in_parts(alice, provider, chat, settings):
    settings.LONGTHREAD_HISTORY_TOKENS, settings.LONGTHREAD_UTILITY_MODEL = 2800, ""
    host = Provider.objects.create(name="Host", base_url=provider.url)
    ChatModel.objects.create(provider=host, name=UTILITY_MODEL, is_utility=True, context_tokens=3072)
    provider.respond_as_utility = lambda body: " ".join(re.findall(r"@\d+@", body["messages"][1]["content"]))
    chat(32)
    assert len(provider.utility_requests) > 1
    assert all(estimate_prompt_tokens(each["messages"]) < 2304 for each in provider.utility_requests)
    assert all("[…]" not in each["messages"][1]["content"] for each in provider.utility_requests)
    assert len({request["messages"][0]["content"] for request in provider.requests}) == 2
    assert re.findall(r"@(\d+)@", sent(provider)) == list(map(str, range(32)))


@pytest.mark.once
@pytest.mark.parametrize("context", [128_000, 4096])
def test_pasted_code_outlasts_the_summary_whole_or_as_the_part_asked_for(alice, provider, chat, settings, context):
    settings.LONGTHREAD_HISTORY_TOKENS = 0
    assert alice.ask("chat", CODE)["coverage"][0]["share"] == 1
    settings.LONGTHREAD_CONTEXT_TOKENS = context
    chat(21)
    assert alice.get(CHAT)["summarized_until"] > 1
    (covered,) = alice.ask("chat", "What does step_57 return?")["coverage"]
    assert "def step_57(row):\n    if row:\n        return  row[57] + 2109\n" in sent(provider)
    assert (covered["kind"], covered["seq_id"], CODE in sent(provider)) == ("pasted", 1, context > 4096)
    assert covered["share"] == pytest.approx(len(re.findall(r"return  row", sent(provider))) / 101, abs=0.04)


@pytest.mark.parametrize("strategy", ["layered", "summary", "truncate"])
def test_a_pin_stays_verbatim_under_every_strategy(alice, provider, chat, settings, strategy):
    settings.LONGTHREAD_HISTORY_TOKENS = 0
    alice.patch(CHAT, {"strategy": strategy, "window_turns": 2})
    alice.store("chat", "Short  and\n\tpinned")
    alice.store("chat", OUTLINE, role="assistant")
    for seq_id in (1, 2):
        alice.patch(f"{CHAT}messages/{seq_id}/", {"pinned": True})
    alice.post(f"{CHAT}messages/", [{"role": "user", "content": "Filler"}] * 400)
    reply = alice.ask("chat", "So?")
    assert (sent(provider).count(OUTLINE), sent(provider).count("Short  and\n\tpinned")) == (1, 1)
    assert [(each["kind"], each["share"]) for each in reply["coverage"]] == [("pin", 1)] * 2


def test_a_pin_that_cannot_fit_is_named_on_the_reply_and_one_that_no_model_could_read_is_refused(
    alice, provider, chat, settings
):
    settings.LONGTHREAD_CONTEXT_TOKENS = 2048
    for seq_id, text in enumerate([OUTLINE, *["x" * 1_000_000] * 4], 1):
        alice.store("chat", text, role="assistant")
        if seq_id == 1:
            alice.patch(f"{CHAT}messages/1/", {"pinned": True})
            (covered,) = alice.ask("chat", "What happens in chapter 77?")["coverage"]
    assert (covered["title"], 0 < covered["share"] < 1, "77. Chapter 77\n" in sent(provider)) == (
        "pinned message #1",
        True,
        True,
    )
    for seq_id in (4, 5, 6):
        alice.patch(f"{CHAT}messages/{seq_id}/", {"pinned": True})
    assert alice.patch(f"{CHAT}messages/7/", {"pinned": True}, 400)["error"]["code"] == "too_many_pins"


@pytest.mark.once
@pytest.mark.parametrize(("context", "kept"), [(128_000, [1, 2, 3]), (8192, [3])])
def test_what_the_model_wrote_at_length_stays_with_its_newest_version_first(
    alice, provider, chat, settings, context, kept
):
    settings.LONGTHREAD_HISTORY_TOKENS, settings.LONGTHREAD_CONTEXT_TOKENS = 0, context
    versions = {n: f"```python\n# version {n}\n{CODE}```" for n in (1, 2, 3)}
    provider.queue(*(Reply([text]) for text in versions.values()))
    chat(24)
    assert [n for n, text in versions.items() if text in sent(provider)] == kept


def test_a_cached_token_counts_as_a_tenth_and_the_dashboard_shows_the_hit_rate(alice, admin, provider):
    usage = {"prompt_tokens": 1000, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 800}}
    provider.queue(Reply("Yes", usage=usage))
    assert alice.ask("chat", "Hi", settings={"title": "Mine"})["usage"]["cached_tokens"] == 800
    assert quotas.tokens_today(alice.user) == 200 + 80 + 5
    assert "80.0%" in admin.request("GET", "/admin/", expect=200).text


@pytest.mark.parametrize("turns", [30, 300])
def test_a_history_that_a_client_sends_is_read_whole_while_it_fits_whatever_the_allowance(
    site, alice, provider, settings, turns
):
    settings.LONGTHREAD_HISTORY_TOKENS, settings.LONGTHREAD_CONTEXT_TOKENS = 0, 128_000
    client = alice.with_key(personal=True, remember=True)
    history = [{"role": ("user", "assistant")[n % 2], "content": f"@{n}@ {SENTENCE}"} for n in range(2 * turns + 1)]

    def go_on():
        answer = client.request("POST", "/v1/chat/completions", {"messages": history}, 200)
        site.settle()
        history.extend([answer.json()["choices"][0]["message"], {"role": "user", "content": "More"}])
        return alice.get(
            f"/api/conversations/{answer.headers['X-Conversation-Id']}/messages/{len(history) - 1}/prompt/"
        )

    for _ in range(2):
        assert go_on()["warnings"] == []
        assert [each["content"] for each in provider.requests[-1]["messages"][1:]] == [
            each["content"] for each in history[:-2]
        ]
        assert "summary" not in provider.requests[-1]["messages"][0]["content"]
    settings.LONGTHREAD_CONTEXT_TOKENS = 1200
    assert "did not fit" in go_on()["warnings"][0]


@pytest.mark.once
def test_a_reply_says_when_an_earlier_turn_had_to_lose_its_middle(alice, provider, settings):
    settings.LONGTHREAD_CONTEXT_TOKENS = 2048
    alice.store("chat", "What is the weather?")
    call = {"id": "a", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    alice.store("chat", "", "assistant", tool_calls=[call])
    alice.store("chat", "It rains in the hills. " * 900, "tool", tool_call_id="a")
    assert alice.ask("chat", "So?")["left_out"] == ["messages"]
