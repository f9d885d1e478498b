"""Testing and adding providers. Everything here waits on the network, so call it outside any transaction."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from django.dispatch import Signal

from providers import catalog, chat, discovery
from providers.errors import failure
from providers.models import SMALLEST_CONTEXT, ChatModel, Provider
from providers.presets import preset_for
from providers.types import Endpoint, Json, Listing, ModelSpec, ProviderError
from runtime.database import writing

TEST_MESSAGES = [{"role": "user", "content": "Hi"}]
TEST_FIELDS = {"max_tokens": 16}
NO_SUCH_MODEL = "longthread-no-such-name"
NO_LIST = ("not_found", "bad_response", "bad_request", "no_access")

model_tested = Signal()  # With `user`, `model` and `finished`, so that the call's usage can be recorded.


def check_provider(endpoint: Endpoint) -> dict[str, Listing]:
    """Its models, which are none if it has no list. Raises ProviderError if it is away or refuses the key."""
    listings = _listings(endpoint)
    if endpoint.api_key and not (listings and _needs_key_to_list(endpoint)):
        # A provider looks at the key before the model's name, so this costs nothing.
        error = _refusal_of(catalog.stored_model(ChatModel(name=NO_SUCH_MODEL, provider=_unsaved(endpoint))))
        if error and error.code == "auth" and NO_SUCH_MODEL not in error.detail:
            raise error
    return listings


def check_model(model: ModelSpec, user: Any) -> None:
    """Ask for a few tokens: a list of models can be public, and can hold models that do not chat."""
    completion = chat.complete(model, TEST_MESSAGES, TEST_FIELDS)
    model_tested.send(ModelSpec, user=user, model=model, finished=completion.finished)


def find(row: ChatModel, user: Any, always_test: bool = False) -> Listing:
    """What is known of a model. Raises ProviderError, with "not_found" if the provider does not have it.

    A name that is not listed may be an alias or a deployment, so it is tried. But llama.cpp answers to any name.
    """
    model, name = catalog.stored_model(row), row.remote_name or row.name
    listings = _listings(model.endpoint)
    is_listed = discovery.listed(listings, name)
    if always_test or not is_listed:
        check_model(model, user)
    if listings and not is_listed and not _refusal_of(replace(model, remote_name=NO_SUCH_MODEL)):
        raise failure("not_found", ", ".join(listings))
    return discovery.describe(model.endpoint, name, listings)


def fill(row: ChatModel, listing: Listing, but: Collection[str] = ()) -> None:
    """Gives a new model what was found, in all fields `but` those that an admin has set."""
    guessed = Listing(accepts_images=row.provider.preset.sees(row.remote_name or row.name))
    found = {name: value for name, value in vars(listing.over(guessed)).items() if value is not None}
    for name in found.keys() - {"server", *but}:
        setattr(row, name, max(found[name], SMALLEST_CONTEXT) if name == "context_tokens" else found[name])
    row.provider.server = listing.server or row.provider.server


def note_what_is_missing(provider: Provider, listings: dict[str, Listing]) -> None:
    for row in provider.chat_models.filter(context_tokens=None):
        listing = discovery.describe(provider.endpoint, row.remote_name or row.name, listings)
        if listing.context_tokens:
            size = max(listing.context_tokens, SMALLEST_CONTEXT)
            ChatModel.objects.filter(pk=row.pk, context_tokens=None).update(context_tokens=size)
        if listing.server:
            Provider.objects.filter(pk=provider.pk).update(server=listing.server)


def with_other_keys(endpoint: Endpoint) -> list[Provider]:
    """The providers at this address, unless this key is one of theirs."""
    same_address = list(Provider.objects.filter(base_url=endpoint.base_url))
    return [] if any(each.endpoint == endpoint for each in same_address) else same_address


def drafted(endpoint: Endpoint, remote_name: str, server: str = "", replaces: int | None = None) -> ChatModel:
    """The model as it would be stored. Another key at a known address makes another provider, unless it `replaces`."""
    same_address = Provider.objects.filter(base_url=endpoint.base_url)
    provider = next((each for each in same_address if each.pk == replaces or each.endpoint == endpoint), None)
    if provider is None:
        provider = _unsaved(endpoint, server)
        provider.name = _free_name(provider.name, Provider.objects.values_list("name", flat=True), " ")
    provider.set_key(endpoint.api_key or "")
    rows = provider.chat_models.all() if provider.pk else []
    row = next((row for row in rows if (row.remote_name or row.name) == remote_name), None)
    taken = [*ChatModel.objects.values_list("name", flat=True), *(model.name for model in catalog.available_models())]
    row = row or ChatModel(name=_free_name(remote_name, taken, "-"), remote_name=remote_name)
    row.provider = provider
    return row


def try_out(row: ChatModel, user: Any) -> None:
    """Tests a drafted model, and gives a new one what is found. It stores nothing."""
    listing = find(row, user, always_test=True)
    if row.pk is None:
        fill(row, listing)


def store(row: ChatModel, fields: Json) -> None:
    for name, value in {"is_enabled": True, **fields}.items():
        setattr(row, name, value)
    with writing():
        row.provider.save()
        row.save()


def _listings(endpoint: Endpoint) -> dict[str, Listing]:
    try:
        return discovery.list_models(endpoint)
    except ProviderError as error:
        if error.code in NO_LIST:
            return {}
        raise


def _needs_key_to_list(endpoint: Endpoint) -> bool:
    with suppress(ProviderError):
        return not discovery.list_models(replace(endpoint, api_key=""))
    return True


def _refusal_of(model: ModelSpec) -> ProviderError | None:
    try:
        chat.complete(model, TEST_MESSAGES, TEST_FIELDS)
    except ProviderError as error:
        return error
    return None


def _unsaved(endpoint: Endpoint, server: str = "") -> Provider:
    name = str(preset_for(endpoint.base_url, server).label) or urlsplit(endpoint.base_url).netloc[:90]
    provider = Provider(base_url=endpoint.base_url, name=name, server=server)
    provider.set_key(endpoint.api_key or "")
    return provider


def _free_name(wanted: str, names: Collection[str], separator: str) -> str:
    taken = {name.lower() for name in names}
    name, number = wanted, 1
    while name.lower() in taken:
        number += 1
        name = f"{wanted}{separator}{number}"
    return name
