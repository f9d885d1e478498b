import signal
import sqlite3
import threading
from contextlib import closing

from playwright.sync_api import expect

from conversations.models import Message
from conversations.socket import consumer
from runtime import loops
from tests.browser.chat_page import ChatPage
from tests.support.clients import eventually
from tests.support.fake_provider import Reply
from tests.support.process import ServerProcess


def test_a_reply_goes_on_in_a_second_tab_and_after_a_look_at_another_chat(chat, alice, held_reply):
    alice.store("other", "Another chat")
    chat.visit().send("Count")
    expect(chat.answers).to_have_text(held_reply.start)
    second = ChatPage(chat.page.context.new_page()).visit(chat.page.url)
    chat.sidebar.get_by_text("Another chat").click()
    expect(chat.questions).to_have_text(["Another chat"])
    chat.page.go_back()
    for tab in (chat, second):
        expect(tab.answers).to_have_text(held_reply.start)
    held_reply.go_on()
    for tab in (chat, second):
        expect(tab.answers).to_have_text(held_reply.whole)


def test_a_dropped_socket_says_so_and_returns_with_nothing_lost(browser, chat, alice, site, held_reply):
    browser.allow("ERR_INTERNET_DISCONNECTED", "WebSocket connection")
    chat.visit().send("Count")
    expect(chat.answers).to_have_text(held_reply.start)
    chat.page.context.set_offline(True)
    for socket in list(consumer.open_sockets[alice.user.pk]):
        loops.call_on_server(socket.end, 1001)
    expect(chat.page.get_by_text("Reconnecting…")).to_be_visible()
    held_reply.go_on()
    site.settle()
    chat.send("Typed in a tunnel")
    expect(chat.page.get_by_text("Will be sent when the connection is back")).to_be_visible()
    chat.page.context.set_offline(False)
    expect(chat.answers).to_have_text([held_reply.whole, "You said: Typed in a tunnel"])
    expect(chat.page.get_by_text("Reconnecting…")).to_be_hidden()


def test_stop_keeps_the_text_and_continue_adds_to_it(chat, provider, held_reply):
    chat.visit().send("Count")
    expect(chat.answers).to_have_text(held_reply.start)
    chat.press("Stop")
    expect(chat.replies).to_contain_text("Stopped")
    eventually(lambda: provider.aborted_streams)
    provider.queue(Reply("and more", finish_reason="length"))
    chat.press("Continue")
    expect(chat.answers).to_have_text(held_reply.start + "and more")
    expect(chat.replies).to_contain_text("Cut off at the length limit")


def test_messages_typed_during_a_reply_queue_and_can_be_cancelled(chat, held_reply):
    chat.visit().send("Count")
    expect(chat.answers).to_have_text(held_reply.start)
    chat.send("Second")
    chat.send("Third")
    expect(chat.page.get_by_text("Queued")).to_have_count(2)
    chat.press("Cancel", chat.replies.last)
    expect(chat.replies.last).to_contain_text("Stopped")
    held_reply.go_on()
    expect(chat.answers).to_have_text([held_reply.whole, "You said: Second"])


def test_a_failed_reply_says_why_and_can_be_retried(chat, alice, provider):
    alice.post("/api/memory/facts/", {"text": "I keep bees", "pinned": True})
    provider.queue(Reply(status=401))
    expect(chat.visit().ask("Hello").get_by_role("alert")).to_contain_text("key")
    expect(chat.button("1 memory")).to_have_count(0)
    chat.press("Retry")
    expect(chat.answers).to_contain_text("You said:")
    expect(chat.button("1 memory")).to_be_visible()


def test_the_last_reply_is_announced_but_not_left_behind_in_the_next_chat(chat):
    chat.visit().ask("Hello")
    expect(chat.page.locator("main > [aria-live]")).to_have_text("You said: Hello")
    chat.page.keyboard.press("Control+Shift+O")
    expect(chat.page.get_by_role("main")).not_to_contain_text("Hello")


def test_reasoning_is_folded_away_from_the_answer(chat, provider):
    provider.queue(Reply(["<th", "ink>Let me see</thi", "nk>Four"]))
    reply = chat.visit().ask("Two and two?")
    expect(chat.answers).to_have_text("Four")
    expect(reply).not_to_contain_text("Let me see")
    reply.get_by_text("Reasoning").click()
    expect(reply).to_contain_text("Let me see")


def test_the_view_follows_the_stream_only_from_the_bottom(chat, provider):
    gate = threading.Event()
    provider.queue(Reply([f"Line {number}\n\n" for number in range(120)], hold=gate, hold_after=60))
    chat.visit().send("Go")
    expect(chat.page.get_by_text("Line 59")).to_be_in_viewport()
    chat.scroller.hover()
    chat.page.mouse.wheel(0, -5000)
    expect(chat.questions).to_be_in_viewport()
    gate.set()
    expect(chat.replies).to_have_attribute("aria-busy", "false")
    expect(chat.questions).to_be_in_viewport()
    chat.press("Go to the latest")
    expect(chat.button("Regenerate")).to_be_in_viewport()


def test_a_reply_cut_short_by_a_crash_keeps_its_text_and_offers_retry(browser, provider, held_reply, tmp_path):
    browser.allow("ERR_CONNECTION", "WebSocket connection")
    with ServerProcess(tmp_path, provider) as server:
        chat = ChatPage(browser.open(server.first_admin(), server.url))
        chat.send("Count")
        expect(chat.answers).to_have_text(held_reply.start)
        with closing(sqlite3.connect(tmp_path / "longthread.sqlite3")) as stored:
            saved = f"SELECT 1 FROM {Message._meta.db_table} WHERE content = ?"
            eventually(lambda: stored.execute(saved, [held_reply.start]).fetchone())
        server.stop(signal.SIGKILL)
        server.start()
        expect(chat.replies).to_contain_text("Interrupted")
        expect(chat.answers).to_have_text(held_reply.start)
        chat.press("Retry")
        expect(chat.answers).to_contain_text("You said:")
