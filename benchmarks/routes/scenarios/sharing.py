"""What members share with each other, and links to chats."""

from benchmarks.routes.scenarios.chats import CONVERSATION
from benchmarks.routes.visitor import Visitor

GRANTS = {"grants": [{"kind": "everyone", "can_edit": False}, {"kind": "user", "name": "member", "can_edit": True}]}


def links(visitor: Visitor) -> None:
    share = visitor.call(f"POST {CONVERSATION}shares/", visitor.conversation).json()
    visitor.call(f"GET {CONVERSATION}shares/", visitor.conversation)
    visitor.call("GET /s/{token}", token := share["url"].rpartition("/")[2])
    copy = visitor.call("POST /api/shares/{token}/continue/", token).json()["id"]
    visitor.call(f"DELETE {CONVERSATION}", copy, note="as long as the longest")
    visitor.call(f"DELETE {CONVERSATION}shares/{{share_id}}/", visitor.conversation, share["id"])


def grants(visitor: Visitor) -> None:
    collection = visitor.browser.post("/api/collections/", json={"name": visitor.name()}).json()["id"]
    fields = {"name": visitor.name(), "instructions": visitor.question(), "collections": [collection]}
    assistant = visitor.call("POST /api/assistants/", json=fields).json()["id"]
    prompt = visitor.call("POST /api/prompts/", json={"name": visitor.name(), "text": visitor.question()}).json()["id"]
    visitor.browser.put(f"/api/assistants/{assistant}/grants/", json=GRANTS)
    visitor.call("GET /api/assistants/{id}/collections/", assistant)
    visitor.call("POST /api/assistants/{id}/collections/", assistant, json={"collection": collection})
    for kind, made in (("assistants", assistant), ("prompts", prompt), ("collections", collection)):
        visitor.call(f"PUT /api/{kind}/{{id}}/grants/", made, json=GRANTS)
        visitor.call(f"GET /api/{kind}/{{id}}/grants/", made)
        visitor.call(f"GET /api/{kind}/")
        visitor.call(f"GET /api/{kind}/{{id}}/", made)
        visitor.call(f"PATCH /api/{kind}/{{id}}/", made, json={"name": visitor.name()})
        visitor.call(f"DELETE /api/{kind}/{{id}}/", made)
