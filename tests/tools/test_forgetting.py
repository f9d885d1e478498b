import json

import pytest

from tests.forgetting.helpers import sent
from tests.support.site import places_holding
from tests.tools.script import calling, results, step_in, use

SECRET = "My locker code is 48213."


@pytest.mark.parametrize("erase", [False, True])
def test_the_tool_proposes_and_what_is_confirmed_leaves_steps_too(site, alice, provider, erase):
    alice.store("gym", SECRET)
    provider.queue(
        calling("read_chat", id="gym"), calling("run_python", code="save('a.txt', str(48000 + 213))"), "Done."
    )
    alice.ask("chat", "Hello")
    use(alice, provider, "run_python", "Thanks", code="print('Otters photograph beautifully')")
    reply, result = use(alice, provider, "forget", "Vergiss meinen Spindcode", chat="other", query="locker code")
    assert "Nothing has been forgotten yet" in result and SECRET in sent(alice, provider, "chat")
    assert [each["text"] for each in reply["proposal"]["items"]] == [SECRET, "Vergiss meinen Spindcode"]
    alice.post("/api/memory/forget/", {"items": reply["proposal"]["items"], "erase": erase})
    prompt = sent(alice, provider, "chat")
    assert "48213" not in prompt and "a.txt" not in prompt and "Otters" in prompt
    assert [each["withheld"] for each in alice.messages("chat")[1]["steps"]] == [True, True]
    assert ("conversations_step" in places_holding("48213")) != erase


def test_what_is_deleted_while_a_step_waits_is_not_sent_again(site, alice, provider, tickets):
    alice.store("gym", SECRET)
    provider.queue(calling("read_chat", id="gym"), calling("desk__file_ticket", title="Locker"), "Filed.")
    alice.socket().say("chat", "What is my locker code?")
    step = step_in(alice, "waiting")
    assert json.dumps(provider.requests[-1]).count("48213") >= 2
    alice.delete("/api/conversations/gym/")
    alice.post(step["url"], {"approve": True})
    site.settle()
    assert "Filed as" in results(provider)[-1] and "48213" not in json.dumps(provider.requests[-1])


def test_a_round_whose_own_call_repeats_what_is_deleted_meanwhile_is_not_sent_again(site, alice, provider, tickets):
    alice.store("gym", SECRET)
    repeating, other = calling("run_python", code="print('Code 48213')"), calling("run_python", code="print('Otters')")
    provider.queue(repeating, other, calling("desk__file_ticket", title="Hinge"), "Filed.")
    alice.socket().say("chat", "Please have that repaired")
    step = step_in(alice, "waiting")
    alice.delete("/api/conversations/gym/")
    alice.post(step["url"], {"approve": True})
    site.settle()
    last = json.dumps(provider.requests[-1])
    assert "Filed as" in last and "Otters" in last and "48213" not in last
