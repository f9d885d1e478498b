from collections import Counter
from pathlib import Path

import pytest

from tests.facts.helpers import add, texts
from tests.forgetting.helpers import talk, withheld
from tests.forgetting.test_asking import FORGET, PREVIEW
from tests.tools.script import use

LINES = Path(__file__).with_name("topics.txt").read_text("utf-8").splitlines()
CASES = [line.split(" | ") for line in LINES if not line.startswith("#")]
pytestmark = pytest.mark.once


def ticks(items):
    return {each["text"]: each["suggested"] for each in items}


@pytest.mark.parametrize("half", ["tuning", "held out"])
def test_most_that_is_meant_is_ticked_and_little_else(site, real_embedder, unlimited, half):
    """With -s it prints the counts."""
    counts = Counter()
    for number, (topic, *groups) in enumerate(CASES[half == "held out" :: 2]):
        meant, others = (each.split("; ") for each in groups)
        person = site.person(f"person{number}")
        person.post("/api/conversations/a/messages/", [{"role": "user", "content": each} for each in meant + others])
        site.run_delayed_jobs()
        listed = ticks(person.post(PREVIEW, {"q": topic})["items"])
        for label, said in (("meant", meant), ("others", others)):
            counts[label] += len(said)
            counts[f"{label} listed"] += sum(each in listed for each in said)
            counts[f"{label} ticked"] += sum(listed.get(each, False) for each in said)
    print(half, dict(counts))
    assert counts["meant ticked"] >= 0.7 * counts["meant"]
    assert counts["others ticked"] <= 0.12 * counts["others"]


def test_loose_facts_are_listed_unticked_by_the_route_the_request_and_the_tool(site, alice, provider, real_embedder):
    for text in (
        "Maya is allergic to peanuts",
        "Maya is coming on Saturday",
        "I earn 92,000 a year",
        "I work at Halden",
    ):
        add(alice, text)
    site.run_delayed_jobs()
    salary = ticks(alice.post(PREVIEW, {"q": "my salary"})["items"])
    assert salary == {"I earn 92,000 a year": True, "I work at Halden": False}
    expected = {"Maya is allergic to peanuts": True, "Maya is coming on Saturday": False}
    by_tool = use(alice, provider, "forget", "Vergiss das", query="Maya's allergy")[0]["proposal"]["items"]
    assert ticks(by_tool) == expected | {"Vergiss das": True}
    asked = talk(alice, provider, "b", "Forget Maya's allergy", "Confirm below.")["proposal"]["items"]
    assert ticks(asked).items() >= (expected | {"Forget Maya's allergy": True}).items()
    alice.post(FORGET, {"items": [each for each in asked if each["suggested"]]})
    assert set(texts(alice)) == {"Maya is coming on Saturday", "I earn 92,000 a year", "I work at Halden"}


@pytest.mark.parametrize("takes_both", [False, True])
def test_a_message_with_a_close_and_a_loose_sentence_is_listed_for_each(alice, takes_both):
    alice.store("a", "Maya has an allergy. It is to nuts. She is coming on Saturday. I keep bees.")
    items = alice.post(PREVIEW, {"q": "Maya's allergy"})["items"]
    assert ticks(items) == {"Maya has an allergy. It is to nuts.": True, "She is coming on Saturday.": False}
    alice.post(FORGET, {"items": items[: 1 + takes_both]})
    hidden = str(withheld(alice, "a"))
    assert ("nuts" in hidden, "Saturday" in hidden, "bees" in hidden) == (True, takes_both, False)
