"""Search, and the way from a reply to what it drew on."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.clients import eventually


def test_search_finds_a_chinese_word_and_opens_the_chat_at_its_message(chat, alice):
    turns = [{"role": "user", "content": f"Filler {number}"} for number in range(200)]
    turns[60]["content"] = "😀我最喜欢的诗人是李白啊"
    alice.post("/api/conversations/long/messages/", turns)
    expect(chat.visit().box).to_be_focused()
    chat.page.keyboard.press("Control+k")
    for query in ("白", "李白"):
        chat.dialog.get_by_role("combobox").fill(query)
        expect(chat.dialog.locator("mark")).to_have_text([query])
    assert_accessible(chat.page)
    chat.page.keyboard.press("Enter")
    expect(chat.questions.filter(has_text="李白")).to_be_in_viewport()


def test_a_reply_links_to_the_memory_that_it_used_unless_memory_is_off(chat, alice, provider, site):
    alice.store("old", "My sister Maya is allergic to peanuts.")
    site.run_delayed_jobs()
    question = "What is my sister Maya allergic to?"
    chat.visit().ask(question).get_by_role("button", name="1 memory").click()
    chat.replies.get_by_role("link", name="allergic to peanuts").click()
    expect(chat.questions).to_have_text("My sister Maya is allergic to peanuts.")
    chat.sidebar.get_by_role("link", name="New chat").click()
    chat.press("Memory")
    chat.ask(question)
    assert ["peanuts" in str(request) for request in provider.requests] == [True, False]


@pytest.mark.once
def test_a_long_list_of_memories_opens_without_taking_the_reply_out_of_sight(chat, alice, site):
    for number in range(20):
        alice.store(f"old{number}", f"My sister Maya is allergic to thing {number}.")
    site.run_delayed_jobs()
    reply = chat.visit().ask("What is my sister Maya allergic to?")
    chat.page.set_viewport_size({"width": 600, "height": 700})
    (badge := reply.get_by_role("button", name="memories")).click()
    chat.press("Show all")
    expect(reply.locator(".source")).to_have_count(int(badge.inner_text().split()[0]))
    expect(reply.locator(".source").last).not_to_be_in_viewport()
    expect(badge).to_be_in_viewport()


def test_an_attached_document_is_cited_and_its_passage_opens(chat, provider):
    chat.visit().box.fill("How long is the kettle's warranty?")
    with chat.page.expect_file_chooser() as chooser:
        chat.press("Attach images or documents")
    text = b"# Warranty\n\nThe kettle has a warranty of three years."
    chooser.value.set_files({"name": "kettle.md", "mimeType": "text/markdown", "buffer": text})
    expect(chat.button("Remove kettle.md")).to_be_visible()
    provider.queue("Three years [1].")
    chat.press("Send")
    chat.press("Source 1")
    expect(chat.dialog.get_by_role("blockquote")).to_contain_text("a warranty of three years")


def test_pinyin_is_not_searched_for_while_it_is_being_spelt(page):
    asked = []
    page.on("request", lambda request: "q=" in request.url and asked.append(request.url.partition("q=")[2]))
    page.clock.install()
    page.goto("/memory")
    page.get_by_label("Search facts").focus()
    devtools = page.context.new_cdp_session(page)
    devtools.send("Input.imeSetComposition", {"text": "mao", "selectionStart": 3, "selectionEnd": 3})
    page.clock.run_for(1000)
    devtools.send("Input.insertText", {"text": "猫"})
    expect(page.get_by_text("No facts match.")).to_be_visible()
    eventually(lambda: page.wait_for_timeout(20) or asked)
    assert asked == [quote("猫")]


def test_search_finds_any_title_pages_on_and_lands_on_the_words(chat, alice):
    for number in range(6):
        alice.post("/api/conversations/", {"id": f"old{number}", "title": f"Otter {number}", "archived": True})
    long = "A kingfisher.\n\n" + "Padding.\n\n" * 200 + "The blue kingfisher dives.\n\n" + "Padding.\n\n" * 200
    turns = [{"role": "assistant", "content": text} for text in (long, *(f"Heron {n}" for n in range(45)))]
    alice.post("/api/conversations/birds/messages/", turns)
    chat.visit().sidebar.get_by_role("button", name="Search").click()
    box, hits = chat.dialog.get_by_role("combobox"), chat.dialog.get_by_role("option")
    box.fill("otter")
    hits.get_by_text("More chats").click()
    expect(hits).to_have_count(6)
    box.fill("heron")
    expect(hits).to_have_count(30)
    hits.last.scroll_into_view_if_needed()
    expect(hits).to_have_count(45)
    box.fill("blue kingfisher")
    hits.filter(has_text="dives").click()
    expect(chat.answers.get_by_text("dives")).to_be_in_viewport()
    assert chat.page.evaluate("[...CSS.highlights.get('found')].map(String)") == ["kingfisher", "blue", "kingfisher"]
