import pytest
from django.db.models import Q
from playwright.sync_api import expect

from conversations.models import Conversation
from providers import startup
from providers.local.store import Status
from providers.models import ChatModel, Provider
from providers.presets import Preset
from tests.browser.chat_page import ChatPage
from tests.support.browser import assert_accessible
from tests.support.clients import eventually


@pytest.fixture
def no_provider(site, settings):
    settings.OPENAI_BASE_URL = settings.OPENAI_API_KEY = settings.LONGTHREAD_MODEL = ""
    settings.LONGTHREAD_UTILITY_MODEL, settings.LONGTHREAD_CONTEXT_TOKENS = "", None
    settings.LONGTHREAD_STARTER_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.timeout(900)
def test_the_real_starter_model_answers_through_a_reload(chat, no_provider):
    expect(chat.visit().page.get_by_text("You are using the starter model")).to_be_visible(timeout=800_000)
    expect(chat.button("Connect a provider")).to_have_count(0)
    chat.send("What is the capital of France?")
    expect(chat.answers).to_be_visible()
    chat.page.reload()
    expect(chat.answers).to_contain_text("Paris")
    expect(chat.page.get_by_text("small, English only and often wrong")).to_be_visible()


def test_an_admin_sees_the_download_fail_and_connects_a_provider(browser, admin, provider, no_provider, monkeypatch):
    statuses = [Status("downloading", 0.42)]
    monkeypatch.setattr(startup, "starter_status", lambda: statuses[-1])
    # Whatever the form does, it then has no address but the fake provider's.
    monkeypatch.setattr("siteadmin.provider_api.PRESETS", {"near": Preset("near", "Near", f"{provider.url}/elsewhere")})
    browser.allow("/api/providers/test/")
    provider.api_key, provider.models[1]["context_length"] = "sk-right", 64_000
    chat = ChatPage(browser.open(admin, "/"))
    notice = chat.page.get_by_role("region", name="Starter model")
    expect(notice).to_contain_text("Downloading the starter model: 42%")
    statuses.append(Status("failed", error="The disk is full"))
    expect(notice).to_contain_text("The disk is full")
    chat.press("Connect a provider")
    chat.dialog.get_by_label("Provider").select_option(label="Another service")
    chat.dialog.get_by_label("Base URL").fill(provider.url)
    chat.dialog.get_by_label("API key").fill("sk-wrong")
    chat.press("Test connection")
    expect(chat.dialog.get_by_role("alert")).to_contain_text("key")
    chat.dialog.get_by_label("API key").fill("sk-right")
    chat.press("Test connection")
    chat.dialog.get_by_label("Model", exact=True).fill("fake-small")
    chat.press("Test this model")
    expect(chat.dialog.get_by_label("Context size")).to_have_value("64000")
    expect(chat.button("Use this model")).to_be_in_viewport()
    assert not Provider.objects.exists()
    chat.dialog.get_by_label("Context size").fill("48000")
    chat.dialog.get_by_label("Sees images").check()
    assert_accessible(chat.page)
    chat.press("Use this model")
    expect(chat.dialog).to_be_hidden()
    expect(notice).to_be_hidden()
    expect(chat.ask("Hello")).to_contain_text("You said: Hello")
    expect(chat.button("Model: fake-small")).to_be_visible()
    assert ChatModel.objects.values_list("context_tokens", "accepts_images").get() == (48_000, True)

    # The picker follows when the default is disabled under an open page, and owns up when the chat's own choice is.
    Provider.objects.get().chat_models.create(name="next")
    ChatModel.objects.filter(name="fake-small").update(is_enabled=False)
    chat.ask("Again")
    chat.pick("Model: next", "next")
    eventually(Conversation.objects.filter(model="next").exists)
    ChatModel.objects.update(is_enabled=Q(name="fake-small"))
    chat.send("Once more")
    expect(chat.button("Model: next (unavailable)")).to_be_visible()


def test_an_assistant_that_an_admin_shares_answers_with_its_instructions(browser, admin, chat, provider):
    owner = ChatPage(browser.open(admin, "/"))
    owner.pick("Model: fake-model", "Manage assistants")
    owner.press("New assistant")
    owner.dialog.get_by_label("Name").fill("Poet")
    owner.dialog.get_by_label("Instructions").fill("Answer in rhyme.")
    owner.dialog.get_by_text("More settings").click()
    owner.dialog.get_by_label("Temperature").fill("0.3")
    owner.dialog.get_by_label("Thinking").select_option(label="Think hard")
    owner.press("Save")
    owner.press("Share “Poet”")
    owner.page.get_by_label("Share with", exact=True).select_option("Everyone on this site")
    owner.press("Share")
    expect(owner.page.get_by_role("list", name="Shared with")).to_be_visible()
    owner.press("Close", owner.dialog.last)
    expect(owner.dialog.get_by_text("Shared", exact=True)).to_be_visible()
    chat.visit().pick("Model: fake-model", "Poet")
    chat.ask("Hello")
    assert "Answer in rhyme." in provider.requests[0]["messages"][0]["content"]
    assert provider.requests[0]["temperature"] == 0.3
    chat.pick("Thinking: Think hard", "No thinking")
    expect(chat.button("Thinking: No thinking")).to_be_visible()
    chat.ask("Quickly")
    assert [body["reasoning_effort"] for body in provider.requests] == ["high", "none"]
    expect(chat.visit().button("Model: Poet")).to_be_visible()
