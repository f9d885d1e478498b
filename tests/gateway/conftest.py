from contextlib import ExitStack

import anthropic
import openai
import pytest

from tests.support.clients import PATIENCE


@pytest.fixture
def sdk(site, alice):
    """`sdk(**options)` is the official client with a new key; `.caller` has the same key for the REST API."""
    clients = []

    def make(owner=alice, **options):
        caller = owner.with_key(**options)
        client = openai.OpenAI(base_url=f"{site.url}/v1", api_key=caller.key, max_retries=0, timeout=PATIENCE)
        client.caller = caller
        clients.append(client)
        return client

    yield make
    for client in clients:
        client.close()


@pytest.fixture
def claude(site, alice):
    """`claude(**options)` is Anthropic's client with a new key."""
    with ExitStack() as stack:

        def make(**options):
            key = alice.with_key(**options).key
            return stack.enter_context(
                anthropic.Anthropic(base_url=site.url, api_key=key, max_retries=0, timeout=PATIENCE)
            )

        yield make
