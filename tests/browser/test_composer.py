import json

from playwright.sync_api import expect

from conversations.live import hub
from tests.browser.chat_page import ChatPage
from tests.support.browser import PHONE, assert_accessible
from tests.support.clients import eventually


def test_each_chat_keeps_its_draft_through_a_reload(chat, alice):
    alice.store("old", "An old chat")
    chat.visit().box.fill("For a new chat")
    chat.sidebar.get_by_text("An old chat").click()
    expect(chat.box).to_have_value("")
    chat.box.fill("For the old one")
    chat.page.reload()
    expect(chat.box).to_have_value("For the old one")
    chat.page.keyboard.press("Control+Shift+O")
    expect(chat.box).to_have_value("For a new chat")
    chat.box.blur()
    chat.page.keyboard.type("!")
    expect(chat.box).to_have_value("For a new chat!")


def test_a_draft_leaves_the_page_only_while_the_chat_is_remembered(chat):
    sent = []
    chat.page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(json.loads(frame))))
    chat.visit().ask("Hello")
    with chat.page.expect_response("**/api/conversations/*/"):
        chat.press("Memory")
    chat.box.fill("Between us.")
    with chat.page.expect_response("**/api/conversations/*/"):
        chat.press("Memory off")
    chat.box.fill("Where do I live")
    eventually(lambda: chat.box.is_visible() and sent[-1].get("content") == "Where do I live")
    assert [each["content"] for each in sent if each["type"] == "draft"] == ["Where do I live"]


def test_only_a_plain_enter_sends(chat):
    chat.visit().box.fill("你好")
    chat.box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    # Safari ends the composition first, and then sends the Enter that ended it.
    chat.box.dispatch_event("compositionend")
    chat.box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    chat.box.press("Shift+Enter")
    expect(chat.box).to_have_value("你好\n")
    chat.box.press("Enter")
    expect(chat.questions).to_have_text(["你好"])


def test_a_message_too_long_for_the_model_or_the_site_stays_in_the_box(chat, settings, provider):
    settings.LONGTHREAD_CONTEXT_TOKENS = 2048
    chat.visit().send(long := "many words " * 3000)
    expect(chat.page.get_by_role("alert")).to_contain_text("too long")
    expect(chat.box).to_have_value(long)
    chat.send("字" * 350_000)
    expect(chat.page.get_by_role("alert")).to_contain_text("over 1 MB")
    assert (len(chat.box.input_value()), provider.requests) == (350_000, [])


def test_a_temporary_chats_first_draft_ends_with_the_tab(chat):
    chat.visit().box.fill("Between us")
    chat.press("Temporary chat")
    expect(chat.box).to_have_value("Between us")
    chat.box.press_sequentially(" only")
    chat.page.reload()
    expect(chat.box).to_have_value("Between us only")
    expect(ChatPage(chat.page.context.new_page()).visit().box).to_have_value("")


def test_on_a_phone_enter_starts_a_line_and_the_sidebar_slides_over(browser, alice):
    alice.store("old", "An old chat " + "unbroken" * 40)
    chat = ChatPage(browser.open(alice, "/", color_scheme="dark", **PHONE))
    chat.send("Hello")
    expect(chat.box).to_have_value("Hello\n")
    chat.button("Send").tap()
    expect(chat.answers).to_have_text("You said: Hello")
    chat.button("Show sidebar").tap()
    assert_accessible(chat.page)
    chat.sidebar.get_by_text("An old chat").tap()
    expect(chat.sidebar).to_be_hidden()
    expect(chat.questions).to_contain_text("An old chat")
    assert chat.scroller.evaluate("view => view.scrollWidth") <= PHONE["viewport"]["width"]


def test_asking_to_remember_says_that_it_was_saved(chat):
    chat.visit().box.fill("Remember that my locker code is 4417.")
    eventually(lambda: hub.list_watchers)
    chat.box.press("Enter")
    expect(chat.page.get_by_text("Remembered for all chats")).to_be_visible()
