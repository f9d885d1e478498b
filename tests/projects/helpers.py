import json
import uuid

from tests.support.fake_provider import Reply


def project(caller, name, **fields):
    return caller.post("/api/projects/", {"name": name, **fields}, 201)["id"]


def move(caller, to, *chats):
    caller.post("/api/projects/move/", {"conversations": chats, "project": to})


def say(caller, provider, chat, words, where=None, reply="Noted."):
    provider.queue(Reply([reply]))
    return caller.ask(chat, words, settings={"project": where})


def prompt_in(caller, provider, where, question):
    """What a new chat there is given. Its memory is then switched off, to leave nothing for the next to recall."""
    say(caller, provider, chat := uuid.uuid4().hex, question, where)
    prompt = json.dumps(provider.requests[-1]["messages"], ensure_ascii=False)
    caller.patch(f"/api/conversations/{chat}/", {"remember": False})
    return prompt


def mcp(key, tool, **arguments):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    return key.post("/mcp", call, headers={"Accept": "application/json, text/event-stream"})["result"]


def all_that_a_key_learns(key, provider, question, *words):
    """Through the doors that a model or an agent uses."""
    learned = [key.get("/api/memory/recall/", q=question), mcp(key, "recall", query=question)]
    learned += [mcp(key, "search", query=word) for word in words]
    learned.append(mcp(key, "search_memory", query=question))
    key.post("/v1/chat/completions", {"model": "fake-model", "messages": [{"role": "user", "content": question}]})
    return json.dumps([*learned, provider.requests[-1]["messages"]], ensure_ascii=False)
