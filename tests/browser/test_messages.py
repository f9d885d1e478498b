import re

from playwright.sync_api import expect

from chatsite.pages import FIRST_MESSAGES
from tests.browser.chat_page import ChatPage
from tests.support.browser import assert_accessible
from tests.support.clients import eventually


def test_editing_and_regenerating_make_branches_to_switch_between(chat, provider):
    provider.queue("One", "Follow-up", "Two", "Three")
    chat.visit().ask("Question")
    chat.ask("More")
    chat.press("Regenerate", chat.replies.first)
    expect(chat.answers).to_have_text(["Two"])
    expect(chat.replies).to_contain_text("2/2")
    chat.box.press("ArrowUp")
    chat.page.get_by_label("Edit text").fill("Better question")
    chat.page.keyboard.press("Enter")
    expect(chat.answers).to_have_text(["Three"])
    expect(chat.questions).to_have_text(["Better question"])
    chat.press("Previous version")
    expect(chat.answers).to_have_text(["Two"])
    chat.press("Previous version", chat.replies)
    expect(chat.answers).to_have_text(["One", "Follow-up"])
    expect(chat.replies.first).to_contain_text("1/2")


def test_a_reply_can_be_copied_rated_pinned_edited_and_deleted(chat, alice, provider):
    provider.queue("Some **bold** words")
    alice.ask("c", "Hello")
    chat.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    reply = chat.visit("/c/c").replies
    chat.press("Copy", reply)
    eventually(lambda: chat.page.evaluate("navigator.clipboard.readText()") == "Some **bold** words")
    chat.press("Bad reply")
    chat.dialog.get_by_label("Comment").fill("Too bold")
    with chat.page.expect_response("**/messages/2/"):
        chat.press("Save")
    chat.pick("More actions", "Pin", reply)
    expect(reply).to_contain_text("Pinned")
    chat.pick("More actions", "Edit", reply)
    chat.page.get_by_label("Edit text").fill("Plain words")
    chat.press("Save")
    expect(chat.answers).to_have_text("Plain words")
    stored = alice.messages("c")[1]
    assert (stored["rating"], stored["rating_comment"], stored["pinned"]) == (-1, "Too bold", True)
    chat.pick("More actions", "Delete", reply)
    chat.press("Delete", chat.dialog)
    expect(reply).to_have_count(0)
    assert [message["content"] for message in alice.messages("c")] == ["Hello"]


def test_the_panel_shows_the_summary_and_the_scored_window(chat, alice, settings):
    settings.LONGTHREAD_HISTORY_TOKENS = 0
    turns = [{"role": role, "content": f"Bees, part {n}"} for n in range(40) for role in ("user", "assistant")]
    alice.post("/api/conversations/c/messages/", turns)
    alice.ask("c", "Remember: I keep two hives")
    chat.press("What the model saw", chat.visit("/c/c").replies.last)
    expect(chat.dialog).to_contain_text(re.compile(r"Up to message #\d+.*Bees, part 0"))
    expect(chat.dialog.locator(".budget-bar")).to_be_visible()
    score = alice.messages("c")[-2]["importance_score"]
    expect(chat.dialog.get_by_role("link").last).to_contain_text(f"{score:.2f}")
    assert_accessible(chat.page)


def test_a_long_chat_keeps_few_messages_in_the_page_while_it_scrolls(chat, alice):
    turns = [{"role": ("assistant", "user")[n % 2], "content": f"Number {n}."} for n in range(1, 601)]
    alice.post("/api/conversations/long/messages/", turns)
    expect(chat.visit("/c/long").page.get_by_text("Number 600.")).to_be_in_viewport()
    articles = chat.page.get_by_role("article")
    expect(articles).to_have_count(FIRST_MESSAGES + 30)
    for first in range(571 - FIRST_MESSAGES, 400, -30):
        chat.scroller.evaluate("view => view.scrollTop = 0")
        expect(articles.first).to_have_attribute("data-seq", str(first - 30))
        expect(chat.page.get_by_text(f"Number {first}.")).to_be_in_viewport()
    assert articles.count() == 90
    chat.send("Back at the end")
    expect(chat.answers.last).to_have_text("You said: Back at the end")
    expect(chat.answers.last).to_be_in_viewport()
    expect(chat.visit("/c/long?m=200").page.get_by_text("Number 200.")).to_be_in_viewport()


def test_an_open_chat_keeps_up_with_changes_made_elsewhere_in_a_few_requests(chat, alice):
    alice.ask("c", "Hello")
    expect(chat.visit("/c/c").answers).to_have_count(1)
    alice.post("/api/conversations/c/messages/2/regenerate/", {})
    expect(chat.replies).to_contain_text("2/2")
    reads = []
    chat.page.on("request", lambda request: "/messages/" in request.url and reads.append(request.url))
    alice.post("/api/conversations/c/messages/", [{"role": "user", "content": f"Note {n}"} for n in range(1000)])
    expect(chat.page.get_by_text("Note 999")).to_be_in_viewport()
    assert len(reads) < 12


def test_a_share_link_is_a_snapshot_until_it_is_revoked(browser, chat, alice):
    alice.ask("c", "For everyone")
    chat.visit("/c/c").press("Share")
    chat.press("Create link")
    link = chat.dialog.get_by_role("link").get_attribute("href")
    alice.ask("c", "Said later")
    visitor = browser.open(path=link)
    expect(visitor.get_by_role("article")).to_have_text(["For everyone", "You said: For everyone"])
    assert_accessible(visitor)
    chat.press("Revoke link")
    expect(chat.dialog.get_by_role("link")).to_have_count(0)
    browser.allow("status of 404")
    visitor.reload()
    expect(visitor.get_by_role("heading")).to_have_text("Nothing here")


def test_someone_elses_chat_looks_as_if_it_never_existed(browser, alice, outsider):
    browser.allow("status of 404")
    alice.store("private", "A secret")
    chat = ChatPage(browser.open(outsider, "/c/private"))
    expect(chat.page.get_by_text("deleted, has expired or never existed")).to_be_visible()
    assert "A secret" not in chat.page.content()


def test_an_edit_is_sent_once_however_often_enter_is_pressed(chat):
    sent = []
    chat.page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    chat.visit().ask("First")
    chat.box.press("ArrowUp")
    editor = chat.page.get_by_label("Edit text")
    editor.fill("Second")
    editor.evaluate("async ({ form }) => { form.requestSubmit(); await null; form.requestSubmit() }")
    expect(chat.answers).to_have_text(["You said: Second"])
    assert len([frame for frame in sent if "Second" in frame]) == 1


def test_switching_versions_keeps_the_view_and_deleting_one_takes_what_follows(chat, alice):
    alice.post("/api/conversations/c/messages/", [{"role": "assistant", "content": "Line\n\n" * 40}])
    alice.ask("c", "First wording")
    alice.post("/api/conversations/c/messages/", [{"role": "assistant", "content": "Later\n\n" * 60}])
    alice.ask("c", "Second wording", replaces=2)
    expect(chat.visit("/c/c").questions).to_be_in_viewport()
    place = chat.questions.bounding_box()["y"]
    for arrow, wording in (("Previous", "First"), ("Next", "Second"), ("Previous", "First")):
        chat.press(f"{arrow} version")
        expect(chat.questions).to_have_text(f"{wording} wording")
        assert abs(chat.questions.bounding_box()["y"] - place) < 2
    chat.pick("More actions", "Delete", chat.page.get_by_role("article", name="You"))
    chat.press("Delete", chat.page.get_by_role("dialog", name="all the messages after it"))
    expect(chat.questions).to_have_text("Second wording")
    assert [message["siblings"] for message in alice.messages("c")] == [[1], [5], [6]]
