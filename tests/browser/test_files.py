"""Attaching, pasting and dropping files."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from providers.models import ChatModel, Provider

COPY_PICTURE = """async (bytes) => {
    const picture = new Blob([new Uint8Array(bytes)], { type: "image/png" });
    await navigator.clipboard.write([new ClipboardItem({ "image/png": picture })]);
}"""


@pytest.fixture
def picture(tmp_path, provider):
    """Also gives the site a model that sees."""
    eyes = Provider.objects.create(name="Eyes", base_url=provider.url)
    ChatModel.objects.create(provider=eyes, name="seer", accepts_images=True)
    Image.new("RGB", (40, 30), "teal").save(tmp_path / "teal.png")
    return tmp_path / "teal.png"


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes.md").write_text("The kettle has a warranty of three years.")
    return tmp_path / "notes.md"


def drop_on_the_sidebar(page, *paths):
    """As from the system's file manager."""
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 100, "y": 500, "data": data})
        if step != "dragEnter":
            expect(page.locator(".dropzone.active")).to_have_count(int(step == "dragOver"))


def test_an_image_goes_only_to_a_model_that_sees(picture, chat, provider):
    def attach():
        with chat.page.expect_file_chooser() as chooser:
            chat.press("Attach images or documents")
        chooser.value.set_files(picture)

    expect(chat.visit().button("Model: fake-model")).to_be_visible()
    attach()
    expect(chat.page.get_by_role("alert")).to_contain_text("fake-model cannot see images")
    chat.pick("Model: fake-model", "seer")
    attach()
    expect(chat.button("Remove teal.png")).to_be_visible()
    expect(chat.page.get_by_role("alert")).to_have_count(0)
    chat.ask("What is this?")
    expect(chat.scroller.get_by_alt_text("teal.png")).to_have_js_property("naturalWidth", 40)
    assert provider.requests[0]["model"] == "seer"
    assert provider.requests[0]["messages"][-1]["content"][1]["image_url"]["url"].startswith("data:image/")


def test_a_pasted_picture_is_attached(picture, chat):
    chat.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    chat.visit().pick("Model: fake-model", "seer")
    chat.page.evaluate(COPY_PICTURE, list(picture.read_bytes()))
    chat.box.press("Control+v")
    expect(chat.button("Remove image.png")).to_be_visible()


def test_files_dropped_anywhere_join_the_chat_and_each_refusal_is_named(picture, notes, chat, tmp_path, browser):
    for name in ("one.png", "two.exe"):
        (tmp_path / name).write_bytes(bytes(range(9)) * 99)
    (folder := tmp_path / "shop").joinpath("src").mkdir(parents=True)
    (folder / "src" / "付款.py").write_text("def pay():\n    return 1\n", "utf-8")
    browser.allow("400 (Bad Request)")
    chat.visit().pick("Model: fake-model", "seer")
    chat.box.fill("About these")
    drop_on_the_sidebar(chat.page, tmp_path / "one.png", tmp_path / "two.exe", picture, notes, folder)
    expect(chat.button("Remove shop.zip")).to_be_visible()
    expect(chat.button("Remove notes.md")).to_be_visible()
    expect(chat.button("Remove teal.png")).to_be_visible()
    expect(chat.page.get_by_role("alert").filter(has_text="one.png")).to_contain_text("two.exe")
    expect(chat.box).to_have_value("About these")
    chat.ask("What does it return?")
    chat.press("shop.zip", chat.scroller)
    expect(chat.dialog).to_contain_text("==> shop/src/付款.py <==")


def test_a_file_shows_at_its_message_whose_reply_waits_for_it_and_says_how_much_it_read(
    chat, tmp_path, settings, held_reader
):
    settings.LONGTHREAD_CONTEXT_TOKENS = 4096
    (tmp_path / "log.md").write_text("".join(f"# Part {n}\n\n{'Nothing happened. ' * 30}\n\n" for n in range(60)))
    drop_on_the_sidebar(chat.visit().page, tmp_path / "log.md")
    expect(chat.button("Remove log.md")).to_be_visible()
    chat.send("What happened?")
    expect(chat.replies.get_by_text("Reading log.md")).to_be_visible()
    held_reader.set()
    chat.page.get_by_role("button", name=re.compile(r"Read \d+% of log.md")).click()
    expect(chat.dialog.get_by_text("Passages", exact=True)).to_be_visible()
    chat.page.keyboard.press("Escape")
    chat.press("log.md", chat.scroller)
    chat.pick("Actions for log.md", "Delete")
    chat.press("Delete", chat.dialog.last)
    expect(chat.button("log.md", chat.scroller)).to_have_count(0)


def test_a_collection_and_the_import_page_take_a_drop_anywhere(page, alice, notes):
    page.goto(f"/knowledge#{alice.post('/api/collections/', {'name': 'Home'})['id']}")
    expect(page.get_by_text("Drop files here")).to_be_visible()
    drop_on_the_sidebar(page, notes)
    expect(page.get_by_role("list", name="Documents")).to_contain_text("notes.md")
    page.goto("/transfer")
    drop_on_the_sidebar(page, notes)
    expect(page.get_by_role("alert")).to_contain_text("neither a zip nor JSON")
