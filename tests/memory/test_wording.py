import pytest

from memory.ranking.wording import wording

pytestmark = pytest.mark.once

# The share that is a question, the share of "you" among pronouns, a time, a quantity.
TEXTS = {
    "Well. Are YOU mine?": (14 / 19, 1 / 3, False, False),
    "": (0, 0, False, False),
    "We’ve met twice since September": (0, 0, True, True),
    "Yourself, room4u": (0, 0, False, True),
    "我昨天见了你。两次吗？": (4 / 11, 1 / 3, True, True),
    "x " * 320 + "you, 3 days ago?": (0, 0, False, False),
}


def test_each_message_of_a_batch_is_described_by_its_own_opening():
    traits = wording(list(TEXTS))
    assert list(zip(*traits.values(), strict=True)) == list(TEXTS.values())
