"""Runs a released version, fills it through its public API, and keeps what it stored for the upgrade tests.

    mkdir /tmp/release && git archive COMMIT | tar -x -C /tmp/release && /tmp/release/bin/install mysql
    python -m tests.upgrade.record_release /tmp/release tests/upgrade/releases/COMMIT mysql://user:password@host/EMPTY

Record each release once, and never edit a recording. Its secret, passwords and keys belong to no real site.
"""

import io
import json
import lzma
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from PIL import Image

from tests.support.clients import PASSWORD, Caller, eventually
from tests.support.fake_provider import FakeProvider, Reply
from tests.upgrade import content

AWKWARD = "李白 😀 \\n \"quoted\" 'too' %s \u2028 \r\n trailing  "
TEN_YEARS = 10 * 365 * 24 * 3600
LEARNED = [
    {"quote": "I live in Porto", "text": "Lives in Porto", "relations": [["user", "lives in", "Porto"]]},
    {"quote": "妹妹小雨在华为工作", "text": "妹妹小雨在华为工作", "relations": [["小雨", "works at", "华为"]]},
]


def main(checkout, target, mysql_url):
    provider, folder = FakeProvider().start(), Path(tempfile.mkdtemp())
    provider.respond_as_utility = utility_answer
    settings = {"PATH": os.environ["PATH"], "LONGTHREAD_DATA_DIR": str(folder), **content.environment(provider)}
    program = checkout / ".venv/bin/longthread"

    def run(*arguments, **more):
        subprocess.run([program, *arguments], env={**settings, **more}, cwd=folder, check=True)

    target.mkdir(parents=True)
    with serving(program, folder, settings) as (url, first_invite):
        handles = fill(url, first_invite, provider)
        export = Caller(url).sign_in("ana").request("GET", "/api/export/").content
        recorded = {"handles": handles, "site": content.read_site(url, handles)}
    (target / "export.zip").write_bytes(export)
    (target / "answers.json.xz").write_bytes(lzma.compress(json.dumps(recorded).encode()))
    run("backup", target / "backup.zip")
    run("restore", target / "backup.zip", DATABASE_URL=mysql_url)
    (target / "mysql.sql.xz").write_bytes(lzma.compress(dump(mysql_url)))
    with zipfile.ZipFile(target / "data.zip", "w", zipfile.ZIP_DEFLATED) as data:
        for file in sorted(folder.rglob("*")):
            if file.is_file() and file.suffix != ".lock":
                data.write(file, file.relative_to(folder))
    shutil.rmtree(folder)


@contextmanager
def serving(program, folder, settings):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    options = {"env": settings, "cwd": folder, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([program, "serve", "--port", str(port)], **options) as server:
        try:
            invite = next(line for line in server.stdout if "invite=" in line).strip().partition("=")[2]
            eventually(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}", invite
        finally:
            server.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def dump(url):
    parts = urlsplit(url)
    login = [f"--host={parts.hostname}", f"--port={parts.port or 3306}", f"--user={parts.username}"]
    command = ["mariadb-dump", *login, "--skip-comments", "--hex-blob", parts.path[1:]]
    return subprocess.check_output(command, env={**os.environ, "MYSQL_PWD": parts.password})


def utility_answer(body):
    if '"facts"' not in body["messages"][0]["content"]:
        return "A note on the trip, 关于旅行"
    facts = [
        {**fact, "kind": "profile", "message": int(number), "entities": [{"name": fact["relations"][0][2]}]}
        for number, line in re.findall(r"^\[(\d+)\] (.*)", body["messages"][1]["content"], re.M)
        for fact in LEARNED
        if fact["quote"] in line
    ]
    return json.dumps({"facts": facts})


def fill(url, first_invite, provider):
    owner = sign_up(url, "owner", first_invite)
    ana, left = (sign_up(url, name, invite(owner, f"For {name}")) for name in ("ana", "left"))
    keys = {"of a deactivated account": left.with_key().key}
    unused_invite = fill_admin(owner)
    # A release took an id that no address can hold.
    (dotted := sign_up(url, "dotted", invite(owner, "For dotted")).socket()).say("..", "Under an id of two dots")
    dotted.until("done")
    dotted.close()
    keys |= fill_integrations(ana, fill_documents(owner, ana))
    fill_chats(ana, provider)
    responses = fill_responses(Caller(url, keys["app"]))
    eventually(lambda: len(ana.get("/api/memory/facts/", status="all")["results"]) == 4, 90)
    eventually(lambda: ana.get("/api/conversations/long/")["summary"], 90)
    eventually(lambda: not ana.get("/api/memory/status/")["unindexed"], 90)
    ana.ask("recalls", "Which city do I live in? Is it Porto?")
    deleted = ana.store("deleted", "The newest message, whose id must never be given out again")
    ana.delete("/api/conversations/deleted/")
    wait_for_quiet(provider)
    return {"keys": keys, "responses": responses, "highest message": deleted["id"], "invite": unused_invite}


def wait_for_quiet(provider):
    calls = None
    while calls != (calls := len(provider.authorizations)):
        time.sleep(15)


def sign_up(url, username, token):
    caller = Caller(url)
    caller.post("/api/auth/register/", {"username": username, "password": PASSWORD, "invite": token})
    return caller


def submit(admin, path, **fields):
    admin.request("POST", f"/admin/{path}", data=fields, expect=302)


def invite(admin, note):
    submit(admin, "accounts/invite/add/", note=note)
    return re.search(r"invite=([\w-]+)", admin.request("GET", "/admin/accounts/invite/").text)[1]


def fill_admin(owner):
    submit(owner, "auth/group/add/", name="Travel desk")
    submit(owner, "accounts/user/2/change/", username="ana", is_active="on", groups=1, daily_tokens=3_000_000)
    submit(owner, "accounts/user/3/change/", username="left")
    owner.request("GET", "/admin/accounts/sitelimits/")
    limits = {"messages_per_minute": 500, "concurrent_replies": 7, "daily_tokens": 10**6, "site_daily_tokens": 10**7}
    submit(owner, "accounts/sitelimits/1/change/", **limits)
    stored = {"base_url": content.PROVIDER_URL, "api_key": content.PROVIDER_KEY, "model": "fake-small"}
    owner.post("/api/providers/", stored)
    form = content.form_values(owner, "/admin/providers/chatmodel/1/change/")
    prices = {
        "label": "Small",
        "input_price": 1.5,
        "output_price": 6,
        "context_tokens": 16_000,
        "accepts_images": "true",
    }
    submit(owner, "providers/chatmodel/1/change/", **form | prices, provider=1, is_enabled="on", is_default="on")
    return invite(owner, "Not used yet")


def upload(caller, path, name, text):
    document = caller.post(path, files={"file": (name, text.encode())})
    eventually(lambda: caller.get(f"{path}{document['id']}/")["status"] == "ready")


def fill_documents(owner, ana):
    """Returns the id of Ana's own assistant."""
    policy = owner.post("/api/collections/", {"name": "Policies", "groups": [1]})["id"]
    upload(
        owner, f"/api/collections/{policy}/documents/", "travel.md", "# Travel\n\nHotels cost up to 140 euros a night."
    )
    desk = owner.post("/api/assistants/", {"name": "Desk", "collections": [policy], "shared": True})["id"]
    ana.ask("policy", "How much may hotels cost a night?", settings={"assistant": desk})

    notes = ana.post("/api/collections/", {"name": "笔记", "description": "Private notes"})["id"]
    upload(ana, f"/api/collections/{notes}/documents/", "gate.txt", "The gate code is 4711. 大门密码是4711。")
    upload(ana, f"/api/collections/{notes}/documents/", "prices.csv", "item,price\ntea,3\ncoffee,4\n")
    ana.ask("notes", "What is the gate code?", settings={"collections": [notes], "model": "fake-small"})
    ana.ask("unanswered", "Zebras?", settings={"collections": [notes]})
    ana.post("/api/conversations/", {"id": "with-file"})
    upload(ana, "/api/conversations/with-file/documents/", "lease.txt", "The lease ends on 30 June.")
    ana.ask("with-file", "When does the lease end?")
    ana.ask("with-file", "\n".join(f"Clause {number}: the tenant keeps the garden tidy." for number in range(20)))
    upload(ana, "/api/conversations/with-file/documents/", "rent.txt", "The rent is 900 euros.")
    ana.ask("with-file", "And the rent?")
    ana.ask("with-file", "What is the rent?", replaces=5)

    ana.post("/api/assistants/", {"name": "Diary", "instructions": "Private: be gentle."})
    options = {
        "instructions": "Be brief.",
        "parameters": {"temperature": 0.2},
        "strategy": "summary",
        "window_turns": 4,
    }
    return ana.post("/api/assistants/", {"name": "Porter", "collections": [notes], **options})["id"]


def fill_integrations(ana, assistant):
    callers = {
        "personal": ana.with_key(name="personal", personal=True, remember=True),
        "app": ana.with_key(name="app", daily_tokens=500_000),
        "bound": ana.with_key(name="bound", end_user="Bob"),
        "read-only": ana.with_key(name="read-only", personal=True, read_only=True, expires_at="2199-01-01T00:00:00Z"),
    }
    callers["bound"].ask("bobs", "What is the gate code?", settings={"assistant": assistant})
    callers["app"].store("another-bob", "Remember: I am allergic to peanuts.", end_user="bob", client_id="first")
    call = {"id": "call_1", "function": {"name": "weather", "arguments": '{"city": "Porto"}'}}
    called = [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "18 degrees", "tool_call_id": "call_1"},
    ]
    callers["app"].post("/api/conversations/another-bob/messages/?end_user=bob", called)
    for name in ("personal", "read-only"):
        callers[name].get("/api/auth/me/")
    return {name: caller.key for name, caller in callers.items()}


def fill_chats(ana, provider):
    profile = {"time_zone": "Asia/Shanghai", "language": "en", "custom_instructions": "Use metric units. 用公制。"}
    ana.patch("/api/auth/me/", profile)
    Image.new("RGB", (8, 8), "teal").save(image := io.BytesIO(), "png")
    attachment = ana.post("/api/attachments/", files={"file": ("teal.png", image.getvalue())})["id"]
    ana.store("Chat", AWKWARD, metadata={"深": [1.5, None, {"ok": True}]}, attachments=[attachment], name="Ana")
    ana.store("Chat", "Long ago", created_at="1999-12-31T23:59:59.123456Z")
    ana.patch("/api/conversations/Chat/", {"archived": True, "remember": False, "ttl_seconds": TEN_YEARS})

    chat = "/api/conversations/chat/"
    provider.queue(Reply("Nice city.", reasoning="They live there."), Reply("A fine one."), Reply(status=400))
    ana.ask("chat", "I live in Porto. 我的妹妹小雨在华为工作。")
    ana.post(f"{chat}messages/2/regenerate/", {})
    ana.ask("chat", "This one fails")
    ana.ask("chat", "Asked in other words", replaces=4)
    ana.store("chat", "Deleted from the middle")
    ana.store("chat", "Before the edit")
    ana.delete(f"{chat}messages/8/")
    ana.patch(f"{chat}messages/9/", {"content": "After the edit", "pinned": True})
    ana.patch(f"{chat}messages/3/", {"rating": -1, "rating_comment": "Too short"})
    ana.patch(chat, {"title": "波尔图", "tags": ["travel", "家"], "metadata": {"ticket": 42}, "pinned": True})
    ana.post(f"{chat}shares/")
    ana.store("chat", "Said after the link was made")

    for turn in range(24):
        ana.ask("long", f"Turn {turn} of planning the trip", settings={"strategy": "summary", "window_turns": 3})
    fact = ana.post("/api/memory/facts/", {"text": "My locker is 4417", "pinned": True})["id"]
    ana.patch(f"/api/memory/facts/{fact}/", {"text": "My locker is 9902"})
    imported = [{"role": "user", "content": "From another product"}, {"role": "assistant", "content": "Welcome"}]
    report = ana.post("/api/imports/", files={"file": ("old.json", json.dumps(imported))})["id"]
    eventually(lambda: ana.get(f"/api/imports/{report}/")["status"] == "done")


def fill_responses(program):
    conversation = program.post("/v1/conversations", {"user": "bob", "metadata": {"topic": "trip"}})["id"]
    listed = program.post(
        "/v1/responses", {"input": "Plan a day", "conversation": conversation, "metadata": {"a": "b"}}
    )
    opening = [{"role": "developer", "content": "Answer in French."}, {"role": "user", "content": "Hello"}]
    first = program.post("/v1/responses", {"input": opening, "instructions": "Be kind."})
    second = program.post("/v1/responses", {"input": "And then?", "previous_response_id": first["id"]})
    keep_unlisted(program)
    return [each["id"] for each in (listed, first, second)]


def keep_unlisted(program):
    """Those outside a conversation would expire after 30 days, and the test with them."""
    owner = Caller(program.url).sign_in("owner")
    listing = owner.request("GET", "/admin/conversations/conversation/?temporary__exact=1").text
    (form,) = set(re.findall(r"conversations/conversation/\d+/change/", listing))
    submit(owner, form, ttl_seconds=TEN_YEARS, tags="[]", metadata="{}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]).resolve(), sys.argv[3])
