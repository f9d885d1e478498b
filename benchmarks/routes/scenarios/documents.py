"""Collections and their documents."""

import time

from benchmarks.routes.scenarios.integrations import use_tool
from benchmarks.routes.visitor import Visitor


def collection(visitor: Visitor) -> None:
    made = visitor.call("POST /api/collections/", json={"name": visitor.name()}).json()["id"]
    visitor.call("GET /api/collections/groups/")
    documents = "/api/collections/{collection}/documents/"
    document = add_document(visitor, documents, made)
    visitor.call("GET /api/collections/{id}/search/", made, params={"q": visitor.question()})
    use_tool(visitor, "search_documents", query=visitor.question())
    use_tool(visitor, "read_document", id=str(document))
    visitor.call(f"DELETE {documents}{{id}}/", made, document)
    visitor.browser.delete(f"/api/collections/{made}/")


def attached(visitor: Visitor) -> None:
    chat = visitor.browser.post("/api/conversations/", json={}).json()["id"]
    documents = "/api/conversations/{conversation}/documents/"
    document = add_document(visitor, documents, chat)
    question = {"content": visitor.question()}
    visitor.call("POST /api/conversations/{id}/turns/", chat, note="with a document", json=question)
    visitor.call(f"DELETE {documents}{{id}}/", chat, document)
    visitor.browser.delete(f"/api/conversations/{chat}/")


def add_document(visitor: Visitor, documents: str, owner: object) -> int:
    def upload() -> dict[str, tuple[str, bytes]]:
        return {"file": ("notes.md", "\n\n".join(visitor.writer.reply(visitor.chinese) for _ in range(5)).encode())}

    def wait_for(document: int) -> None:
        while visitor.call(f"GET {documents}{{id}}/", owner, document).json()["status"] not in ("ready", "failed"):
            time.sleep(0.1)

    damaged = {"file": ("damaged.pdf", b"%PDF-1.7 " + visitor.question().encode())}
    wait_for(made := visitor.call(f"POST {documents}", owner, files=damaged).json()["id"])
    visitor.call(f"POST {documents}{{id}}/retry/", owner, made)
    wait_for(made)
    visitor.call(f"PUT {documents}{{id}}/", owner, made, files=upload())
    wait_for(made)
    visitor.call(f"PATCH {documents}{{id}}/", owner, made, json={"encoding": "utf-8"})
    wait_for(made)
    visitor.call(f"GET {documents}", owner)
    visitor.call(f"GET {documents}{{id}}/text/", owner, made)
    visitor.call(f"GET {documents}{{id}}/file/", owner, made)
    return made
