import re
from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from conversations.models import Conversation
from tests.browser.chat_page import ChatPage


def test_chats_are_grouped_by_date_and_paged_without_end(chat, alice):
    for age in range(70):
        alice.post("/api/conversations/", {"id": f"c{age}", "title": f"Aged {age}", "pinned": age == 69})
        Conversation.objects.filter(public_id=f"c{age}").update(updated_at=timezone.now() - timedelta(days=age))
    headings = chat.visit().sidebar.get_by_role("heading")
    expect(headings).to_contain_text(["Pinned", "Today", "Yesterday", "Previous 7 days", "Previous 30 days"])
    chat.rows.last.scroll_into_view_if_needed()
    expect(chat.rows).to_have_text([f"Aged {age}" for age in (69, *range(69))])


def test_renaming_tagging_archiving_and_deleting_show_in_every_tab(chat, alice, site):
    alice.store("other", "Another chat")
    second = ChatPage(chat.page.context.new_page()).visit()
    chat.visit().ask("Hello")
    expect(second.rows).to_have_text(["A short note", "Another chat"])
    chat.pick("Chat options", "Rename")
    chat.dialog.get_by_label("Title").fill("<b>Plans</b>")
    chat.press("Save")
    expect(second.rows.first).to_have_text("<b>Plans</b>")
    expect(chat.page).to_have_title("<b>Plans</b> · Longthread")
    chat.pick("Chat options", "Tags")
    chat.dialog.get_by_label("New tags").fill("work，旅行")
    chat.press("Save")
    expect(chat.dialog).to_be_hidden()
    second.pick("All chats", "旅行")
    expect(second.rows).to_have_text(["<b>Plans</b>"])
    chat.pick("Chat options", "Archive")
    expect(chat.rows).to_have_text(["Another chat"])
    second.pick("旅行", "Archived")
    second.rows.get_by_text("Plans").click()
    expect(second.questions).to_have_text(["Hello"])
    chat.pick("Chat options", "Delete")
    chat.press("Delete", chat.dialog)
    for tab in (chat, second):
        expect(tab.page).to_have_url(f"{site.url}/")
    assert [each["id"] for each in alice.get("/api/conversations/")["results"]] == ["other"]


def test_a_temporary_chat_is_not_listed_and_says_when_it_goes(chat):
    chat.visit().press("Temporary chat")
    chat.page.reload()
    chat.ask("Between us")
    expect(chat.page.get_by_text(re.compile("This chat will be deleted on"))).to_be_visible()
    expect(chat.rows).to_have_count(0)
    expect(chat.page).to_have_title("Temporary chat · Longthread")
    assert Conversation.objects.values_list("temporary", "remember").get() == (True, False)


def test_a_chat_takes_its_own_strategy_and_expiry_and_can_be_downloaded(chat, alice):
    alice.store("c", "Keep this a week")
    chat.visit("/c/c").pick("Chat options", "Memory and expiry")
    chat.dialog.get_by_label("Delete automatically").select_option(label="After 7 days without a message")
    chat.dialog.get_by_label("Memory strategy").select_option("truncate")
    chat.dialog.get_by_label("Recent turns to keep").fill("4")
    chat.press("Save")
    expect(chat.page.get_by_text("This chat will be deleted on")).to_be_visible()
    assert Conversation.objects.values_list("strategy", "window_turns", "ttl_seconds").get() == ("truncate", 4, 604800)
    with chat.page.expect_download() as download:
        chat.pick("Chat options", "Download as Markdown")
    assert "Keep this a week" in download.value.path().read_text()


def test_many_chats_are_archived_or_deleted_at_once(chat, alice):
    for name in "EDCBA":
        alice.post("/api/conversations/", {"id": name, "title": name})
    chat.visit().pick("Options for B", "Select chats")
    chat.sidebar.get_by_role("checkbox", name="D").click(modifiers=["Shift"])
    expect(chat.sidebar.get_by_role("status")).to_have_text("3 selected")
    chat.press("Archive")
    expect(chat.rows).to_have_text(["A", "E"])
    chat.pick("All chats", "Select chats")
    chat.pick("More actions", "Select all")
    chat.press("Delete")
    chat.press("Delete", chat.page.get_by_role("dialog", name="Delete 2 chats?"))
    expect(chat.button("All chats")).to_be_visible()
    assert sorted(Conversation.objects.values_list("public_id", "archived")) == [(name, True) for name in "BCD"]
