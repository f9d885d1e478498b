from playwright.sync_api import expect

from memory.facts.distilling import live, retries
from tests.browser.chat_page import ChatPage
from tests.facts.helpers import add, facts, texts
from tests.support.browser import assert_accessible
from tests.support.clients import eventually


def test_the_page_adds_pins_searches_edits_and_deletes_facts(alice, page):
    alice.store("a", "Remember that I keep <b>bees</b>")
    pick = ChatPage(page).visit("/memory").pick
    rows = page.get_by_role("list", name="Facts").get_by_role("listitem")
    expect(rows.get_by_role("link")).to_have_attribute("href", "/c/a?m=1")

    page.get_by_role("button", name="Add a fact").click()
    page.get_by_label("Fact", exact=True).fill("I live in Porto")
    page.keyboard.press("Enter")
    expect(rows).to_contain_text(["I live in Porto", "I keep <b>bees</b>"])
    pick("More actions", "Pin", rows.first)
    expect(rows.first).to_contain_text("In every reply")
    assert_accessible(page)

    page.get_by_role("searchbox").fill("bee")
    expect(rows).to_have_count(1)
    rows.get_by_role("button", name="Edit").click()
    page.get_by_label("Fact", exact=True).fill("I keep beetles")
    page.get_by_role("button", name="Save").click()
    expect(rows).to_contain_text("I keep beetles")
    pick("More actions", "Sources and history", rows)
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_contain_text(["beetles", "Remember that I keep"])
    page.keyboard.press("Escape")

    pick("More actions", "Delete", rows)
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No facts match.")).to_be_visible()
    assert [(each["text"], each["pinned"]) for each in facts(alice, status="all")] == [("I live in Porto", True)]

    page.get_by_role("button", name="Turn memory off").click()
    expect(page.get_by_text("Memory is off.")).to_be_visible()
    assert not alice.get("/api/auth/me/")["memory_enabled"]


def test_the_graph_is_drawn_and_a_name_leads_to_its_facts(alice, page):
    for text in ("My sister Ana is married to Tom", "Tom works at Acme", "I live in Porto"):
        add(alice, text)
    page.goto("/memory#graph")
    graph = page.get_by_role("group", name="Graph")
    expect(graph.get_by_role("button")).to_have_text(["You", "Ana", "Tom", "Acme", "Porto"])
    expect(graph.locator("text")).to_have_text(["sister", "married to", "works at", "lives in"])
    graph.get_by_role("button", name="Tom").click()
    expect(page.get_by_role("listitem")).to_contain_text(["Tom works at Acme", "married to Tom"])
    assert_accessible(page)

    page.get_by_role("button", name="Split").click()
    page.get_by_label("Tom works at Acme").check()
    page.get_by_label("Who is that one?").fill("from work")
    page.get_by_role("dialog").get_by_role("button", name="Split").click()
    graph.get_by_role("button", name="Tom (from work)").click()
    page.get_by_role("button", name="Merge").click()
    page.get_by_label("is the same as").select_option(index=1)
    page.get_by_role("dialog").get_by_role("button", name="Merge").click()
    expect(graph.get_by_role("button")).to_have_text(["You", "Ana", "Tom", "Acme", "Porto"])


def test_the_notice_says_where_a_fact_holds_and_one_click_changes_it(alice, page):
    page.goto("/")
    page.get_by_role("textbox", name="Message").fill("Remember that I keep bees")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Remembered for all chats")
    page.get_by_role("button", name="This chat only").click()
    expect(page.get_by_role("alert")).to_contain_text("Remembered for this chat only")
    page.goto("/memory")
    page.get_by_role("button", name="Use in all chats").click()
    expect(page.get_by_text("In one chat only")).to_have_count(0)
    assert facts(alice)[0]["conversation"] is None


def test_the_memory_page_tells_of_skipped_messages_and_has_them_read_again(page, alice, distiller, monkeypatch):
    monkeypatch.setattr(retries, "AFTER_NONSENSE", (0.001,))
    distiller.teach("I keep bees", "Keeps bees")
    distiller.wrap = lambda answer: "Nonsense"
    alice.store("a", "I keep bees")
    eventually(lambda: distiller.run() or not live.behind())
    distiller.wrap = str
    chat = ChatPage(page).visit("/memory")
    expect(page.get_by_text("Nothing was learned from 1 message,")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("link", name="Try again").click()
    expect(page.get_by_role("heading", name="Learn from unread messages")).to_be_visible()
    chat.press("Start learning")
    eventually(lambda: texts(alice) == ["Keeps bees"])
