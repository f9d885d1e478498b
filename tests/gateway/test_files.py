"""PDFs inside a request, in each API's shape."""

import base64

import pytest

from gateway.history import client_files
from tests.gateway.talk import history
from tests.knowledge.samples import pdf
from tests.support.clients import eventually

pytestmark = pytest.mark.once
LEASE = base64.b64encode(pdf("The rent is due monthly.", "The deposit is 900 euros.")).decode()
FILE = {"filename": "lease.pdf", "file_data": f"data:application/pdf;base64,{LEASE}"}


def document(data):
    return {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": data}}


@pytest.mark.parametrize(
    ("path", "field", "part"),
    [
        ("messages", "messages", document(LEASE)),
        ("responses", "input", {"type": "input_file", **FILE}),
        ("chat/completions", "messages", {"type": "file", "file": FILE}),
    ],
)
def test_a_pdf_reaches_any_model_as_text_and_is_read_once(alice, provider, monkeypatch, path, field, part):
    program = alice.with_key(personal=True, remember=True)
    program.post(f"/v1/{path}", {field: history([part])})
    monkeypatch.setattr(client_files.sandbox, "parse", None)
    program.post(f"/v1/{path}", {field: history([part], "Read.", "And the deposit?")})
    assert all("[Page 2]\\nThe deposit is 900 euros." in str(sent) for sent in provider.requests)


def test_a_damaged_pdf_is_refused_from_the_user_and_explained_from_a_tool(alice, provider):
    program, damaged = alice.with_key(), document(base64.b64encode(b"%PDF-1.4 cut short").decode())
    error = program.post("/v1/messages", {"messages": history([damaged])}, 400)["error"]
    assert error["message"].startswith("messages[0].content[0]: This file is damaged")
    call = {"type": "tool_use", "id": "a", "name": "read", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": [damaged, document(LEASE)]}
    program.post("/v1/messages", {"messages": history("Read both", [call], [result])})
    assert all(words in provider.requests[0]["messages"][-1]["content"] for words in ("damaged", "900 euros"))
    program.post("/v1/messages", {"messages": history([document(LEASE)] * 51)}, 413)


def test_a_files_text_leaves_the_servers_memory_when_its_chat_is_deleted(alice):
    file = {"type": "file", "file": {"filename": "pay.txt", "file_data": base64.b64encode(b"Paid in quokkas").decode()}}
    alice.post("/v1/chat/completions", {"conversation": "chat", "messages": [{"role": "user", "content": [file]}]})
    assert b"quokkas" in b"".join(client_files._texts._cache.values())
    alice.delete("/api/conversations/chat/")
    eventually(lambda: not client_files._texts._cache)
