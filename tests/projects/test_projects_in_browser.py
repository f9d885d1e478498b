from playwright.sync_api import expect

from tests.browser.chat_page import ChatPage
from tests.support.browser import assert_accessible


def test_a_project_is_made_chatted_in_filled_by_a_move_and_deleted(page, alice, provider):
    alice.store("private", "I take sertraline")
    alice.store("old", "Last year's budget")
    chat = ChatPage(page).visit()
    chat.press("New project")
    page.get_by_label("Name").fill("Work")
    page.get_by_label("Instructions").fill("Sign as Dr Alice.")
    chat.press("Create")
    expect(page.get_by_role("heading", name="Work")).to_be_visible()
    chat.ask("Remember that I take minutes")
    assert ("Dr Alice" in str(provider.requests[-1]), "sertraline" in str(provider.requests[-1])) == (True, False)

    chat.pick("All chats", "Select chats")
    page.get_by_role("checkbox", name="Last year's budget").check()
    chat.pick("More actions", "Move to a project", chat.sidebar)
    page.get_by_role("radio", name="Work").check()
    chat.press("Move")
    expect(page.locator(".folder-chats a")).to_have_count(2)
    chat.sidebar.get_by_role("link", name="Work").click()
    expect(page.locator(".project-chats a")).to_have_count(2)
    chat.press("Memory", page.locator(".tabs"))
    expect(page.get_by_role("list", name="Facts")).to_contain_text("minutes")
    assert_accessible(page)

    chat.press("Delete project")
    page.get_by_role("radio", name="Keep its chats").check()
    chat.press("Delete", chat.dialog)
    expect(page.locator(".folder")).to_have_count(0)
    expect(chat.rows).to_have_count(3)
