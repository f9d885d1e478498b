"""The site against a real llama.cpp. Its name keeps it out of the default run:

    micromamba create -y -p ~/llama -c conda-forge 'llama.cpp=*=cpu*'
    LLAMA_SERVER=~/llama/bin/llama-server bin/test tests/llama/llama_server_trial.py

LLAMA_MODEL names a GGUF file of SmolLM2-360M-Instruct. Without it, the model is downloaded and converted.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from accounts.metering import ask_model
from accounts.models import UsageRecord
from providers import catalog
from providers.models import ChatModel, Provider
from tests.gateway.talk import image_url
from tests.llama.servers import QUIET, free_port, reply_to, serving
from tests.support.clients import eventually

pytestmark = pytest.mark.timeout(900)
CONTEXT = 2048
FILLER = "The harbour was quiet that morning, and the boats lay still on the grey water. "


@pytest.fixture(scope="module")
def llama(weights):
    port = free_port()
    options = ["-m", weights, "--host", "127.0.0.1", "--port", port, "-c", CONTEXT, "--alias", "smol", "--temp", 0]
    with serving([os.environ.get("LLAMA_SERVER", "llama-server"), *map(str, options)], port, "/health") as url:
        yield url


@pytest.fixture
def connected(llama, connect):
    return connect(llama)


def test_connecting_finds_the_size_and_abilities_and_refuses_another_name(llama, admin, connected):
    found = {"context_tokens": CONTEXT, "accepts_images": False, "takes_tools": False, "can_reason": False}
    assert connected.items() >= found.items() and Provider.objects.get().server == "llamacpp"
    refused = admin.post("/api/providers/", {"base_url": f"{llama}/v1", "model": "large"}, 400)
    assert refused["error"]["code"] == "not_found"


@pytest.mark.parametrize("wire_format", ["completions", "responses", "messages"])
def test_it_replies_in_each_format_and_the_next_turn_reuses_the_prompt(alice, connected, wire_format):
    ChatModel.objects.update(wire_format=wire_format, max_output_tokens=30)
    first = reply_to(alice, "chat", "What is the capital of France?", settings=QUIET)
    second = reply_to(alice, "chat", "And what is the capital of Italy?")
    assert ("Paris" in first["content"], "Rome" in second["content"], second["status"]) == (True, True, "complete")
    assert second["usage"]["prompt_tokens"] > second["usage"]["cached_tokens"] > first["usage"]["prompt_tokens"] / 2


def test_a_prompt_that_overflows_is_cut_down_and_answered(alice, connected, caplog):
    ChatModel.objects.update(context_tokens=32_000, max_output_tokens=30)
    turns = [{"role": role, "content": FILLER * 6} for _ in range(12) for role in ("user", "assistant")]
    alice.post("/api/conversations/", {"id": "chat", **QUIET})
    alice.post("/api/conversations/chat/messages/", turns)
    reply = reply_to(alice, "chat", "What is the capital of France?")
    assert "smol failed: context_length" in caplog.text
    assert reply["status"] == "complete" and reply["usage"]["prompt_tokens"] < CONTEXT


def test_an_image_that_it_refuses_does_not_end_the_chat(alice, connected, caplog):
    ChatModel.objects.update(accepts_images=True, max_output_tokens=30)
    parts = [{"type": "text", "text": "What is this?"}, {"type": "image_url", "image_url": {"url": image_url("red")}}]
    body = {"conversation": "chat", "messages": [{"role": "user", "content": parts}]}
    assert alice.request("POST", "/v1/chat/completions", body=body, timeout=600).json()["choices"]
    assert "smol failed: bad_request" in caplog.text
    assert reply_to(alice, "chat", "What is the capital of France?")["status"] == "complete"


def test_a_background_call_gives_way_to_a_reply_and_keeps_to_its_schema(llama, alice, connected, caplog):
    """Each prompt takes well over half of the context."""
    ChatModel.objects.update(max_output_tokens=60)
    schema = {"type": "object", "properties": {"place": {"enum": ["harbour", "desert"]}}, "required": ["place"]}
    messages = [{"role": "user", "content": f"Where is this set? Answer in JSON.\n{FILLER * 75}"}]
    with ThreadPoolExecutor() as threads:
        job = threads.submit(ask_model, alice.user, "summary", catalog.chat_model(), messages, schema=schema)
        eventually(lambda: any(slot["is_processing"] for slot in requests.get(f"{llama}/slots").json()))
        reply = reply_to(alice, "chat", f"{FILLER * 60}\nWhat is the capital of France?", settings=QUIET)
        assert reply["status"] == "complete" and "context_length" not in caplog.text
        assert json.loads(job.result())["place"] in ("harbour", "desert")
    purposes = (
        UsageRecord.objects.filter(purpose__in=("chat", "summary")).order_by("pk").values_list("purpose", "error")
    )
    assert list(purposes) == [("chat", ""), ("summary", "")]
