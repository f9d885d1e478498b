import signal
import stat
import threading
import time

import pytest

from tests.support.clients import eventually
from tests.support.fake_provider import Reply
from tests.support.process import ServerProcess, command, drop_database, empty_database


@pytest.fixture
def stores(db):
    environment = empty_database("served")
    yield environment
    drop_database(environment)


def test_after_kill_9_nothing_acknowledged_is_lost_and_the_queue_goes_on(tmp_path, provider, stores):
    with ServerProcess(tmp_path, provider, **stores) as server:
        owner = server.first_admin()
        assert owner.get("/api/auth/me/")["is_staff"]
        assert stat.S_IMODE((tmp_path / "secret_key").stat().st_mode) == 0o600
        provider.queue(Reply("said before the crash, never", hold=threading.Event(), hold_after=4))
        socket = owner.socket()
        socket.say("chat", "First")
        socket.say("chat", "Second")
        while socket.text_of(2) != "said before the crash, " or socket.text_of(4) is None:
            socket.receive()
        eventually(lambda: owner.messages("chat")[1]["content"] == socket.text_of(2))
        server.stop(signal.SIGKILL)

        server.start()
        assert "invite" not in server.log.read_text()
        eventually(lambda: owner.messages("chat")[3]["status"] == "complete")
        stored = [(each["content"], each["status"]) for each in owner.messages("chat")]
        assert stored[:3] == [("First", "complete"), ("said before the crash, ", "interrupted"), ("Second", "complete")]

        provider.queue(Reply("slow but whole", hold=(go_on := threading.Event()), hold_after=1))
        socket = owner.socket()
        socket.say("chat", "Third")
        socket.until("delta")
        server.process.terminate()
        time.sleep(0.5)
        go_on.set()
        server.process.wait(60)
        server.start()
        assert owner.messages("chat")[5].items() >= {"content": "slow but whole", "status": "complete"}.items()


@pytest.mark.once
def test_ctrl_c_says_what_it_waits_for_and_a_second_stores_the_reply_and_ends_cleanly(tmp_path, provider):
    with ServerProcess(tmp_path, provider) as server:
        provider.queue(Reply("half said", hold=threading.Event(), hold_after=1))
        socket = server.first_admin().socket()
        socket.say("chat", "Hello")
        socket.until("delta")
        server.process.send_signal(signal.SIGINT)
        eventually(lambda: "Ctrl-C again" in server.log.read_text())
        server.stop(signal.SIGINT)
        assert socket.until("done")["message"].items() >= {"content": "half ", "status": "interrupted"}.items()
        assert "Traceback" not in server.log.read_text()


@pytest.mark.once
def test_a_secret_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "secret_key").mkdir()
    problem = command(tmp_path, "backup").stderr
    assert problem.startswith("Longthread cannot start.")
    assert "secret_key" in problem


@pytest.mark.once
def test_a_command_before_the_first_start_names_the_fix_and_makes_a_private_database(tmp_path):
    result = command(tmp_path, "changepassword", "owner")
    assert "run `longthread migrate` first" in result.stderr
    assert "Traceback" not in result.stderr
    assert stat.S_IMODE((tmp_path / "longthread.sqlite3").stat().st_mode) == 0o600


@pytest.mark.once
@pytest.mark.parametrize(
    ("options", "environment", "fix"),
    [
        ([], {"DATABASE_URL": "postgres://me:hunter2@db/chat"}, "Write it like mysql://"),
        ([], {"LONGTHREAD_SIGNUP": "maybe"}, "invite, open, closed"),
        ([], {"LONGTHREAD_CONTEXT_TOKENS": "8k"}, "whole number"),
        ([], {"LONGTHREAD_SECRET_KEY": "short"}, "openssl rand"),
        ([], {"LONGTHREAD_URL": "chat.example.com"}, "https://chat.example.com"),
        ([], {"REDIS_URL": "unix:///nowhere/redis.sock"}, "Cannot reach Redis"),
        (["--workers", "2"], {}, "Set REDIS_URL"),
    ],
)
def test_bad_configuration_stops_the_start_with_the_fix(tmp_path, options, environment, fix):
    result = command(tmp_path, "serve", "--port", "0", *options, **environment)
    assert result.returncode != 0
    assert fix in result.stderr
    assert "Traceback" not in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.once
@pytest.mark.timeout(600)
def test_the_real_starter_model_answers_a_follow_up_from_the_window(site, alice, settings):
    settings.OPENAI_BASE_URL = settings.OPENAI_API_KEY = ""
    settings.LONGTHREAD_MODEL = settings.LONGTHREAD_UTILITY_MODEL = ""
    settings.LONGTHREAD_STARTER_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
    brief = alice.post("/api/assistants/", {"name": "Brief", "parameters": {"temperature": 0, "max_tokens": 60}})

    def ask(content):
        body = {"content": content, "settings": {"assistant": brief["id"]}}
        return alice.post("/api/conversations/chat/turns/", body, timeout=550)["reply"]

    # Copying a name is what so small a model does on any date and processor.
    assert ask("My dog is called Biscuit.")["status"] == "complete"
    assert "Biscuit" in ask("What is my dog called?")["content"]
