import pytest

from accounts import pacing
from accounts.models import User


@pytest.fixture
def waits(monkeypatch):
    """The waits that callers are given, which the test does not sit out."""
    given, take_turn = [], pacing._take_turn
    monkeypatch.setattr(pacing, "WITHIN_SECONDS", 600)
    monkeypatch.setattr(pacing, "STEP_SECONDS", 10)
    monkeypatch.setattr(pacing, "_take_turn", lambda scope: given.append(take_turn(scope)) or 0)
    return given


@pytest.mark.parametrize("door", ["rest", "socket"])
def test_one_who_insists_past_a_limit_is_made_to_wait_and_nobody_else(alice, outsider, waits, door):
    User.objects.filter(username="mallory").update(messages_per_minute=0)
    socket = outsider.socket()
    for _ in range(pacing.REFUSALS + 2):
        if door == "rest":
            outsider.post("/api/conversations/chat/turns/", {"content": "Again"}, 429)
        else:
            socket.say("chat", "Again")
            assert socket.receive()["code"] == "rate_limited"
    assert not any(waits[:-1])
    assert waits[-1] > 0
    alice.ask("chat", "Hello")
    assert waits[-1] == 0
