"""The site against a real Ollama, which is run as `llama_server_trial.py` describes. OLLAMA names the program."""

import json
import os
import subprocess

import pytest

from accounts.metering import ask_model
from providers import catalog, chat
from providers.models import ChatModel, Provider
from providers.types import ProviderError
from tests.llama.servers import QUIET, free_port, reply_to, serving

pytestmark = pytest.mark.timeout(900)
CONTEXT = 3072


@pytest.fixture(scope="module")
def ollama(weights, tmp_path_factory):
    program, home, port = os.environ.get("OLLAMA", "ollama"), tmp_path_factory.mktemp("ollama"), free_port()
    own = {"HOST": f"127.0.0.1:{port}", "MODELS": home / "models", "CONTEXT_LENGTH": CONTEXT, "NO_CLOUD": 1}
    env = os.environ | {"HOME": str(home)} | {f"OLLAMA_{name}": str(value) for name, value in own.items()}
    (home / "Modelfile").write_text(f"FROM {weights}\nPARAMETER temperature 0\nPARAMETER num_thread 1\n")
    with serving([program, "serve"], port, "/", env) as url:
        subprocess.run([program, "create", "smol"], cwd=home, env=env, check=True, capture_output=True)
        yield url


def test_it_is_recognised_on_any_port_and_a_reply_keeps_to_its_limit(ollama, connect, alice):
    found = {"context_tokens": CONTEXT, "accepts_images": False, "takes_tools": False, "can_reason": False}
    assert connect(ollama).items() >= found.items() and Provider.objects.get().server == "ollama"
    ChatModel.objects.update(max_output_tokens=8)
    reply = reply_to(alice, "chat", "Tell a long story about a harbour.", settings=QUIET)
    assert (reply["finish_reason"], reply["usage"]["completion_tokens"]) == ("length", 8)
    body = {"model": "smol", "messages": [{"role": "user", "content": "Tell a story."}], "max_completion_tokens": 4}
    assert alice.post("/v1/chat/completions", body, timeout=600)["usage"]["completion_tokens"] == 4


def test_a_job_keeps_to_its_schema_and_tools_are_found_to_be_refused(ollama, connect, alice):
    connect(ollama)
    ChatModel.objects.update(takes_tools=True, can_reason=True)
    schema = {"type": "object", "properties": {"place": {"enum": ["harbour", "desert"]}}, "required": ["place"]}
    messages = [{"role": "user", "content": "Where do boats lie? Answer in JSON."}]
    answer = ask_model(alice.user, "summary", catalog.chat_model(), messages, {"max_tokens": 40}, schema)
    assert json.loads(answer)["place"] in ("harbour", "desert")
    with pytest.raises(ProviderError, match="cannot use tools"):
        chat.complete(catalog.chat_model(), messages, {"tools": [{"type": "function", "function": {"name": "now"}}]})
    assert not catalog.chat_model().takes_tools
