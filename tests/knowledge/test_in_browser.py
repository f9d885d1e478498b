import pytest
from playwright.sync_api import expect

from tests.knowledge.samples import HANDBOOK, HANDBOOK_ZH, handbook_pdf, pdf
from tests.support.browser import PHONE, assert_accessible

pytestmark = pytest.mark.once

ENGLISH = {
    "locale": "en-US",
    "text": HANDBOOK,
    "labels": ("New collection", "Name", "Create", "Ready", "Knowledge", "Save", "Message"),
    "questions": ("My laptop is broken", "How long does that take?"),
    "citation": ("Page 4", "takes two days"),
}
CHINESE = {
    "locale": "zh-CN",
    "text": HANDBOOK_ZH,
    "labels": ("新建文档集", "名称", "创建", "已就绪", "知识库", "保存", "消息"),
    "questions": ("笔记本电脑坏了怎么办？", "那要多久？"),
    "citation": ("第 4 页", "更换需要两天"),
}


def file(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def ask(page, label, question):
    page.get_by_label(label, exact=True).fill(question)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("script", [ENGLISH, CHINESE], ids=["English", "Chinese"])
def test_upload_ask_follow_up_and_open_the_citation(browser, alice, provider, script):
    new, name, create, ready, knowledge, save, message = script["labels"]
    page = browser.open(alice, "/knowledge", locale=script["locale"])
    page.get_by_role("button", name=new).click()
    page.get_by_label(name).fill("HR")
    page.get_by_role("button", name=create).click()
    page.locator("input[type=file]").set_input_files(file("handbook.pdf", handbook_pdf(script["text"])))
    expect(page.get_by_text(ready, exact=True)).to_be_visible()

    page.goto("/")
    page.get_by_role("button", name=knowledge).click()
    page.get_by_role("checkbox", name="HR").check()
    page.get_by_role("button", name=save).click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    provider.queue("Ask the helpdesk [4].", "Two days [4].")  # So small a collection is given whole.
    for question, answer in zip(script["questions"], ("Ask the helpdesk", "Two days"), strict=True):
        ask(page, message, question)
        reply = page.get_by_role("article").filter(has_text=answer)
        expect(reply.locator(".sources")).to_be_visible()
    reply.locator(".citation").click()
    for shown in ("handbook.pdf", *script["citation"]):
        expect(page.get_by_role("dialog")).to_contain_text(shown)


def test_a_file_added_to_a_new_chat_is_answered_from_and_a_locked_one_says_why_not(page, provider):
    page.goto("/")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Attach").click()
    chooser.value.set_files([file("wifi.txt", b"The password is tulip."), file("locked.pdf", pdf("a", encrypted=True))])
    expect(page.get_by_role("alert")).to_contain_text("locked.pdf: This file is encrypted")
    page.get_by_role("button", name="Knowledge").click()
    expect(page.get_by_role("list", name="Documents")).to_contain_text("Ready")
    page.keyboard.press("Escape")
    ask(page, "Message", "What is the password?")
    expect(page.get_by_role("button", name="1 passage")).to_be_visible()
    assert "tulip" in str(provider.requests[-1])
    for _ in ("as it is", "after a reload"):
        expect(page.locator("form").get_by_role("button", name="Knowledge")).to_have_text("Knowledge1")
        page.reload()


def test_an_owner_shares_searches_replaces_previews_and_deletes_on_a_phone(browser, alice, handbook, team):
    page = browser.open(alice, f"/knowledge#{handbook.id}", **PHONE)
    page.get_by_role("button", name="Share “Handbook”").click()
    page.get_by_label("Share with", exact=True).select_option("Team")
    page.get_by_role("button", name="Share", exact=True).click()
    expect(page.get_by_role("list", name="Shared with")).to_contain_text("Team")
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_text("Shared", exact=True)).to_be_visible()
    assert_accessible(page)

    page.get_by_role("searchbox").fill("Where are bicycles parked?")
    page.keyboard.press("Enter")
    expect(page.get_by_role("article")).to_contain_text("basement")
    page.locator("input[type=file]").set_input_files(file("handbook.md", b"Bicycles are parked in the yard."))
    page.get_by_role("button", name="Replace", exact=True).click()
    expect(page.get_by_role("article")).to_contain_text("yard")
    page.get_by_role("searchbox").clear()

    browser.allow("400 (Bad Request)")
    page.locator("input[type=file]").set_input_files(file("handbook.md", b" "))
    page.get_by_role("button", name="Replace", exact=True).click()
    expect(page.get_by_text("The document was not replaced. This file has no text in it.")).to_be_visible()

    page.get_by_role("button", name="Actions for handbook.md").click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("menuitem", name="Replace").click()
    chooser.value.set_files(file("new.md", "Hello 高雄".encode("big5")))
    expect(page.get_by_role("listitem")).to_contain_text("new.mdReady")

    page.get_by_role("button", name="new.md", exact=True).click()
    expect(page.get_by_label("Encoding")).to_have_value("gb18030")
    page.get_by_label("Encoding").select_option("big5")
    expect(page.get_by_role("dialog")).to_contain_text("Line 1Hello 高雄")
    assert_accessible(page)
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Actions for new.md").click()
    page.get_by_role("menuitem", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("listitem")).to_have_count(0)
    assert alice.get(handbook.documents)["results"] == []
