import threading
import time

import pytest
from django.core.management import CommandError, call_command

from jobs.execution import MAX_TRIES, attempt
from jobs.registry import Job
from jobs.threads import ThreadQueue
from tests.support.clients import eventually


@pytest.fixture
def queue(db, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("jobs.registry.declared", {})  # No sweeps.
        (running := ThreadQueue()).start()
    yield running
    running.stop()


def test_a_call_that_waits_is_queued_once_and_one_that_runs_is_run_again(queue):
    calls, release = [], threading.Event()
    job = Job("held", lambda number: calls.append(number) or release.wait(), "model")
    queue.put(job, (1,), 0)
    eventually(lambda: calls)
    for _ in range(5):
        queue.put(job, (1,), 0)
    release.set()
    eventually(lambda: not queue.backlog())
    assert calls == [1, 1]


def test_a_busy_lane_does_not_hold_up_another(queue):
    release, ran = threading.Event(), threading.Event()
    queue.put(Job("slow", release.wait, "local"), (), 0)
    queue.put(Job("quick", ran.set, "model"), (), 0)
    assert ran.wait(30)
    release.set()


def test_a_call_that_is_brought_forward_runs_once(queue):
    calls = []
    job = Job("noted", calls.append, "local")
    queue.put(job, ("early",), 0.2)
    queue.put(job, ("early",), 0)
    queue.put(job, ("last",), 0.3)
    eventually(lambda: "last" in calls)
    assert calls == ["early", "last"]


def test_taking_a_job_does_not_look_through_those_that_wait(queue):
    looks, ran = [], threading.Event()

    class Watched(int):
        def __hash__(self):
            looks.append(self)
            return int(self)

    for number in range(100):
        queue.put(Job("later", print, "model"), (Watched(number),), 600)
    looks.clear()
    queue.put(Job("now", ran.set, "model"), (), 0)
    assert ran.wait(30)
    assert looks == []


def test_a_queue_that_stops_gives_back_what_waits(queue):
    job = Job("later", print, "model")
    queue.put(job, (1,), 600)
    queue.put(Job("sweep", print, "sweep", every_seconds=60), (), 60)
    queue.stop()
    assert list(queue.left_waiting()) == [(job, (1,), pytest.approx(600, abs=60))]


def test_a_failing_job_waits_longer_each_time_and_is_given_up(db):
    job = Job("failing", lambda: 1 / 0, "model")
    assert [attempt(job, (), failures) for failures in range(MAX_TRIES)] == [(1, 1), (4, 2), (16, 3), (64, 4), None]


@pytest.mark.services
def test_a_job_that_is_running_elsewhere_is_put_off(db):
    inner = []
    job = Job(f"leased-{time.time()}", lambda: inner.append(attempt(job, (), 0)), "model")
    assert attempt(job, (), 0) is None
    assert inner == [(2, 0)]


@pytest.mark.once
def test_a_worker_without_a_broker_says_what_it_needs():
    with pytest.raises(CommandError, match="CELERY_BROKER_URL"):
        call_command("worker")
