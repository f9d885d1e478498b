import re
from itertools import pairwise

import pytest

from accounts.models import UsageRecord
from conversations import tasks
from conversations.context import window
from conversations.models import Conversation, ConversationContext
from conversations.upkeep import extractive
from providers.tokens import estimate_prompt_tokens
from tests.support.fake_provider import Reply

CHAT = "/api/conversations/chat/"


@pytest.fixture
def chat(site, alice, provider, unlimited, settings):
    """Runs turns in a chat that has only its own memory and no allowance, letting each turn's jobs finish."""
    settings.LONGTHREAD_HISTORY_TOKENS = 0
    alice.post("/api/conversations/", {"id": "chat", "title": "Mine", "remember": False})
    provider.respond = lambda body: "Understood."
    count = 0

    def turns(number, text="Item @{}@"):
        nonlocal count
        for _ in range(number):
            count += 1
            assert alice.ask("chat", text.format(count))["status"] == "complete"
            site.settle()
        return provider.requests[-1]["messages"]

    return turns


def items(messages):
    return [int(number) for message in messages for number in re.findall(r"@(\d+)@", message["content"])]


def listing(body):
    """A summariser that loses nothing."""
    return " ".join(f"@{number}@" for number in items(body["messages"]))


def forget_window():
    window.discard(Conversation.objects.get())


def test_a_follow_up_carries_the_first_exchange_also_after_the_cache_is_flushed(alice, provider):
    provider.respond = lambda body: "知道，唐代诗人。"
    for name in ("warm", "cold"):
        alice.ask(name, "你知道李白吗？", settings={"remember": False})
        if name == "cold":
            window.discard(Conversation.objects.get(public_id=name))
        alice.ask(name, "他有哪些诗词？")
        sent = [each["content"] for each in provider.requests[-1]["messages"][1:]]
        assert sent == ["你知道李白吗？", "知道，唐代诗人。", "他有哪些诗词？"]
    assert list(UsageRecord.objects.filter(purpose="chat").order_by("pk").values_list("window_hit", flat=True))[
        1::2
    ] == [True, False]


@pytest.mark.once
def test_over_300_turns_the_prompt_stays_small_and_stable_and_keeps_what_must_be_remembered(
    site, alice, provider, unlimited, settings
):
    settings.LONGTHREAD_HISTORY_TOKENS = 0
    provider.respond = lambda body: "Here is a reply of an ordinary length. " * 3
    provider.respond_as_utility = lambda body: f"Nothing of note, edition {len(provider.utility_requests)}."
    for turn in range(1, 301):
        alice.ask("chat", "记住：我对花生过敏" if turn == 3 else f"Question {turn}, on subject s{turn * 7919}")
        site.settle()
    prompts = [request["messages"] for request in provider.requests]
    assert "我对花生过敏" in prompts[-1][0]["content"]
    sizes = list(map(estimate_prompt_tokens, prompts))
    assert max(sizes[200:]) <= 1.1 * max(sizes[:100])
    assert all(8 <= len(prompt) // 2 - 1 <= 20 for prompt in prompts[8:])
    stable = sum(later[: len(earlier) - 1] == earlier[:-1] for earlier, later in pairwise(prompts))
    assert stable >= 0.8 * 299
    assert len(provider.utility_requests) < 100
    assert UsageRecord.objects.filter(purpose="chat", window_hit=True).count() >= 0.95 * 300


def test_each_summary_call_reads_only_new_messages_and_no_turn_falls_into_a_gap(alice, provider, chat):
    provider.respond_as_utility = listing
    chat(44)
    for turn, request in enumerate(provider.requests, 1):
        assert set(items(request["messages"])) == set(range(1, turn + 1))
    read = [
        items([{"content": each["messages"][1]["content"].partition("<transcript>")[2]}])
        for each in provider.utility_requests
    ]
    assert read == [list(range(first, last)) for first, last in pairwise((1, 13, 21, 29, 37))]
    assert alice.get(CHAT)["summarized_until"] == 72
    tasks.keep_up(Conversation.objects.get().pk)
    assert len(provider.utility_requests) == 4

    warm = alice.get(f"{CHAT}context/", q="And?")
    forget_window()
    assert alice.get(f"{CHAT}context/", q="And?") == warm
    seen = alice.get(f"{CHAT}messages/88/prompt/")
    assert (seen["summarized_until"], seen["window"][-1]["content"], seen["warnings"]) == (56, "Item @44@", [])

    alice.patch(f"{CHAT}messages/49/", {"content": "Item @999@"})
    assert 25 not in items([{"content": alice.get(CHAT)["summary"]}])
    assert set(items(chat(1))) == set(range(1, 46)) - {25} | {999}
    assert (
        min(items([{"content": provider.utility_requests[4]["messages"][1]["content"].partition("<transcript>")[2]}]))
        == 21
    )


def test_an_empty_or_failed_call_keeps_the_old_summary_and_then_an_extractive_one_serves(site, alice, provider, chat):
    provider.respond_as_utility = listing
    chat(20)
    old = alice.get(CHAT)["summary"]
    provider.respond_as_utility = lambda body: Reply("")
    chat(8)
    provider.respond_as_utility = lambda body: Reply(status=500)
    ConversationContext.objects.update(retry_at=None)
    assert set(items(chat(1))) == set(range(1, 30))
    assert (alice.get(CHAT)["summary"], ConversationContext.objects.get().failures) == (old, 2)
    last = chat(5)
    assert set(items(last)) == set(range(1, 35))
    assert len(last) // 2 - 1 <= 20
    assert alice.get(CHAT)["summary"].startswith(f"{old}\n» user: Item @13@")


def test_the_summary_follows_the_branch(site, alice, provider, chat):
    provider.respond_as_utility = listing
    chat(21)
    alice.ask("chat", "Instead @500@", replaces=5)
    assert items(provider.requests[-1]["messages"]) == [1, 2, 500]
    alice.post(f"{CHAT}messages/5/select/")
    site.settle()
    assert "@3@" in alice.get(CHAT)["summary"]
    assert set(items(chat(1))) == set(range(1, 23))


def test_a_pinned_message_and_one_that_the_summariser_marks_stay_in_the_prompt(alice, provider, chat):
    provider.respond_as_utility = lambda body: "Things were said.\nKEY: 3, 4, 9999"
    chat(3)
    assert alice.patch(f"{CHAT}messages/5/", {"pinned": True})["importance_score"] == 1
    assert [number for number in items(chat(34)) if number < 10] == [2, 3]
    assert alice.get(CHAT)["summary"] == "Things were said."
    assert alice.patch(f"{CHAT}messages/5/", {"pinned": False})["importance_score"] < 0.85
    assert 3 not in items(chat(1))


def test_backlog_is_summarised_without_a_model_even_if_a_turn_comes_first(site, alice, provider, monkeypatch):
    monkeypatch.setattr("conversations.actions.invalidation.request_upkeep", lambda conversation: None)
    history = [
        {"role": ("user", "assistant")[n % 2], "content": f"Item @{n}@ " + "和很多别的话" * 20} for n in range(1000)
    ]
    history[4]["content"] = "I live in Porto."
    alice.post(f"{CHAT}messages/", history)
    alice.ask("chat", "So?")
    tasks.keep_up(Conversation.objects.get().pk)
    prompt = provider.requests[0]["messages"]
    assert "I live in Porto." in prompt[0]["content"]
    assert len(prompt) // 2 - 1 <= 20
    assert extractive.count_words(alice.get(CHAT)["summary"]) <= 500
    assert provider.utility_requests == []


def test_a_small_context_is_met_with_digests_that_leave_code_and_originals_alone(alice, provider, chat, settings):
    settings.LONGTHREAD_CONTEXT_TOKENS = 4096
    code = "```python\nprint('exactly   this')\n```"

    def shorten(body):
        numbers = re.findall(r"^\[(\d+)\]", body["messages"][1]["content"], re.MULTILINE)
        return (
            "\n".join(f"[{n}] Digest of {n}." for n in numbers)
            if "Shorten" in body["messages"][0]["content"]
            else "Summary."
        )

    provider.respond_as_utility = shorten
    chat(60, "Item @{}@ " + "a long and winding sentence " * 25 + code)
    prompts = [request["messages"] for request in provider.requests]
    assert max(map(estimate_prompt_tokens, prompts)) <= 3072
    digested = [each["content"] for prompt in prompts for each in prompt[1:] if "Digest" in each["content"]]
    assert digested
    assert all(text.endswith(code) for text in digested)
    assert not any("Digest" in str(prompt[-5:]) for prompt in prompts)
    assert "Digest" not in str(prompts[:5]) + str(alice.messages("chat"))
    assert "print(" not in str([each for each in provider.utility_requests if "Shorten" in str(each)])
    assert len(provider.utility_requests) < 60 / 3


@pytest.mark.parametrize(("strategy", "has_summary", "most"), [("truncate", False, 3), ("summary", True, 8)])
def test_the_simpler_strategies_keep_the_last_turns(alice, provider, chat, strategy, has_summary, most):
    alice.patch(CHAT, {"strategy": strategy, "window_turns": 3})
    chat(1, "Remember: @{}@")
    chat(13)
    for turn, request in list(enumerate(provider.requests, 1))[4:]:
        kept = items(request["messages"][1:-1])
        assert 3 <= len(kept) <= most
        assert kept == list(range(turn - len(kept), turn))
    system = provider.requests[-1]["messages"][0]["content"]
    assert ("A short note" in system, bool(provider.utility_requests), "@1@" in system) == (
        has_summary,
        has_summary,
        False,
    )


def test_a_title_is_an_excerpt_at_once_then_the_models_and_never_replaces_the_users(site, alice, provider):
    provider.respond_as_utility = lambda body: "“李白的诗”\nBecause…"
    alice.store("chat", "你知道李白吗？\n" + "很长" * 100)
    assert alice.get(CHAT)["title"].startswith("你知道李白吗？ 很长")
    alice.store("chat", "知道", role="assistant")
    alice.ask("chat", "Go on")
    alice.ask("named", "Hi", settings={"title": "Mine"})
    site.settle()
    assert [alice.get(f"/api/conversations/{name}/")["title"] for name in ("chat", "named")] == ["李白的诗", "Mine"]


def test_a_sweep_finds_work_whose_job_was_lost(site, alice, provider, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("jobs.registry.Job.enqueue", lambda *args, **options: None)
        alice.ask("chat", "Hi")
        site.settle()
    monkeypatch.setattr(tasks, "LOST_AFTER", tasks.LOST_AFTER * 0)
    tasks.resume_upkeep()
    site.settle()
    assert Conversation.objects.values_list("title", "upkeep_at").get() == ("A short note", None)


def test_a_long_truncated_chat_is_served_from_the_cache_with_the_window_that_sql_gives(alice, provider, chat):
    alice.patch(CHAT, {"strategy": "truncate"})
    alice.store("chat", "Speak like a pirate.", role="system")
    alice.post(f"{CHAT}messages/", [{"role": "user", "content": "Earlier"}] * (window.FEWEST_MESSAGES - 2))
    assert "pirate" in chat(4)[0]["content"]
    assert list(UsageRecord.objects.values_list("window_hit", flat=True)) == [True] * 4
    warm = alice.get(f"{CHAT}context/", q="And?")
    forget_window()
    assert alice.get(f"{CHAT}context/", q="And?") == warm


def test_a_pinned_reply_is_still_pinned_in_the_prompt_after_it_is_continued(alice, chat):
    chat(1)
    alice.patch(f"{CHAT}messages/2/", {"pinned": True})
    assert alice.post(f"{CHAT}messages/2/continue/")["reply"]["importance_score"] == 1
