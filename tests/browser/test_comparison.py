import threading

import pytest
from playwright.sync_api import expect

from providers.models import Provider
from tests.support.browser import assert_accessible
from tests.support.fake_provider import Reply

pytestmark = pytest.mark.once


def test_two_replies_stream_side_by_side_through_a_reload_until_one_is_kept(chat, provider):
    Provider.objects.create(name="Other", base_url=provider.url).chat_models.create(name="rival")
    provider.queue(*[Reply("Half done", hold=(go_on := threading.Event()), hold_after=1)] * 2)
    chat.visit().pick("Model: fake-model", "Compare models")
    chat.dialog.get_by_label("rival").check()
    chat.press("Compare")
    chat.send("Which?")
    columns = chat.page.get_by_role("group", name="Compare models").locator(".markdown")
    expect(columns).to_have_text(["Half"] * 2)
    chat.page.reload()
    expect(columns).to_have_text(["Half"] * 2)
    go_on.set()
    expect(columns).to_have_text(["Half done"] * 2)
    assert_accessible(chat.page)
    chat.press("Keep", chat.page.get_by_role("article", name="rival"))
    expect(chat.replies).to_contain_text("2/2")
    chat.press("Previous version")
    expect(chat.replies).to_contain_text("1/2")
