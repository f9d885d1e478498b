from concurrent.futures import ThreadPoolExecutor

import pytest

from providers.models import ChatModel, Provider
from tests.support.fake_provider import Reply
from tests.support.site import places_holding

KEY = "sk-live-0123456789abcdef"


@pytest.fixture
def unconnected(provider, settings):
    settings.OPENAI_BASE_URL = settings.OPENAI_API_KEY = ""
    settings.LONGTHREAD_MODEL = settings.LONGTHREAD_UTILITY_MODEL = ""
    provider.api_key = KEY
    return {"base_url": provider.url, "api_key": KEY}


def test_an_admin_tests_a_provider_and_connects_it_and_its_key_is_never_seen_again(admin, alice, provider, unconnected):
    alice.post("/api/providers/test/", unconnected, 403)
    wrong = admin.post("/api/providers/test/", {**unconnected, "api_key": "sk-wrong-0123456789"}, 400)
    assert wrong["error"]["code"] == "auth"
    assert "sk-wrong-0123456789" not in str(wrong)
    assert admin.post("/api/providers/test/", unconnected)["models"] == ["fake-model", "fake-small"]
    assert not Provider.objects.exists()

    assert admin.post("/api/providers/", {**unconnected, "model": "fake-small"}, 201)["is_default"]
    assert alice.get("/api/models/")["starter"] is None
    assert alice.ask("chat", "Hi").items() >= {"status": "complete", "model": "fake-small"}.items()
    assert places_holding(KEY) == []
    assert KEY not in admin.request("GET", f"/admin/providers/provider/{Provider.objects.get().pk}/change/").text


def test_a_stored_key_is_not_sent_to_a_new_address(admin, provider, unconnected):
    admin.post("/api/providers/", {**unconnected, "model": "fake-small"}, 201)
    stored, calls = Provider.objects.get(), len(provider.authorizations)
    form = {"name": "Moved", "base_url": f"{provider.url}/other", "models-TOTAL_FORMS": 0, "models-INITIAL_FORMS": 0}
    answer = admin.request("POST", f"/admin/providers/provider/{stored.pk}/change/", expect=200, data=form)
    assert "never sent to a new address" in answer.text
    assert len(provider.authorizations) == calls


def test_a_models_prices_and_extra_fields_apply_to_its_turns(admin, alice, provider, unconnected):
    admin.post("/api/providers/", {**unconnected, "model": "fake-small"}, 201)
    ChatModel.objects.update(input_price=1e6, output_price=2e6, extra_body={"enable_thinking": False})
    alice.ask("chat", "Hi", settings={"title": "Mine"})
    assert provider.requests[-1]["enable_thinking"] is False
    assert alice.user.usagerecord_set.get(purpose="chat").cost == 11 + 2 * 7
    tested = {"action": "test_model", "_selected_action": ChatModel.objects.get().pk}
    answer = admin.request("POST", "/admin/providers/chatmodel/", data=tested, allow_redirects=True)
    assert "Fake-small answered." in answer.text


def test_a_wrong_key_is_found_though_the_list_of_models_is_public(admin, provider, unconnected):
    provider.public_paths = {"/v1/models"}
    assert admin.post("/api/providers/test/", {**unconnected, "api_key": "sk-wrong"}, 400)["error"]["code"] == "auth"
    assert admin.post("/api/providers/test/", unconnected)["models"]


def test_a_provider_with_no_list_is_connected_by_a_models_name(admin, alice, provider, unconnected):
    provider.models = None
    assert admin.post("/api/providers/test/", unconnected)["models"] == []
    admin.post("/api/providers/", {**unconnected, "model": "deployment", "wire_format": "messages"}, 201)
    assert alice.ask("chat", "Hi", settings={"title": "Mine"})["content"] == "You said: Hi"
    assert provider.paths[-1] == "/v1/messages"


def test_what_a_try_finds_is_stored_only_as_the_admin_corrects_it(admin, provider, unconnected):
    provider.models = [{"id": "m", "context_length": 64_000, "pricing": {"prompt": "0.000002"}, "owned_by": "vllm"}]
    found = admin.post("/api/providers/try/", {**unconnected, "model": "m"})["found"]
    assert found.items() >= {"context_tokens": 64_000, "input_price": 2, "accepts_images": False}.items()
    assert not Provider.objects.exists()
    calls = len(provider.paths)
    corrected = found | {"context_tokens": 32_000, "accepts_images": True}
    stored = admin.post("/api/providers/", {**unconnected, "model": "m", "found": corrected}, 201)
    assert (stored["context_tokens"], stored["accepts_images"], len(provider.paths)) == (32_000, True, calls)
    assert (ChatModel.objects.get().input_price, Provider.objects.get().server) == (2, "vllm")


def test_a_second_key_for_an_address_stands_beside_the_first_unless_it_is_to_replace_it(admin, provider, unconnected):
    provider.api_key = None
    admin.post("/api/providers/", {**unconnected, "model": "fake-small"}, 201)
    assert admin.post("/api/providers/test/", unconnected)["other_keys"] == []
    second = {**unconnected, "api_key": "sk-second", "model": "fake-small"}
    (first,) = admin.post("/api/providers/test/", second)["other_keys"]
    assert admin.post("/api/providers/", second, 201)["name"] == "fake-small-2"
    admin.post("/api/providers/", {**second, "api_key": "sk-third", "replaces": first["id"]}, 201)
    keys = {row.name: row.provider.endpoint.api_key for row in ChatModel.objects.all()}
    assert keys == {"fake-small": "sk-third", "fake-small-2": "sk-second"}


@pytest.mark.parametrize("answers_to_any_name", [False, True])
def test_the_admin_takes_only_a_name_that_the_provider_has(admin, provider, unconnected, answers_to_any_name):
    admin.post("/api/providers/", {**unconnected, "model": "fake-small"}, 201)
    provider.models.append({"id": "listed", "max_model_len": 5000})
    stored = Provider.objects.get()

    def respond(body):
        Provider.objects.update(name="Not locked")
        return "Hi" if answers_to_any_name or body["model"] == "alias" else Reply(status=404, error="No such model")

    provider.respond = lambda body: ThreadPoolExecutor(1).submit(respond, body).result()

    def add(name):
        form = {"provider": stored.pk, "name": name, "input_price": 0, "output_price": 0, "extra_body": "{}"}
        return admin.request("POST", "/admin/providers/chatmodel/add/", data=form, allow_redirects=True).text

    assert "has no model of this name" in add("lsited")
    inline = {"chat_models-TOTAL_FORMS": 1, "chat_models-INITIAL_FORMS": 0, "chat_models-0-name": "lsited"}
    form = {"name": "New", "base_url": provider.url, "api_key": KEY, **inline}
    assert "has no model of this name" in admin.request("POST", "/admin/providers/provider/add/", data=form).text
    add("listed")
    add("alias")
    sizes = dict(ChatModel.objects.values_list("name", "context_tokens"))
    assert sizes == {"fake-small": None, "listed": 5000} | ({} if answers_to_any_name else {"alias": None})
