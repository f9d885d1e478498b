import threading
from contextvars import Context
from itertools import count
from types import SimpleNamespace

import pytest
from django.db import connection

from runtime import turn_priority
from runtime.turn_priority import HEAD_START_SECONDS, LINGER_SECONDS, give_way, holding, starting_turn
from tests.support.clients import eventually
from tests.transfer.samples import bring, chatgpt


@pytest.fixture
def clock(monkeypatch):
    """Moves only when something sleeps, and notes whether that was in a transaction."""
    clock = SimpleNamespace(now=1.0, pauses=[], monotonic=lambda: clock.now, thread_time=lambda: 0)

    def sleep(seconds):
        clock.now += seconds
        clock.pauses.append(connection.in_atomic_block)

    clock.sleep = sleep
    fresh = {"time": clock, "_turn_starts_until": 0, "_writers": set(), "_work": type(turn_priority._work)()}
    for name, value in fresh.items():
        monkeypatch.setattr(turn_priority, name, value)
    return clock


@pytest.fixture
def anothers_turn(clock):
    """Starts one, and returns what ends it."""
    turns = []

    def start():
        turns.append(turn := starting_turn())
        Context().run(turn.__enter__)
        return lambda: turn.__exit__(None, None, None)

    yield start
    for turn in turns:
        turn.__exit__(None, None, None)


def test_imports_and_exports_pause_for_a_turn_and_hold_no_lock_meanwhile(alice, clock, anothers_turn):
    for work in (lambda: bring(alice, [chatgpt("a")]), lambda: alice.request("GET", "/api/export/", expect=200)):
        clock.now, clock.pauses = clock.now + 1, []
        anothers_turn()
        work()
        assert set(clock.pauses) == {False}


def test_any_request_that_has_run_long_pauses_for_anothers_turn(alice, clock, anothers_turn):
    anothers_turn()
    alice.get("/api/conversations/")
    assert clock.pauses == []
    clock.thread_time = count().__next__
    alice.get("/api/conversations/")
    assert set(clock.pauses) == {False}


def test_a_turn_does_not_pause_for_itself(clock):
    Context().run(starting_turn()(give_way))
    assert clock.pauses == []


def test_a_pause_ends_with_the_turns_start_and_endless_turns_leave_time_to_work(clock, anothers_turn):
    def paused():
        began = clock.now
        give_way()
        return clock.now - began

    anothers_turn()()
    assert paused() == pytest.approx(LINGER_SECONDS)
    clock.now += 1
    anothers_turn()
    assert paused() == pytest.approx(HEAD_START_SECONDS, abs=2 * LINGER_SECONDS)
    anothers_turn()
    assert paused() == 0


def test_work_goes_on_while_a_turn_waits_for_its_lock(clock):
    def turn():
        with starting_turn(), holding(lock, 10) as is_held:
            got.append(is_held)

    lock, got = threading.Lock(), []
    with holding(lock, 0):
        (waiting := threading.Thread(target=turn)).start()
        eventually(lambda: turn_priority._locks_that_turns_need)
        give_way()
    waiting.join()
    assert (got, clock.pauses) == ([True], [])
