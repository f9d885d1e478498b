"""Conversations, messages and turns over REST."""

import io
import uuid

from PIL import Image

from benchmarks.routes.visitor import Visitor

CONVERSATION = "/api/conversations/{id}/"
MESSAGE = CONVERSATION + "messages/{seq_id}/"


def lists(visitor: Visitor) -> None:
    visitor.call("GET /api/conversations/")
    visitor.call("GET /api/conversations/", note="by title", params={"q": visitor.word()})
    visitor.call("GET /api/conversations/", note="by tag", params={"tag": visitor.word()})
    visitor.call("GET /api/conversations/", note="pinned", params={"pinned": True})
    visitor.call("GET /api/tags/")
    visitor.call("GET /api/models/")


def short_conversation(visitor: Visitor) -> None:
    chat = visitor.call("POST /api/conversations/", json={}).json()["id"]
    visitor.call(f"POST {CONVERSATION}turns/", chat, note="first", json={"content": visitor.question()})
    visitor.call(f"POST {CONVERSATION}messages/", chat, note="100", json=visitor.writer.conversation(100))
    visitor.call(f"PATCH {CONVERSATION}", chat, json={"title": visitor.name(), "tags": [visitor.word()]})
    visitor.call(f"DELETE {CONVERSATION}", chat, note="100 messages")


def longest_conversation(visitor: Visitor) -> None:
    chat = visitor.conversation
    visitor.call(f"GET {CONVERSATION}", chat)
    visitor.call(f"GET {CONVERSATION}messages/", chat)
    visitor.call(f"GET {CONVERSATION}messages/", chat, note="oldest", params={"after": 0})
    visitor.call(f"GET {CONVERSATION}context/", chat, params={"q": visitor.question()})
    visitor.call(
        f"POST {CONVERSATION}turns/", chat, note="events", json={"content": visitor.question(), "stream": True}
    )
    reply = visitor.call(f"POST {CONVERSATION}turns/", chat, json={"content": visitor.question()}).json()["reply"]
    for route in (f"GET {MESSAGE}", f"GET {MESSAGE}sources/", f"GET {MESSAGE}prompt/", f"POST {MESSAGE}continue/"):
        visitor.call(route, chat, reply["seq_id"])
    visitor.call(f"POST {MESSAGE}regenerate/", chat, reply["seq_id"])
    visitor.call(f"POST {MESSAGE}select/", chat, reply["seq_id"])
    visitor.call(f"POST {CONVERSATION}stop/", chat)
    visitor.call(f"PATCH {MESSAGE}", chat, reply["seq_id"], note="rating", json={"rating": 1})
    said = visitor.call(f"POST {CONVERSATION}messages/", chat, json={"role": "user", "content": visitor.question()})
    visitor.call(f"PATCH {MESSAGE}", chat, said.json()["seq_id"], json={"content": visitor.question()})
    visitor.call(f"DELETE {MESSAGE}", chat, said.json()["seq_id"])


def images(visitor: Visitor) -> None:
    Image.effect_noise((1600, 1200), 20).convert("RGB").save(photograph := io.BytesIO(), "JPEG")
    made = visitor.call("POST /api/attachments/", files={"file": ("photograph.jpg", photograph.getvalue())})
    visitor.call("GET /api/attachments/{id}/", made.json()["id"])


def end_users(visitor: Visitor) -> None:
    customer = uuid.uuid4().hex
    question = {"content": visitor.question(), "end_user": customer}
    visitor.call(f"POST {CONVERSATION}turns/", customer, note="new end user", json=question, by=visitor.api)
    visitor.call("GET /api/end-users/", by=visitor.api)
    visitor.call("DELETE /api/end-users/{end_user}/", customer, by=visitor.api)
