"""What each released version stored opens whole in this one. `record_release.py` makes the recordings."""

import json
import lzma
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection

from tests.support.clients import PASSWORD, Caller, eventually
from tests.support.process import ServerProcess, command, drop_database, empty_database
from tests.upgrade import content

pytestmark = pytest.mark.timeout(400)

REFERENCES = {"id", "url", "assistant", "collections", "fact", "facts", "superseded_by"}
NOT_EXPORTED = {"shares", "saw", "revision", "progress"}


@pytest.fixture(params=sorted((Path(__file__).parent / "releases").iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def recorded(release):
    return json.loads(lzma.decompress((release / "answers.json.xz").read_bytes()))


@pytest.fixture
def stores(db):
    environment = empty_database("upgraded")
    yield environment
    drop_database(environment)


def load_dump(dump, stores):
    statements = lzma.decompress(dump.read_bytes()).decode().partition("\n")[2]  # The first line is for the client.
    if not connection.mysql_is_mariadb:
        statements = statements.replace("utf8mb4_nopad_bin", "utf8mb4_0900_bin")
    database = stores["DATABASE_URL"].rpartition("/")[2]
    with closing(connection.Database.connect(**connection.get_connection_params() | {"database": database})) as loader:
        (cursor := loader.cursor()).execute(statements)
        while cursor.nextset():
            pass


def assert_kept(then, now):
    lost = list(content.differences(then, now))
    assert not lost, "\n".join(lost)


def assert_serves_it_all(folder, stores, provider, recorded):
    handles = recorded["handles"]
    with ServerProcess(folder, **stores, **content.environment(provider)) as server:
        assert_kept(recorded["site"], content.read_site(server.url, handles))

        program = Caller(server.url, handles["keys"]["personal"])
        reply = program.ask("new", "Where do I live? Porto?", settings={"model": "fake-small"})
        assert (reply["status"], reply["id"] > handles["highest message"] + 1) == ("complete", True)
        assert f"Bearer {content.PROVIDER_KEY}" in provider.authorizations
        assert all(text in str(provider.requests[-1]) for text in ("Lives in Porto", "Use metric units"))
        Caller(server.url, handles["keys"]["bound"]).ask("bobs", "And the gate code again?")
        assert all(text in str(provider.requests[-1]) for text in ("Be brief.", "The gate code is 4711"))
        follow_up = {"input": "And after that?", "previous_response_id": handles["responses"][-1]}
        Caller(server.url, handles["keys"]["app"]).post("/v1/responses", follow_up)
        assert all(text in str(provider.requests[-1]) for text in ("Answer in French.", "And then?"))

        with_files = [[file["name"] for file in each["documents"]] for each in program.messages("with-file")[::2]]
        assert with_files == [["lease.txt"], [], ["rent.txt"]]
        covered = program.ask("with-file", "Who keeps the garden?")["coverage"]
        assert sorted((each["kind"], each["share"]) for each in covered) == [("file", 1), ("file", 1), ("pasted", 1)]

        (dotted,) = (owner := Caller(server.url).sign_in("dotted")).get("/api/conversations/")["results"]
        assert owner.messages(dotted["id"])[0]["content"] == "Under an id of two dots"
        left = Caller(server.url, handles["keys"]["of a deactivated account"])
        assert left.get("/api/auth/me/", 401)["error"]["code"] == "key_off"
        bobs_assistants = Caller(server.url, handles["keys"]["bound"]).get("/api/assistants/")["results"]
        assert [each["name"] for each in bobs_assistants] == ["Porter"]
        Caller(server.url).sign_in("ANA").post("/api/auth/delete/", {"password": PASSWORD})
        invites = Caller(server.url).sign_in("owner").request("GET", "/admin/accounts/invite/").text
        assert ("For ana" in invites, "For left" in invites) == (False, True)


def portable(value, name=""):
    """Without what belongs to the site that made an export. Of a row's number, only that there is one."""
    if isinstance(value, dict):
        left_out = NOT_EXPORTED | ({"updated_at"} if "bytes" in value else set())
        return {name: portable(each, name) for name, each in value.items() if name not in left_out}
    if isinstance(value, list):
        return [
            portable(each, name) for each in value if not (isinstance(each, dict) and each.get("kind") == "document")
        ]
    return bool(value) if name in REFERENCES else value


def test_a_released_site_opens_whole(release, recorded, stores, provider, tmp_path):
    shutil.unpack_archive(release / "data.zip", tmp_path)
    if stores:
        (tmp_path / "longthread.sqlite3").unlink()
        load_dump(release / "mysql.sql.xz", stores)
    assert_serves_it_all(tmp_path, stores, provider, recorded)


def test_a_released_backup_restores_whole(release, recorded, stores, provider, tmp_path):
    done = command(tmp_path, "restore", release / "backup.zip", "--keep-credentials", **stores)
    assert done.returncode == 0, done.stderr
    assert not list(tmp_path.glob("restoring-*"))
    assert_serves_it_all(tmp_path, stores, provider, recorded)


def test_a_released_export_imports_whole(release, recorded, site):
    ana = site.person("ana")
    report = ana.post("/api/imports/", files={"file": ("export.zip", (release / "export.zip").read_bytes())})["id"]
    eventually(lambda: ana.get(f"/api/imports/{report}/")["status"] == "done")
    site.settle()
    then = recorded["site"]["ana"]
    # What others share with her is theirs to export.
    del then["assistants"]["Desk"], then["collections"]["Policies"], then["scopes"][""]["chats"]["policy"]["assistant"]
    assert_kept(portable(then), portable(content.read_account(ana)))


@pytest.mark.once
def test_a_newer_versions_database_is_refused_with_the_cause(release, tmp_path):
    shutil.unpack_archive(release / "data.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "longthread.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('accounts', '9999_newer', '')")
    for arguments in (["serve", "--port", "0"], ["changepassword", "ana"]):
        assert "newer version of Longthread (it has accounts.9999_newer)" in command(tmp_path, *arguments).stderr
