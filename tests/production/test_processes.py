"""Two servers and a worker as real processes, on MariaDB, Redis and Milvus of their own."""

import signal
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed

from benchmarks.faults.cluster import Cluster
from benchmarks.faults.run import Plan, run
from benchmarks.faults.script import reply_to
from tests.support.clients import PASSWORD, Caller, eventually

pytestmark = [pytest.mark.services, pytest.mark.timeout(400)]

LONG = "words=60"
ENDLESS = "words=5000"


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def pair(cluster):
    """One browser's login, as it reaches the first server and the second."""
    here, there = (Caller(server.url) for server in cluster.servers)
    here.username = f"user-{uuid.uuid4().hex[:8]}"
    here.post("/api/auth/register/", {"username": here.username, "password": PASSWORD})
    there.session.cookies.update(here.session.cookies)
    yield here, there
    here.close()
    there.close()
    for service in (*cluster.servers, cluster.worker, cluster.redis):
        if service.process is None or service.process.poll() is not None:
            service.start()


def whole(question):
    return "".join(reply_to(question))


def watching(caller, conversation="chat"):
    socket = caller.socket()
    socket.send("subscribe", conversation=conversation, after_seq=0)
    socket.settle()
    return socket


def streaming(caller, question, conversation="chat"):
    socket = caller.socket()
    socket.say(conversation, question)
    socket.until("delta")
    return socket


def closing_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            socket.receive()
    return closed.value.rcvd.code


def update_user(cluster, caller, fields):
    import MySQLdb

    with MySQLdb.connect(host="127.0.0.1", port=cluster.database.port, user="root", autocommit=True) as connection:
        connection.cursor().execute(
            f"UPDATE longthread.accounts_user SET {fields} WHERE username=%s", [caller.username]
        )


def test_a_reply_is_joined_midway_on_another_server_with_no_gap_or_repeat(pair):
    here, there = pair
    streaming(here, LONG).close()
    watcher = watching(there)
    assert watcher.until("done")["message"]["content"] == watcher.text_of(2) == whole(LONG)
    assert sum(frame["type"] == "delta" for frame in watcher.frames) > 5


def test_a_reply_is_stopped_from_another_server(pair):
    here, there = pair
    socket = streaming(here, ENDLESS)
    there.post("/api/conversations/chat/stop/", {})
    reply = socket.until("done")["message"]
    assert reply["status"] == "stopped"
    assert there.messages("chat")[1]["content"] == reply["content"] != ""


def test_turns_sent_to_both_servers_at_once_are_answered_one_at_a_time_in_order(pair, cluster):
    programs = [caller.with_key(personal=True) for caller in pair]
    questions = [f"mark900x{number} words=1" for number in range(12)]

    def ask(number):
        return Caller(programs[number % 2].url, programs[number % 2].key).ask("chat", questions[number])

    with ThreadPoolExecutor(12) as threads:
        list(threads.map(ask, range(12)))
    stored = [each["content"] for each in pair[0].messages("chat")]
    assert sorted(stored[::2]) == sorted(questions)
    assert stored[1::2] == [whole(question) for question in stored[::2]]
    assert f'"{stored[-3]}"' in cluster.provider.last_prompt()


def test_signing_out_on_one_server_closes_the_socket_on_another(pair):
    here, there = pair
    program = there.with_key()
    browser_socket, program_socket = there.socket(), program.socket()
    here.delete(f"/api/keys/{program.key_id}/")
    assert closing_code(program_socket) == 4401
    program.get("/api/conversations/", expect=401)
    here.post("/api/auth/logout/")
    assert closing_code(browser_socket) == 4401


def test_what_is_deleted_on_one_server_leaves_the_others_index_and_window(pair, cluster):
    here, there = pair
    here.store("chat", "The safe's code is zanzibar.")
    here.store("chat", "Noted.", role="assistant")
    there.ask("chat", "words=1")
    assert "zanzibar" in cluster.provider.last_prompt()
    assert there.get("/api/search/", q="zanzibar")["results"]
    here.delete("/api/conversations/chat/messages/1/")
    assert not there.get("/api/search/", q="zanzibar")["results"]
    assert "zanzibar" not in str(there.get("/api/memory/recall/", q="What is the safe's code?"))
    there.ask("chat", "What is the safe's code? words=1")
    assert "zanzibar" not in cluster.provider.last_prompt()


def test_servers_share_a_users_limits(pair, cluster):
    here, there = pair
    update_user(cluster, here, "concurrent_replies = 1, messages_per_minute = 2")
    eventually(lambda: time.time() % 60 < 52)  # The limit counts by the clock's minute.
    socket = streaming(here, ENDLESS)
    assert there.post("/api/conversations/other/turns/", {"content": "Hi"}, 429)["error"]["code"] == "too_many_replies"
    socket.send("stop", conversation="chat")
    socket.until("done")
    there.ask("chat", "words=1")
    assert here.post("/api/conversations/chat/turns/", {"content": "Hi"}, 429)["error"]["code"] == "rate_limited"


def test_the_worker_runs_the_jobs_and_watchers_hear_of_it(pair, cluster):
    here, there = pair
    cluster.worker.kill()
    socket = there.socket()
    socket.send("watch")
    socket.settle()
    here.ask("chat", "A first question, mark901x1 words=1")
    assert here.get("/api/memory/status/")["unindexed"] == 2
    cluster.worker.start()
    while socket.until("conversation")["conversation"]["title"] != "mark901x1":
        pass
    eventually(lambda: here.get("/api/memory/status/")["unindexed"] == 0)


def test_one_scrape_shows_every_process(pair, cluster):
    here, _there = pair
    update_user(cluster, here, "is_staff = 1")
    wanted = {str(service.process.pid) for service in (*cluster.servers, cluster.worker)}

    def scraped():
        families = text_string_to_metric_families(here.request("GET", "/metrics", expect=200).text)
        samples = next(each.samples for each in families if each.name == "longthread_sockets")
        return {sample.labels["process"].rpartition(":")[2] for sample in samples}

    eventually(lambda: wanted <= scraped())


def test_on_sigterm_the_running_reply_finishes_and_another_server_takes_the_next(pair, cluster):
    here, there = pair
    idle, socket = here.socket(), streaming(here, LONG)
    socket.say("chat", "words=2")
    socket.settle()
    process = cluster.servers[0].process
    process.send_signal(signal.SIGTERM)
    assert closing_code(idle) == 1012
    assert socket.until("done")["message"]["content"] == whole(LONG)
    assert closing_code(socket) == 1012
    process.wait(30)
    eventually(lambda: [each["status"] for each in there.messages("chat")] == ["complete"] * 4)


def test_a_killed_servers_reply_is_interrupted_by_another_and_the_queue_goes_on(pair, cluster):
    here, there = pair
    streaming(here, ENDLESS)
    watcher = watching(there)
    watcher.say("chat", "words=2")
    watcher.settle()
    saved = eventually(lambda: there.messages("chat")[1]["content"])
    cluster.servers[0].kill()
    dead, following = watcher.until("done")["message"], watcher.until("done")["message"]
    assert dead["status"] == "interrupted"
    assert dead["content"].startswith(saved)
    assert (following["status"], following["content"]) == ("complete", whole("words=2"))


def test_without_redis_watching_stopping_and_signing_out_go_through_sql(pair, cluster):
    here, there = pair
    socket = streaming(here, ENDLESS)
    cluster.redis.kill()
    watcher = watching(there)
    watcher.until("delta")
    there.post("/api/conversations/chat/stop/", {})
    assert socket.until("done")["message"]["status"] == watcher.until("done")["message"]["status"] == "stopped"
    here.store("chat", "Sent while Redis is down")
    assert watcher.until("reset")["conversation"] == "chat"
    eventually(lambda: there.get("/readyz") == {"status": "degraded", "database": True, "redis": False})

    cluster.redis.start()
    eventually(lambda: here.get("/readyz")["status"] == "ok")

    def is_heard():
        here.store("chat", "Sent after Redis is back")
        watcher.settle()
        return "after Redis is back" in str(watcher.frames)

    eventually(is_heard)
    cluster.redis.kill()
    here.post("/api/auth/logout/")
    assert closing_code(watcher) == 4401


def test_nothing_acknowledged_is_lost_doubled_or_seen_by_another_through_every_fault(cluster):
    outcome = run(cluster, Plan(clients=8, turns=100, fault_seconds=0.3, waits_for_index=False))
    assert outcome.record.problems == []
    assert len(outcome.faults) == 14
    assert outcome.record.retries
