"""Projects, and moving chats across their boundaries."""

from benchmarks.routes.scenarios.documents import add_document
from benchmarks.routes.visitor import Visitor

PROJECT = "/api/projects/{id}/"


def project(visitor: Visitor) -> None:
    made = visitor.call("POST /api/projects/", json={"name": visitor.name()}).json()["id"]
    visitor.call("GET /api/projects/")
    visitor.call(f"GET {PROJECT}", made)
    visitor.call("GET /p/{id}", made)
    visitor.call(f"PATCH {PROJECT}", made, json={"instructions": visitor.question()})
    documents = "/api/projects/{project}/documents/"
    document = add_document(visitor, documents, made)
    for note, chat in (("a short chat", visitor.other_conversation), ("the longest chat", visitor.conversation)):
        visitor.call("POST /api/projects/move/", note=note, json={"conversations": [chat], "project": made})
    question = {"content": visitor.question()}
    visitor.call("POST /api/conversations/{id}/turns/", visitor.other_conversation, note="in a project", json=question)
    for route in ("/api/conversations/", "/api/search/", "/api/memory/recall/", "/api/memory/facts/"):
        visitor.call(f"GET {route}", note="in a project", params={"project": made, "q": visitor.word()})
    visitor.call(f"DELETE {documents}{{id}}/", made, document)
    visitor.call(f"PATCH {PROJECT}", made, note="no longer isolated", json={"isolated": False})
    visitor.call(f"DELETE {PROJECT}", made)
