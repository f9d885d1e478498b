from playwright.sync_api import expect

from tests.browser.chat_page import ChatPage
from tests.support.clients import eventually


def test_a_prompt_is_saved_shared_and_filled_in(page, outsider):
    chat = ChatPage(page).visit()
    chat.box.fill("/")
    page.get_by_role("option", name="Save your first prompt").click()
    chat.press("New prompt")
    page.get_by_label("Name").fill("Translate")
    page.get_by_label("Prompt", exact=True).fill("Put this into {{language}}, good {{ language }}: {{text}}")
    chat.press("Save")
    chat.press("Share “Translate”")
    page.get_by_label("Username").fill("mallory")
    chat.press("Share")
    page.get_by_label("What mallory can do").select_option("Can edit")
    expect(page.get_by_label("What mallory can do")).to_have_value("edit")
    for _dialog in range(2):
        chat.press("Close", chat.dialog.last)
    eventually(lambda: outsider.get("/api/prompts/")["results"][0]["can_edit"])

    chat.box.fill("/tra")
    expect(page.get_by_role("option")).to_contain_text(["Translate"])
    chat.box.press("Enter")
    page.get_by_label("language").fill("French")
    page.get_by_label("text", exact=True).fill("$& hello")
    chat.press("Insert")
    expect(chat.box).to_have_value("Put this into French, good French: $& hello")
    chat.ask("/etc/hosts")
    expect(chat.questions).to_have_text(["/etc/hosts"])
