import asyncio
import json
import socket
import threading

import pytest

from providers import chat
from providers.errors import refusal
from providers.presets import PRESETS
from providers.types import Endpoint, ModelSpec, ProviderError, Text
from tests.support.fake_provider import Reply

pytestmark = pytest.mark.once
HI = [{"role": "user", "content": "Hi"}]


def failure_of(ask):
    with pytest.raises(ProviderError) as raised:
        ask()
    return raised.value


@pytest.mark.parametrize(
    ("status", "error", "code", "calls"),
    [
        (400, "This model's maximum context length is 4096 tokens", "context_length", 1),
        (400, "Your input exceeds the context window of this model", "context_length", 1),
        (400, "Range of input length should be [1, 30720]", "context_length", 1),
        (400, [{"error": {"message": "The input token count (9) exceeds the maximum"}}], "context_length", 1),
        (400, {"error": {"type": "exceed_context_size_error", "n_ctx": 512}}, "context_length", 1),
        (400, {"object": "error", "message": "prompt is too long"}, "context_length", 1),
        (400, {"error": {"code": "data_inspection_failed", "message": "No."}}, "content_filter", 1),
        (400, "Something else", "bad_request", 1),
        (400, {"error": {"code": "1261", "message": "Prompt 超长"}}, "context_length", 1),
        (429, {"error": {"code": "1113", "message": "您的账户已欠费，请充值后重试"}}, "no_credit", 1),
        (400, {"error": {"code": "1301", "message": "可能包含不安全或敏感内容"}}, "content_filter", 1),
        (400, {"code": 20015, "message": "prompt_tokens (9) must be less than max_seq_len (8)"}, "context_length", 1),
        (400, {"code": 20015, "message": "top_k is out of range"}, "bad_request", 1),
        (403, {"error": {"code": "AllocationQuota.FreeTierOnly", "message": "Exhausted"}}, "no_credit", 1),
        (403, {"error": {"code": "access_denied", "message": "Model access denied."}}, "no_access", 1),
        (400, {"error": {"message": "Provider error", "metadata": {"raw": "prompt is too long"}}}, "context_length", 1),
        (500, "Context size has been exceeded.", "unavailable", 3),
        (529, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}, "unavailable", 3),
        (200, {"type": "error", "error": {"type": "rate_limit_error", "message": "Wait"}}, "rate_limit", 3),
        (200, {"type": "error", "code": "invalid_prompt", "message": "No"}, "bad_request", 1),
        (401, "Who?", "auth", 1),
        (404, {"error": "model 'x' not found"}, "not_found", 1),
        (429, {"error": {"message": "Check your plan", "code": "insufficient_quota"}}, "no_credit", 1),
        (429, "Slow down", "rate_limit", 3),
        (500, "Jinja Exception: System message must be at the beginning.", "bad_request", 1),
        (503, "Loading", "unavailable", 3),
        (200, {"error": {"code": 402, "message": "Pay"}}, "no_credit", 1),
        (200, "Overloaded", "unavailable", 3),
    ],
)
def test_a_failure_is_named_and_retried_only_if_it_may_pass(remote, ask, status, error, code, calls):
    remote.respond = lambda body: Reply(status=status, error=error)
    assert (failure_of(ask).code, len(remote.requests)) == (code, calls)


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply(raw=[b"<html><body>Welcome</body></html>"]), "bad_response"),
        (Reply(raw=[b'data: {"choices": [7]}\n\n']), "bad_response"),
        (Reply(raw=[b"<html>Bad gateway</html>"], status=502), "unavailable"),
        (Reply(raw=[b'{"error": {"code": 401, "message": "No"}}']), "auth"),
        (Reply(raw=[b'error: {"code": 400, "message": "exceeds the available context size"}\n\n']), "context_length"),
        (Reply(cut=True), "empty"),
    ],
)
def test_an_answer_that_is_no_reply_is_a_failure(remote, ask, reply, code):
    remote.respond = lambda body: reply
    assert failure_of(ask).code == code


def test_a_passing_failure_before_the_first_token_goes_unseen(remote, ask):
    remote.queue(Reply(status=429, headers={"Retry-After-Ms": "5"}), Reply(cut=True), "ok")
    assert ask().text == "ok"


@pytest.mark.parametrize("wait", ["600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_long_wait_is_reported_rather_than_sat_out(remote, ask, wait):
    remote.queue(Reply(status=429, headers={"Retry-After": wait}))
    assert failure_of(ask).retry_after >= 600


def test_a_failure_after_the_first_token_is_not_retried_and_loses_no_text(remote, model):
    remote.queue(Reply(["1 ", "<"], error="Overloaded"))
    seen = []

    async def read():
        async for event in chat.stream(model, HI):
            seen.append(event)

    assert failure_of(lambda: asyncio.run(read())).code == "unavailable"
    assert (seen, len(remote.requests)) == ([Text("1 "), Text("<")], 1)


@pytest.mark.parametrize(("setting", "tokens"), [("FIRST", 0), ("NEXT", 1)])
def test_keep_alives_do_not_hold_off_the_timeout(remote, ask, settings, setting, tokens):
    setattr(settings, f"LONGTHREAD_{setting}_TOKEN_SECONDS", 0.15)
    remote.queue(Reply("one two", hold=threading.Event(), hold_after=tokens))
    assert failure_of(ask).code == "timeout"


def test_a_provider_that_is_not_running_is_unreachable(remote):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        model = ModelSpec("m", endpoint=Endpoint(f"http://127.0.0.1:{unused.getsockname()[1]}/v1"))
        assert failure_of(lambda: chat.complete(model, HI)).code == "unreachable"


def test_the_key_appears_in_no_error_log_or_repr(remote, model, ask, caplog):
    remote.api_key = "another"
    error = failure_of(ask)
    assert "Incorrect API key" in error.in_full()
    assert "very-secret" not in f"{error!r} {error.in_full()} {model!r} {caplog.text}"


@pytest.mark.parametrize(
    ("preset", "message", "code"),
    [
        ("openai", "You exceeded your current quota", "no_credit"),
        ("qwen", "You exceeded your current quota", "rate_limit"),
        ("qwen-intl", "Free allocated quota exceeded.", "no_credit"),
    ],
)
def test_insufficient_quota_means_what_it_does_at_that_provider(preset, message, code):
    body = json.dumps({"error": {"message": message, "type": "insufficient_quota", "code": "insufficient_quota"}})
    assert refusal(Endpoint(PRESETS[preset].base_url), 429, body.encode()).code == code


@pytest.mark.parametrize("reason", ["content_filter", "sensitive", "content_filter: PROHIBITED_CONTENT"])
def test_a_filtered_reply_says_so_and_offers_no_calls(remote, ask, reason):
    remote.queue(Reply("Well", tool_calls=[{"name": "now"}], finish_reason=reason))
    reply = ask()
    assert (reply.text, reply.tool_calls, reply.finished.reason) == ("Well", [], "content_filter")


def test_a_reply_that_ends_in_a_network_error_has_failed(remote, ask):
    remote.queue(Reply("Half", finish_reason="network_error"))
    assert failure_of(ask).code == "unavailable"
