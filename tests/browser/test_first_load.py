import re
from html import unescape
from pathlib import Path

from playwright.sync_api import expect

from chatsite.pages import FIRST_MESSAGES
from tests.support.browser import assert_accessible

ROOT = Path(__file__).parents[2]
JAVASCRIPT_BUDGET = 140_000
FETCHED = """() => performance.getEntriesByType("resource")
    .filter(({ name, transferSize }) => transferSize && !name.includes("/api/")).map(({ name }) => name)"""
SCRIPTS = """() => performance.getEntriesByType("resource")
    .filter(({ name }) => /\\.js$|jsi18n/.test(name)).map(({ name, encodedBodySize }) => [name, encodedBodySize])"""


def test_the_first_load_is_small_asked_for_at_once_and_all_from_this_site(browser, alice, site):
    # In Chinese, whose catalogue makes it the larger.
    page = browser.open(alice, locale="zh-CN")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    response = page.goto("/")
    expect(page.get_by_role("textbox")).to_be_focused()
    scripts = dict(page.evaluate(SCRIPTS))
    assert 20_000 < sum(scripts.values()) <= JAVASCRIPT_BUDGET
    assert [url for url in scripts if url.removeprefix(site.url) not in unescape(response.text())] == []
    assert all(url.startswith(site.url) for url in requested)
    assert re.match("default-src 'self';", response.headers["content-security-policy"])
    assert_accessible(page)


def test_a_second_visit_draws_a_screenful_with_nothing_fetched_or_checked(chat, alice):
    turns = [{"role": ("user", "assistant")[n % 2], "content": f"Number {n}. " * 200} for n in range(100)]
    alice.post("/api/conversations/long/messages/", turns)
    for _ in range(2):
        chat.page.goto("about:blank")
        expect(chat.visit("/c/long").answers.last).to_contain_text("Number 99.")
    assert chat.page.evaluate(FETCHED) == []
    expect(chat.page.get_by_role("article")).to_have_count(FIRST_MESSAGES)
    chat.page.keyboard.press("Control+Shift+O")
    with chat.page.expect_response("**/messages/*") as switched:
        chat.rows.click()
    assert len(switched.value.json()["results"]) == FIRST_MESSAGES


def test_the_page_holds_exactly_the_icons_that_are_used():
    icons = set(re.findall(r'id="icon-([\w-]+)"', (ROOT / "templates/icons.html").read_text()))
    files = [*ROOT.glob("[a-z]*/**/static/**/*.js"), ROOT / "templates/page.html"]
    source = "".join(path.read_text() for path in files if "vendor" not in path.parts)
    assert set(re.findall(r'(?:\bicon: |\bicon=|Icon} name=)"([\w-]+)"', source)) <= icons
    assert icons <= set(re.findall(r'"([\w-]+)"', source))
