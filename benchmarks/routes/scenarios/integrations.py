"""OpenAI's and Anthropic's routes and MCP, with an API key."""

from functools import partial
from typing import Any

from benchmarks.harness.provider import MODEL
from benchmarks.routes.visitor import Visitor


def completions(visitor: Visitor) -> None:
    call = partial(visitor.call, by=visitor.api)
    call("GET /v1/models")
    call("GET /v1/models/{name}", MODEL)
    for note, fields in (("memory off", {}), ("memory on", {"conversation": visitor.conversation})):
        body = {"model": MODEL, "messages": [{"role": "user", "content": visitor.question()}]}
        call("POST /v1/chat/completions", note=note, json=body | fields)
        headers = {"X-Conversation-Id": visitor.conversation} if fields else {}
        body["messages"] = [{"role": "user", "content": visitor.question()}]
        call("POST /v1/messages", note=note, json=body | {"max_tokens": 1024}, headers=headers)
    call("POST /v1/messages/count_tokens", json=body)
    call("POST /v1/embeddings", json={"model": "default", "input": visitor.question()})


def responses(visitor: Visitor) -> None:
    call = partial(visitor.call, by=visitor.api)
    first = call("POST /v1/responses", json={"model": MODEL, "input": visitor.question()}).json()["id"]
    body = {"model": MODEL, "input": visitor.question(), "previous_response_id": first}
    second = call("POST /v1/responses", note="chained", json=body).json()["id"]
    call("GET /v1/responses/{id}", second)
    call("GET /v1/responses/{id}/input_items", second)
    unhurried: dict[str, Any] = {"model": MODEL, "input": visitor.question(), "background": True}
    visitor.server.provider.pace(unhurried["input"], 2, 1)  # It waits for a second stream, which never comes.
    third = call("POST /v1/responses", note="background", json=unhurried).json()["id"]
    call("POST /v1/responses/{id}/cancel", third)
    for response in (third, second, first):
        call("DELETE /v1/responses/{id}", response)


def conversations(visitor: Visitor) -> None:
    call = partial(visitor.call, by=visitor.api)
    chat = call("POST /v1/conversations", json={}).json()["id"]
    call("POST /v1/conversations/{id}", chat, json={"metadata": {"topic": visitor.word()}})
    items = {"items": visitor.writer.conversation(10)}
    item = call("POST /v1/conversations/{id}/items", chat, json=items).json()["data"][0]["id"]
    call("GET /v1/conversations/{id}", visitor.conversation)
    call("GET /v1/conversations/{id}/items", visitor.conversation)
    call("GET /v1/conversations/{id}/items/{item_id}", chat, item)
    call("DELETE /v1/conversations/{id}/items/{item_id}", chat, item)
    call("DELETE /v1/conversations/{id}", chat)


def mcp(visitor: Visitor) -> None:
    use = partial(use_tool, visitor)
    _rpc(visitor, "tools/list", "tools/list")
    use("recall", query=visitor.question())
    use("search", query=visitor.word())
    use("search_memory", query=visitor.question())
    use("read_chat", id=visitor.conversation)
    use("forget", fact_id=use("remember", text=f"I like {visitor.name()}.")["fact_id"])
    use("forget_items", items=use("preview_forgetting", topic=visitor.confide())["items"][:1])


def use_tool(visitor: Visitor, tool: str, **arguments: object) -> dict[str, Any]:
    return _rpc(visitor, tool, "tools/call", name=tool, arguments=arguments).get("structuredContent") or {}


def _rpc(visitor: Visitor, note: str, method: str, **parameters: object) -> dict[str, Any]:
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
    headers = {"Accept": "application/json, text/event-stream"}
    result = visitor.call("POST /mcp", note=note, by=visitor.api, json=body, headers=headers).json()["result"]
    if result.get("isError"):
        raise RuntimeError(result)
    return result
