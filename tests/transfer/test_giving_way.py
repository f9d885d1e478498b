from contextvars import Context
from itertools import count
from threading import current_thread
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from django.db import connection

from retrieval.postings import Postings
from runtime import turn_priority
from tests.transfer.samples import bring, chatgpt


@pytest.fixture
def clock(monkeypatch):
    """Moves only when something sleeps, and notes whether that was in a transaction."""
    clock = SimpleNamespace(now=1.0, pauses=[], threads=[], monotonic=lambda: clock.now, thread_time=lambda: 0)

    def sleep(seconds):
        clock.now += seconds
        clock.pauses.append(connection.in_atomic_block)
        clock.threads.append(current_thread().name)

    clock.sleep = sleep
    for name, value in {"time": clock, "_turn_starts_until": 0, "_working_until": 0}.items():
        monkeypatch.setattr(turn_priority, name, value)
    monkeypatch.setattr(turn_priority, "_nobody_writes", Mock(is_set=lambda: True))
    return clock


def test_imports_and_exports_pause_only_for_a_turn_and_hold_no_lock_meanwhile(alice, outsider, clock):
    bring(alice, [chatgpt("a")])
    assert clock.pauses == []
    outsider.ask("mine", "Hello")
    bring(alice, [chatgpt("b")])
    assert clock.pauses == [False]
    clock.now += 1
    outsider.ask("mine", "Hello")
    alice.request("GET", "/api/export/", expect=200)
    assert clock.pauses == [False, False]


def test_building_an_index_pauses_for_a_turn_unless_it_is_for_that_turn(alice, clock):
    alice.post("/api/conversations/old/messages/", [{"role": "user", "content": "a few words"}] * 300)
    alice.ask("mine", "Which words?")
    assert all(name.startswith("job") for name in clock.threads)
    clock.now += 1
    Context().run(turn_priority.note_turn)
    Postings.of(["a few words"] * 300)
    assert "MainThread" in clock.threads


def test_any_request_that_has_run_long_pauses_for_anothers_turn(alice, outsider, clock):
    outsider.ask("mine", "Hello")
    alice.post("/api/conversations/list/messages/", [{"role": "user", "content": "One of many"}] * 20)
    assert clock.pauses == []
    clock.thread_time = count().__next__
    alice.post("/api/conversations/list/messages/", [{"role": "user", "content": "One of many"}] * 20)
    assert clock.pauses
    assert not any(clock.pauses)


def test_endless_turns_leave_time_to_work(alice, clock):
    for worked in (0, turn_priority.WORK_SECONDS / 2, turn_priority.WORK_SECONDS):
        clock.now += worked
        alice.ask("mine", "Hello")
        turn_priority.give_way()
    assert len(clock.pauses) == 2
