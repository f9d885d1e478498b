import pytest
from playwright.sync_api import expect

from conversations.models import Assistant

pytestmark = pytest.mark.once


def test_a_half_written_form_is_kept_and_its_faults_stand_beside_their_fields(chat, alice, browser):
    alice.post("/api/assistants/", {"name": "Editor", "strategy": "truncate", "window_turns": 4})
    chat.visit().page.locator(".model-picker").click()
    chat.page.get_by_role("menuitem", name="Manage assistants").click()
    chat.press("Edit", chat.dialog)
    chat.dialog.get_by_text("More settings").click()
    field = chat.dialog.get_by_label
    field("Recent turns to keep").fill("")
    field("Temperature").fill("7")
    chat.page.mouse.click(5, 5)
    for _ in range(2):
        field("Temperature").press("Escape")
        expect(chat.page.get_by_role("dialog", name="Discard your changes?")).to_be_visible()
        chat.page.keyboard.press("Escape")
    chat.press("Save")
    expect(field("Temperature")).to_have_accessible_description("Enter 2 or less.")
    expect(field("Temperature")).to_be_focused()

    browser.allow("status of 400")
    field("Temperature").fill("")
    field("Longest reply").fill("900000")
    chat.press("Save")
    expect(field("Longest reply")).to_have_accessible_description("Ensure this value is less than or equal to 200000.")
    expect(chat.dialog.get_by_role("alert")).to_have_count(1)
    field("Longest reply").fill("")
    chat.press("Save")
    chat.press("New assistant")
    assert Assistant.objects.get().window_turns is None

    field("Name").fill("Half")
    chat.press("Close")
    chat.press("Discard")
    expect(chat.dialog).to_have_count(0)
