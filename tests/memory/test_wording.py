import pytest

from memory.ranking.wording import wording

pytestmark = pytest.mark.once

# A question, of the writer, the share of "you" among pronouns, a time.
TEXTS = {
    "Well. Are YOU mine?": (True, True, 1 / 3, False),
    "": (False, False, 0, False),
    "We’ve met twice since September": (False, True, 0, True),
    "Yourself, room4u": (False, False, 0, False),
    "我昨天见了你。两次吗？": (True, True, 1 / 3, True),
    "x " * 320 + "you, 3 days ago?": (True, False, 0, False),
}


def test_each_message_of_a_batch_is_described_by_its_own_opening():
    traits = wording(list(TEXTS))
    assert list(zip(*traits.values(), strict=True)) == list(TEXTS.values())
