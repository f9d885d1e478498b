"""What a person has typed is kept until it is sent, and is sent only when they mean it."""

import pytest
from playwright.sync_api import expect

from conversations.models import Conversation
from tests.support.fake_provider import Reply

pytestmark = pytest.mark.once


def test_a_draft_keeps_its_switch_and_an_edit_lasts_until_it_is_cancelled(chat, alice):
    page, sockets, online = chat.page, [], True

    def connect(socket):
        sockets.append(socket)
        socket.connect_to_server() if online else socket.close()

    page.route_web_socket("**/ws/chat/*", connect)
    chat.visit().press("Memory")
    chat.box.fill("Private")
    page.reload()
    expect(chat.button("Memory off")).to_be_visible()
    chat.press("Send")
    expect(chat.replies).to_have_attribute("aria-busy", "false")
    assert not Conversation.objects.get().remember

    editor = page.get_by_label("Edit text")
    chat.box.press("ArrowUp")
    editor.fill("Half an edit")
    chat.sidebar.get_by_role("link", name="New chat").click()
    expect(chat.button("Memory")).to_be_visible()
    page.go_back()
    expect(editor).to_have_value("Half an edit")
    online = False
    page.reload()
    expect(editor).to_have_value("Half an edit")
    expect(page.get_by_text("Connection lost")).to_be_visible()
    editor.press("Enter")
    chat.press("Cancel")
    online = True
    chat.ask("Next")
    assert [each["content"] for each in alice.messages(Conversation.objects.get().public_id)[::2]] == [
        "Private",
        "Next",
    ]
    expect(editor).to_have_count(0)


def test_stop_is_at_hand_and_a_failed_continue_can_be_tried_again(chat, provider, held_reply):
    chat.visit().send("Count")
    expect(chat.answers).to_have_text(held_reply.start)
    chat.box.fill("Meanwhile")
    expect(chat.button("Stop")).to_be_visible()
    chat.scroller.press("Escape")
    provider.queue(Reply(status=400), "the end")
    chat.press("Continue")
    chat.press("Continue", chat.replies.get_by_role("alert"))
    expect(chat.answers).to_have_text(held_reply.start + "the end")
