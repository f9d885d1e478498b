import io
import json
import threading
import zipfile
from urllib.parse import urlsplit

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from PIL import Image

from accounts import signup
from backups import tables
from conversations.models import Message
from retrieval.models import Embedding
from tests.support.clients import Caller, eventually
from tests.support.process import ServerProcess, command, drop_database, empty_database

AWKWARD = "李白 😀 \\n \"quoted\" 'too' %s \u2028 \r\n trailing  "
# A restore adds its own entry.
CHANGED = "tables/accounts_auditevent.jsonl"


def fill(site, alice):
    image = io.BytesIO()
    Image.new("RGB", (8, 8), "teal").save(image, "png")
    attachment = alice.post("/api/attachments/", files={"file": ("teal.png", image.getvalue())})
    alice.store("chat", AWKWARD, metadata={"深": [1.5, None, {"ok": True}]}, attachments=[attachment["id"]])
    alice.store("Chat", "I live in Porto.", created_at="1999-12-31T23:59:59.123456Z")
    alice.ask("Chat", "Another id, though only by its case")
    alice.post("/api/conversations/Chat/messages/3/regenerate/", {})
    collection = alice.post("/api/collections/", {"name": "Notes"})["id"]
    alice.post(f"/api/collections/{collection}/documents/", files={"file": ("notes.txt", "The gate code is 4711.")})
    last = alice.store("gone", "Deleted before the backup")
    alice.delete("/api/conversations/gone/")
    site.settle()
    return attachment["id"], image.getvalue(), last["id"]


def back_up(target):
    call_command("backup", target, stdout=io.StringIO())
    return target


def succeed(*arguments, **environment):
    done = command(*arguments, **environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def contents(path):
    with zipfile.ZipFile(path) as backup:
        return {
            name: list(map(json.loads, backup.read(name).splitlines())) if "jsonl" in name else backup.read(name)
            for name in backup.namelist()
            if name not in ("manifest.json", CHANGED)
        }


@pytest.mark.once
@pytest.mark.timeout(400)
def test_a_backup_takes_the_place_of_a_running_site_which_then_serves_it(site, alice, provider, tmp_path):
    attachment, image, deleted_id = fill(site, alice)
    key, before = alice.with_key(personal=True), alice.messages("chat")
    alice.user.refresh_from_db()
    links = signup.password_reset_path(alice.user), signup.create_invite(None)[1]
    shared = urlsplit(alice.post("/api/conversations/chat/shares/")["url"]).path
    backup = back_up(tmp_path / "site.zip")
    assert backup.stat().st_mode & 0o777 == 0o600

    with ServerProcess(tmp_path, provider) as server:
        server.first_admin().store("chat", "Replaced by the restore")
        refused = command(tmp_path, "restore", backup)
        assert "--replace" in refused.stderr
        assert "accounts: 1, messages: 5, files: 2" in succeed(tmp_path, "restore", backup, "--replace")
        eventually(lambda: server.log.read_text().count("invite=") > 1, 90)
        eventually(server._is_up, 90)
        program, browser = Caller(server.url, key.key), Caller(server.url)
        browser.session.cookies.update(alice.session.cookies)
        browser.get("/api/auth/me/", 401)
        assert all('"token_valid": false' in browser.request("GET", link).text for link in links)
        assert program.get("/api/auth/me/", 401)["error"]["code"] == "key_off"
        browser.sign_in("alice").patch(f"/api/keys/{key.key_id}/", {"enabled": True})
        browser.request("GET", shared, expect=404)
        browser.request("GET", browser.get("/api/conversations/chat/shares/")["results"][0]["url"], expect=200)
        assert program.messages("chat") == before
        assert program.request("GET", f"/api/attachments/{attachment}/").content == image
        assert program.get("/api/search/", q="Porto")["results"]
        assert not program.get("/api/search/", q="Replaced")["results"]
        assert program.ask("Chat", "And on it goes")["id"] > deleted_id + 1


@pytest.mark.services
@pytest.mark.timeout(300)
def test_a_site_moves_between_sqlite_and_mysql_with_nothing_lost(site, alice, tmp_path):
    fill(site, alice)
    Embedding.objects.create(partition="test", item=1, space="test", checksum=1, vectors=bytes(range(256)))
    first = back_up(tmp_path / "first.zip")
    (embedded := tmp_path / "embedded").mkdir()
    (served := tmp_path / "served").mkdir()
    succeed(embedded, "restore", first, "--keep-credentials")
    succeed(embedded, "backup", second := tmp_path / "second.zip")
    mysql = empty_database("moved")
    try:
        succeed(served, "restore", second, "--keep-credentials", **mysql)
        succeed(served, "backup", third := tmp_path / "third.zip", **mysql)
    finally:
        drop_database(mysql)
    assert contents(first) == contents(second) == contents(third)
    highest = [json.loads(zipfile.ZipFile(each).read("manifest.json"))["highest_ids"] for each in (first, third)]
    assert highest[0]["conversations_message"] == highest[1]["conversations_message"]


def test_a_backup_is_of_one_moment_though_the_site_is_written_meanwhile(site, alice, tmp_path, monkeypatch):
    alice.store("chat", "Before")
    dump, writers = tables.dump, []

    def dump_after_a_write(table):
        if table is Message:
            writers.append(threading.Thread(target=alice.store, args=("chat", "During")))
            writers[0].start()
            writers[0].join()
        return dump(table)

    monkeypatch.setattr(tables, "dump", dump_after_a_write)
    rows = contents(back_up(tmp_path / "site.zip"))["tables/conversations_message.jsonl"]
    assert (len(rows), len(alice.messages("chat"))) == (1, 2)


def test_a_backup_overwrites_nothing_and_a_failed_one_leaves_nothing(db, tmp_path, monkeypatch):
    with pytest.raises(CommandError, match="exists already"):
        back_up(back_up(tmp_path / "site.zip"))

    def full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(CommandError, match="No space left"):
        back_up(tmp_path / "other.zip")
    assert [each.name for each in tmp_path.iterdir()] == ["site.zip"]


def test_a_folder_that_is_not_there_is_not_taken_for_a_files_name(db, tmp_path):
    with pytest.raises(CommandError, match="There is no folder"):
        back_up(tmp_path / "backups")
    assert not list(tmp_path.iterdir())


def test_a_newer_versions_database_is_not_backed_up_in_part(db, tmp_path):
    (recorder := MigrationRecorder(connection)).record_applied("accounts", "9999_newer")
    try:
        with pytest.raises(CommandError, match="another version"):
            back_up(tmp_path)
    finally:
        recorder.record_unapplied("accounts", "9999_newer")


def with_unknown_compression(source):
    data = bytearray(source.read_bytes())
    data[data.rindex(b"PK\x01\x02") + 10] ^= 0x40
    return bytes(data)


def rewritten(source, name, change):
    target = io.BytesIO()
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for entry in old.namelist():
            new.writestr(entry, change(old.read(entry)) if entry == name else old.read(entry))
    return target.getvalue()


SPOILT = {
    "cut short": lambda backup: backup.read_bytes()[:-100],
    "is damaged": with_unknown_compression,
    "not made by": lambda backup: rewritten(backup, "manifest.json", lambda text: b"{}"),
    "newer version": lambda backup: rewritten(backup, "manifest.json", lambda text: text.replace(b"0001_", b"0009_")),
    "0 of the 1 rows": lambda backup: rewritten(backup, "tables/conversations_message.jsonl", lambda text: b""),
    "refused a row": lambda backup: rewritten(backup, "tables/conversations_message.jsonl", lambda text: text * 2),
}


@pytest.mark.parametrize("problem", SPOILT)
def test_a_spoilt_backup_is_refused_with_the_cause_and_changes_nothing(alice, tmp_path, problem):
    alice.store("chat", "In the backup")
    backup = back_up(tmp_path / "site.zip")
    backup.write_bytes(SPOILT[problem](backup))
    alice.store("chat", "After it")
    with pytest.raises(CommandError, match=problem):
        call_command("restore", backup, "--replace")
    assert len(alice.messages("chat")) == 2


@pytest.mark.once
def test_a_newer_versions_backup_leaves_an_empty_site_empty_for_that_version(db, tmp_path):
    backup = back_up(tmp_path / "site.zip")
    backup.write_bytes(SPOILT["newer version"](backup))
    assert "newer version" in command(tmp_path, "restore", backup).stderr
    assert not (tmp_path / "longthread.sqlite3").exists()


def test_a_secret_from_the_environment_stays_out_and_must_match(db, tmp_path, settings, monkeypatch):
    monkeypatch.setenv("LONGTHREAD_SECRET_KEY", settings.SECRET_KEY)
    backup = back_up(tmp_path / "site.zip")
    assert "secret_key" not in contents(backup)
    settings.SECRET_KEY = "another" * 8
    with pytest.raises(CommandError, match="another secret"):
        call_command("restore", backup)
