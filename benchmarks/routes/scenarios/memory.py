"""Recall, search, facts and forgetting."""

from benchmarks.routes.scenarios.chats import MESSAGE
from benchmarks.routes.visitor import Visitor

FACT = "/api/memory/facts/{id}/"


def recall(visitor: Visitor) -> None:
    visitor.call("GET /api/memory/recall/", params={"q": visitor.question()})
    visitor.call("GET /api/memory/status/")
    visitor.call("GET /api/search/", params={"q": visitor.word()})
    visitor.call("GET /api/search/", note="a sentence", params={"q": visitor.question()})


def facts(visitor: Visitor) -> None:
    fact = visitor.call("POST /api/memory/facts/", json={"text": f"I like {visitor.name()}."}).json()["id"]
    visitor.call("GET /api/memory/facts/")
    visitor.call("GET /api/memory/facts/", note="search", params={"q": visitor.word()})
    visitor.call(f"GET {FACT}", fact)
    fact = visitor.call(f"PATCH {FACT}", fact, json={"text": f"I like {visitor.name()}."}).json()["id"]
    visitor.call(f"GET {FACT}history/", fact)
    visitor.call("GET /api/memory/graph/")
    visitor.call(f"DELETE {FACT}", fact)
    for method in ("GET", "POST", "DELETE"):
        visitor.call(f"{method} /api/memory/distil/")


def graph(visitor: Visitor) -> None:
    ann, bob = ("".join(visitor.writer.random.choices("aeiklmnorst", k=8)).title() for _ in range(2))
    texts = [f"{ann} lives in Porto.", f"{ann} works at Acme.", f"{bob} lives in Ghent."]
    made = [visitor.browser.post("/api/memory/facts/", json={"text": text}).json()["id"] for text in texts]
    visitor.call("POST /api/memory/graph/merge/", json={"entity": bob, "into": ann})
    visitor.call("POST /api/memory/graph/split/", json={"entity": ann, "facts": made[:1], "which": "from the choir"})
    items = [{"kind": "fact", "id": each} for each in made]
    visitor.call("POST /api/memory/forget/", note="three facts", json={"items": items})


def forgetting(visitor: Visitor) -> None:
    visitor.call("POST /api/memory/forget/preview/", note="a common word", json={"q": visitor.word()})
    for ending in ("release", "erase"):
        topic = visitor.confide()
        visitor.browser.post(f"/api/conversations/{visitor.conversation}/turns/", json={"content": visitor.question()})
        items = visitor.call("POST /api/memory/forget/preview/", json={"q": topic}).json()["items"]
        item = next(each for each in items if each["kind"] == "message")
        visitor.call("POST /api/memory/forget/", json={"items": [item]})
        visitor.call(f"POST {MESSAGE}{ending}/", item["conversation"], item["seq_id"])
    request = {"content": f"Forget my {visitor.confide()}"}
    visitor.call("POST /api/conversations/{id}/turns/", visitor.conversation, note="asks to forget", json=request)
