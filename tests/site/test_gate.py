import re
import socket
from urllib.parse import urlsplit

import pytest
from django.templatetags.static import static
from django.urls import URLResolver, get_resolver
from websockets.exceptions import InvalidStatus

from accounts.gate import is_public
from tests.support.clients import Caller

METHODS = ("GET", "POST", "PATCH", "PUT", "DELETE")
KINDS = ("assistants", "collections", "prompts", "projects")
SECRET = "walrus-in-the-attic"


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        text = prefix + str(pattern.pattern)
        yield from routes(pattern.url_patterns, text) if isinstance(pattern, URLResolver) else [text]


def paths(number=1):
    """Every route but the admin's inner ones, with a conversation called "chat" and `number` for every other id."""
    for route in routes():
        if not route.startswith("admin/") or route == "admin/":
            route = re.sub(r"<int:seq_id>", "1", re.sub(r"\(\?P<\w+>.*?\)|<(str:|path:)?\w+>", "chat", route))
            route = re.sub(r"<uuid:\w+>", "00000000-0000-0000-0000-000000000000", route)
            yield "/" + re.sub(r"<\w+:\w+>", str(number), route).strip("^$?")


@pytest.mark.once
def test_an_anonymous_caller_gets_nothing_and_costs_no_query_or_model_call(site, provider, queries):
    protected = [path for path in paths() if not is_public(path)]
    assert len(protected) > 30
    callers = [Caller(site.url, key="lt-" + "0" * 56), Caller(site.url)]
    callers[1].session.cookies.update({"csrftoken": "x" * 32, "longthread_access": "a.b.c"})
    with queries() as made:
        for caller in callers:
            for path in protected:
                for method in METHODS:
                    response = caller.request(method, path, {"content": "Hi"})
                    assert response.status_code == 401 or response.headers["Location"].startswith("/login/"), path
            with pytest.raises(InvalidStatus, match="401"):
                caller.socket()
    assert made == provider.requests == []


@pytest.mark.once
def test_the_gate_answers_before_the_body_is_sent(site):
    with socket.create_connection(("127.0.0.1", urlsplit(site.url).port), 10) as raw:
        raw.sendall(b"POST /api/imports/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000000\r\n\r\n")
        assert raw.recv(100).startswith(b"HTTP/1.1 401")


def test_a_revoked_key_is_refused_before_a_large_body_is_read(site, alice):
    made = alice.post("/api/keys/", {"name": "old"})
    alice.delete(f"/api/keys/{made['id']}/")
    with socket.create_connection(("127.0.0.1", urlsplit(site.url).port), 10) as raw:
        head = f"POST /api/imports/ HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {made['key']}\r\n"
        raw.sendall(f"{head}Content-Length: 1000000000\r\n\r\n".encode() + bytes(2**20 + 1))
        assert raw.recv(100).startswith(b"HTTP/1.1 401")


def test_an_outsider_gets_nothing_from_any_route_or_frame(site, alice, outsider, provider):
    alice.ask("chat", f"Remember: {SECRET}")
    alice.patch("/api/conversations/chat/", {"tags": [SECRET], "metadata": {"note": SECRET}})
    things = {kind: alice.post(f"/api/{kind}/", {"name": SECRET, "text": SECRET})["id"] for kind in KINDS}
    kept = [alice.get(f"/api/{kind}/") for kind in KINDS]
    alice.post("/api/conversations/chat/shares/")
    site.settle()
    before = alice.messages("chat"), alice.get("/api/conversations/chat/"), len(provider.requests)

    watching = outsider.socket()
    watching.send("watch")
    for kind in ("subscribe", "stop", "regenerate", "continue"):
        watching.send(kind, conversation="chat", after_seq=0, seq_id=2)
        assert watching.receive()["code"] == "not_found"
    for path in dict.fromkeys(path for number in things.values() for path in paths(number)):
        for method in METHODS if not path.startswith("/api/auth/") else ["GET"]:
            response = outsider.request(method, path, {}, params={"q": "walrus attic"})
            assert response.status_code < 500, (method, path)
            assert SECRET not in response.text, (method, path)
            assert not (response.ok and path.startswith("/api/conversations/chat/")), (method, path)
            assert not (response.ok and re.match(rf"/api/({'|'.join(KINDS)})/\d", path)), (method, path)
    assert (alice.messages("chat"), alice.get("/api/conversations/chat/"), len(provider.requests)) == before
    assert [alice.get(f"/api/{kind}/") for kind in KINDS] == kept

    outsider.ask("chat", "What is in the attic? A walrus?")
    assert SECRET not in str(provider.requests[-1])
    alice.ask("chat", SECRET)
    watching.settle()
    assert SECRET not in str(watching.frames)


@pytest.mark.once
def test_a_socket_opened_by_another_site_is_refused(alice):
    for origin in ("https://elsewhere.example", "null", alice.url + "0"):
        with pytest.raises(InvalidStatus, match="403"):
            alice.socket(Origin=origin)


@pytest.mark.once
def test_another_host_name_is_refused_with_the_fix(alice):
    response = alice.request("GET", "/api/auth/csrf/", expect=400, headers={"Host": "rebound.example"})
    assert "LONGTHREAD_URL" in response.json()["error"]["message"]


@pytest.mark.once
def test_bodies_past_their_limit_are_refused_with_413(site, alice, settings):
    settings.BODY_LIMITS = {".*": 1000}
    assert alice.post("/api/conversations/", {"title": "x" * 2000}, 413)["error"]["code"] == "too_large"
    alice.request("POST", "/api/conversations/", expect=413, data=iter([b" " * 2000]))
    site.stranger().post("/api/auth/login/", {"username": "x" * 70_000}, 413)


@pytest.mark.once
def test_static_files_are_compressed_revalidated_and_confined(site):
    stranger = site.stranger()
    first = stranger.request("GET", "/static/js/auth.js", expect=200)
    assert (first.headers["Content-Encoding"], first.headers["Content-Type"][:15]) == ("gzip", "text/javascript")
    stranger.request("GET", "/static/js/auth.js", expect=304, headers={"If-None-Match": first.headers["ETag"]})
    stranger.request("GET", "/static/%2e%2e%2furls.py", expect=404)


@pytest.mark.once
def test_a_browser_may_keep_the_current_version_of_a_static_file_for_good(site):
    def keeping(path):
        return site.stranger().request("GET", path, expect=200).headers["Cache-Control"]

    assert "immutable" in keeping(static("js/auth.js"))
    assert keeping("/static/v-older/js/auth.js") == "no-cache"
