import io
import json
import logging

import pytest
from django.db import OperationalError
from prometheus_client.parser import text_string_to_metric_families

from backups import restart
from conversations.turn import ask, runner
from monitoring import logs
from tests.support.clients import PASSWORD, eventually
from tests.support.fake_provider import Reply


@pytest.fixture(params=[logs.JsonFormatter])
def log(request, caplog):
    caplog.set_level(logging.INFO, "chatsite.monitoring.requests")
    handler = logging.StreamHandler(stream := io.StringIO())
    handler.setFormatter(request.param())
    logging.root.addHandler(handler)
    yield stream
    logging.root.removeHandler(handler)


def samples_of(caller):
    text = caller.request("GET", "/metrics", expect=200).text
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def test_readiness_follows_the_database_and_needs_no_credentials(site, monkeypatch):
    stranger = site.stranger()
    assert stranger.get("/readyz")["status"] == "ok"

    def fail():
        raise OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(restart, "restart_if_restored", fail)
        eventually(lambda: stranger.request("GET", "/readyz").status_code == 503)
        stranger.get("/healthz")
    eventually(lambda: stranger.request("GET", "/readyz").ok)
    monkeypatch.setattr(runner, "takes_more", False)
    assert stranger.get("/readyz", expect=503)["status"] == "stopping"


def test_metrics_are_for_staff_alone(site, alice, admin):
    site.stranger().get("/metrics", expect=401)
    alice.get("/metrics", expect=403)
    admin.with_key(end_user="customer").get("/metrics", expect=403)
    assert samples_of(admin.with_key(read_only=True))


def test_metrics_count_requests_and_model_calls_and_name_nobody(site, alice, admin):
    alice.ask("private-name", "Hello")
    alice.socket().settle()
    samples = samples_of(admin)

    def value(name, **labels):
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    assert value("longthread_requests_total", route="/api/conversations/<str:id>/turns/", status="200") >= 1
    assert value("longthread_recent_model_calls", purpose="chat", model="fake-model") == 1
    assert value("longthread_recent_completion_tokens", purpose="chat") == 7
    assert value("longthread_sockets") >= 1
    assert value("longthread_store_up", store="database") == 1
    assert "private-name" not in str(samples)
    assert "alice" not in str(samples)


def test_a_request_has_one_id_in_its_answer_and_its_log_lines(alice, log, monkeypatch):
    monkeypatch.setattr(ask, "start_turn", lambda *given: 1 / 0)
    answer = alice.request("POST", "/api/conversations/chat/turns/", {"content": "Hi"}, expect=500)
    lines = [line for line in map(json.loads, log.getvalue().splitlines()) if "turns" in str(line)]
    assert {line["request_id"] for line in lines} == {answer.headers["X-Request-ID"]}
    assert "ZeroDivisionError" in lines[0]["error"]
    assert (lines[1]["method"], lines[1]["status"]) == ("POST", 500)


@pytest.mark.parametrize(("given", "is_kept"), [("0123456789abcdef", True), ('"} level=ERROR', False)])
def test_a_proxys_request_id_is_kept_if_it_is_plain(site, given, is_kept):
    answer = site.stranger().request("GET", "/api/conversations/", headers={"X-Request-ID": given})
    assert (answer.headers["X-Request-ID"] == given) == is_kept


@pytest.mark.parametrize("log", [logs.JsonFormatter, logs.TextFormatter], indirect=True)
def test_logs_hold_no_message_text_address_or_secret(site, log, provider, monkeypatch):
    words = "marzipan"
    alice = site.person("alice")
    program = alice.with_key()
    program.ask(words, words, end_user=words)
    provider.queue(Reply(status=400, error=f"Cannot take this input: {words}"))
    assert alice.ask("chat", words)["status"] == "failed"
    alice.get("/api/search/", q=words)
    site.stranger().request("GET", f"/s/{words}")
    alice.session.post(f"{site.url}/admin/{words}/")
    monkeypatch.setattr(ask, "start_turn", lambda *given: int(words))
    program.post(f"/api/conversations/{words}/turns/", {"content": words}, 500)
    site.settle()
    assert "ValueError" in log.getvalue()
    for secret in (words, PASSWORD, program.key, "sk-test", *alice.session.cookies.values()):
        assert secret not in log.getvalue()


def test_a_flood_of_strangers_causes_no_query_and_no_model_call(site, provider, queries):
    strangers = [site.stranger(), site.stranger(), site.stranger()]
    strangers[1].session.headers["Authorization"] = "Bearer lt-" + "0" * 56
    strangers[2].session.cookies.update({"longthread_access": "a.b.c", "longthread_refresh": "a.b.c"})
    paths = ("/", "/api/conversations/", "/metrics", "/readyz", "/healthz", "/login/", "/admin/", "/sso/callback/")
    with queries() as made:
        for stranger in strangers * 3:
            for path in paths:
                stranger.request("GET", path)
            for path in ("/api/conversations/chat/turns/", "/v1/chat/completions", "/mcp"):
                stranger.post(path, {"content": "Hello"}, 401)
    assert made == []
    assert provider.requests == provider.embedding_requests == []
