"""The fault harness is worth only as much as its check of the history."""

from collections import Counter
from dataclasses import replace

import pytest

from benchmarks.faults.audit import compare, compare_steps, leaks
from benchmarks.faults.clients import Sent
from benchmarks.faults.errands import Secret

pytestmark = pytest.mark.once

SENT = [
    Sent(
        "chat",
        f"turn-{turn}",
        f"mark1x{turn} words=1",
        2 * turn + 1,
        {"status": "complete", "content": f"mark1x{turn} 0"},
    )
    for turn in range(2)
]


def history(*turns, **last):
    texts = [text for turn in turns for text in (SENT[turn].content, SENT[turn].reply["content"])]
    messages = [
        {"seq_id": at + 1, "role": ("user", "assistant")[at % 2], "content": text, "status": "complete"}
        for at, text in enumerate(texts)
    ]
    messages[-1] |= last
    return messages


def test_a_faithful_history_passes():
    assert list(compare(SENT, history(0, 1))) == []


@pytest.mark.parametrize(
    "stored",
    [history(0), history(0, 1, 1), history(1, 0), history(0, 1, status="streaming"), history(0, 1, content="mark1x1")],
    ids=["lost", "doubled", "out of order", "left running", "cut short"],
)
def test_a_spoilt_history_is_reported(stored):
    assert list(compare(SENT, stored))


FILED = {"id": 3, "tool": "desk__file_ticket", "arguments": {}, "status": "done", "result": "Filed."}
TICKET = Sent("chat", "turn-0", "mark1x0 tools=ticket", steps={3: FILED})


@pytest.mark.parametrize(
    ("told", "steps", "filed", "is_sound"),
    [
        (TICKET, [FILED], 1, True),
        (TICKET, [FILED], 2, False),
        (TICKET, [FILED], 0, False),
        (TICKET, [FILED | {"status": "failed"}], 1, False),
        (replace(TICKET, steps={}), [], 1, False),
        (replace(TICKET, content="mark1x0 tools=approval"), [FILED], 1, False),
    ],
    ids=["sound", "filed twice", "never filed", "its ending lost", "filed with no step", "not approved"],
)
def test_steps_are_held_against_their_effects(told, steps, filed, is_sound):
    reply = {"status": "interrupted", "steps": steps}
    assert any(compare_steps(told, reply, Counter(mark1x0=filed))) != is_sound


def test_a_secret_leaks_only_if_it_was_sent_after_it_was_forgotten():
    secrets = [Secret(word, "fact", None, at) for word, at in (("early", 9), ("late", 1), ("kept", None))]
    [leak] = leaks(secrets, {each.word: (5, each.word) for each in secrets})
    assert leak.endswith("late")
