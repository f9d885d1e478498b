"""A provider asks for patience, and something is deleted before the next try."""

import json

import pytest

from tests.support.clients import eventually
from tests.support.fake_provider import Reply

pytestmark = pytest.mark.once

SECRET = "My locker code is 48213."
BUSY = Reply(status=429, headers={"Retry-After": "1"})


def test_a_turn_is_prepared_again(site, alice, provider):
    alice.store("chat", SECRET)
    provider.queue(BUSY, "Hello.")
    alice.socket().say("chat", "Good morning")
    eventually(lambda: provider.requests)
    alice.delete("/api/conversations/chat/messages/1/")
    site.settle()
    assert ["48213" in json.dumps(each) for each in provider.requests] == [True, False]
    assert alice.messages("chat")[-1]["content"] == "Hello."


def test_a_title_is_asked_for_without_it(site, alice, provider):
    provider.respond_as_utility = lambda body: BUSY if "48213" in json.dumps(body) else "Greetings"
    provider.queue("Noted.")
    alice.ask("chat", SECRET)
    eventually(lambda: provider.utility_requests)
    alice.delete("/api/conversations/chat/messages/1/")
    site.settle()
    assert sum("48213" in json.dumps(each) for each in provider.utility_requests) == 1
