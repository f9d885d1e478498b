import pytest

from providers import catalog, chat, startup
from providers.checks import check_environment
from providers.models import ChatModel, Provider
from providers.types import ProviderError, UnknownModel
from tests.support.fake_provider import Reply

pytestmark = pytest.mark.usefixtures("db")
HI = [{"role": "user", "content": "Hi"}]


@pytest.fixture
def stored(remote):
    provider = Provider(name="Mine", base_url=remote.url)
    provider.set_key("sk-very-secret")
    provider.save()
    return provider


def test_the_environment_comes_before_the_stored_default_and_that_before_the_starter(remote, stored, settings):
    assert catalog.chat_model().is_starter
    stored.chat_models.create(name="first")
    stored.chat_models.create(name="chosen", is_default=True)
    assert catalog.chat_model().name == catalog.chat_model("starter").name == "chosen"
    settings.OPENAI_BASE_URL, settings.LONGTHREAD_MODEL = remote.url, "fake-model"
    assert [model.name for model in catalog.available_models()] == ["fake-model", "chosen", "first"]


def test_a_key_in_the_shell_configures_nothing(remote, settings):
    settings.OPENAI_API_KEY = "sk-ambient"
    assert catalog.chat_model().is_starter


def test_a_disabled_or_unknown_model_is_refused_by_name(stored):
    stored.chat_models.create(name="old", is_enabled=False)
    for name in ("old", "never"):
        with pytest.raises(UnknownModel, match=name):
            catalog.chat_model(name)


def test_one_model_is_the_default_and_one_does_the_chores(stored):
    stored.chat_models.create(name="a", is_default=True)
    stored.chat_models.create(name="b", is_default=True)
    assert ChatModel.objects.get(is_default=True).name == catalog.utility_model().name == "b"
    assert catalog.utility_model(catalog.chat_model("a")).name == "a"
    stored.chat_models.create(name="cheap", is_utility=True)
    assert catalog.utility_model(catalog.chat_model("a")).name == "cheap"


def test_choosing_a_model_takes_one_query(stored, django_assert_num_queries):
    stored.chat_models.create(name="a", input_price=2, cached_price=1, output_price=10)
    with django_assert_num_queries(1):
        assert catalog.chat_model().cost(1_000_000, 100_000, 500_000) == 2.5


def test_a_stored_key_is_encrypted_and_works_for_its_own_address_alone(remote, stored):
    stored.chat_models.create(name="fake-model")
    chat.complete(catalog.chat_model(), HI)
    assert "very-secret" not in str(Provider.objects.values().get())
    Provider.objects.update(base_url=f"{remote.url}/other")
    with pytest.raises(ProviderError, match="enter it again"):
        chat.complete(catalog.chat_model(), HI)
    assert remote.authorizations == ["Bearer sk-very-secret"]


@pytest.mark.once
def test_the_context_size_is_the_setting_or_else_what_the_provider_reports(remote, settings):
    settings.OPENAI_BASE_URL, settings.LONGTHREAD_MODEL = remote.url, "fake-model"
    remote.models = [{"id": "fake-model", "max_model_len": 32768}]
    assert catalog.chat_model().context_tokens == 8192
    startup.discover_models()
    assert catalog.chat_model().context_tokens == 32768
    settings.LONGTHREAD_CONTEXT_TOKENS = 4096
    assert (catalog.chat_model().context_tokens, catalog.chat_model().max_output_tokens) == (4096, 1024)


@pytest.mark.once
@pytest.mark.parametrize(
    ("given", "problems"),
    [
        ({}, []),
        ({"OPENAI_API_KEY": "sk-1", "LONGTHREAD_MODEL": "m"}, []),
        ({"OPENAI_BASE_URL": "localhost:11434", "LONGTHREAD_MODEL": "m"}, ["E001"]),
        ({"LONGTHREAD_MODEL": "m"}, ["E002"]),
        ({"OPENAI_BASE_URL": "http://localhost:11434/v1"}, ["E003"]),
        ({"OPENAI_BASE_URL": "https://api.deepseek.com", "LONGTHREAD_MODEL": "m"}, ["E004"]),
        ({"LONGTHREAD_CONTEXT_TOKENS": 128}, ["E005"]),
        ({"OPENAI_API_KEY": "sk-1"}, ["W001"]),
    ],
)
def test_half_a_configuration_is_reported_with_the_fix(remote, settings, given, problems):
    for name, value in {"LONGTHREAD_EMBEDDING_MODEL": "off", **given}.items():
        setattr(settings, name, value)
    assert [problem.id.removeprefix("providers.") for problem in check_environment() if problem.hint] == problems


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "registry.ollama.ai/library/smol:latest does not support tools"),
        (404, "No endpoints found that support tool use"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
    ],
)
@pytest.mark.parametrize("is_stored", [True, False])
def test_a_model_that_refuses_tools_is_found_out_once(remote, stored, settings, status, words, is_stored):
    if is_stored:
        stored.chat_models.create(name="fake-model")
    else:
        settings.OPENAI_BASE_URL, settings.LONGTHREAD_MODEL = remote.url, "fake-model"
    remote.respond = lambda body: Reply(status=status, error=words)
    # A client can have its own words quoted back.
    for name, takes_tools in ((words, True), ("now", False)):
        with pytest.raises(ProviderError, match="cannot use tools"):
            chat.complete(catalog.chat_model(), HI, {"tools": [{"type": "function", "function": {"name": name}}]})
        assert catalog.chat_model().takes_tools is takes_tools
