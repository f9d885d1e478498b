from playwright.sync_api import expect

from tests.facts.helpers import add, texts
from tests.forgetting.helpers import talk, withheld
from tests.support.browser import assert_accessible


def test_asking_to_forget_gives_a_card_and_what_it_withholds_can_be_erased(chat, alice, provider):
    talk(
        alice, provider, "c", "Remember my salary is 92,000. I keep bees.", "A salary of **92,000** is good. Bees hum."
    )
    card = chat.visit("/c/c").ask("Please forget my salary").get_by_role("region", name="Choose what to forget")
    expect(card.get_by_role("checkbox", checked=True)).to_have_count(4)
    assert_accessible(chat.page)
    assert withheld(alice, "c") == []
    chat.press("Forget", card)
    expect(card).to_contain_text("Forgotten. 1 fact or file was deleted.")
    reply = chat.replies.first
    reply.get_by_text("Withheld from models").click()
    expect(reply.locator("blockquote")).to_have_text("A salary of **92,000** is good.")
    chat.press("Erase", reply)
    chat.press("Erase", chat.dialog)
    expect(chat.answers.first).to_have_text("[…] Bees hum.")

    chat.visit("/memory").press("Forget a topic")
    chat.dialog.get_by_label("What should be forgotten?").fill("bees")
    chat.press("Find matches")
    chat.dialog.get_by_role("checkbox", name="Bees hum").uncheck()
    chat.press("Forget", chat.dialog)
    expect(chat.dialog).to_contain_text("Forgotten.")
    assert "I keep bees." in withheld(alice, "c")[0]


def test_the_card_ticks_close_matches_and_leaves_loose_ones_to_the_user(chat, alice, provider, real_embedder):
    add(alice, "Maya is allergic to peanuts")
    add(alice, "Maya is coming on Saturday")
    talk(alice, provider, "c", "Maya has an allergy to nuts. She likes jazz.", "Noted.")
    card = chat.visit("/c/c").ask("Forget Maya's allergy").get_by_role("region", name="Choose what to forget")
    expect(card.get_by_role("checkbox", checked=True)).to_have_count(3)
    expect(card.get_by_role("checkbox", name="Saturday")).not_to_be_checked()
    assert_accessible(chat.page)
    card.get_by_role("checkbox", name="jazz").check()
    chat.press("Forget", card)
    expect(card).to_contain_text("Forgotten.")
    assert texts(alice) == ["Maya is coming on Saturday"]
    assert "nuts. She likes jazz." in withheld(alice, "c")[0]
    chat.page.reload()
    expect(card).to_contain_text("Nothing is left to forget here.")
