"""The OpenAPI description of the /v1 routes: their main fields, since OpenAI's reference has the rest."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema

from conversations.models.conversation import ID_PATTERN
from gateway.fields import CONVERSATION_HEADER
from providers.types import Json

OPENAI, ANTHROPIC = "OpenAI-compatible", "Anthropic-compatible"
TEXT, FLAG, OBJECT = {"type": "string"}, {"type": "boolean"}, {"type": "object"}
CONVERSATION = {"type": "string", "pattern": f"^{ID_PATTERN}$", "description": "Stores the exchange, with memory."}
END_USER = {"type": "string", "maxLength": 128, "description": "The end user, whose memory it is."}
MESSAGES = {
    "type": "array",
    "minItems": 1,
    "items": {
        "type": "object",
        "required": ["role", "content"],
        "properties": {
            "role": {"type": "string", "enum": ["user", "assistant", "system", "developer"]},
            "content": TEXT,
        },
    },
}
ASKING = {"model": TEXT, "stream": FLAG, "store": FLAG, "user": END_USER, "conversation": CONVERSATION}
IN_HEADER = OpenApiParameter(CONVERSATION_HEADER, str, "header", description="In place of the `conversation` field.")


def route(
    name: str, body: Json | None = None, required: str = "", streams: bool = False, query: Any = (), tag: str = OPENAI
) -> Any:
    fields = {"type": "object", "properties": body} | ({"required": [required]} if required else {})
    responses: Any = {(200, "application/json"): OpenApiTypes.OBJECT}
    if streams:
        responses[200, "text/event-stream"] = OpenApiTypes.OBJECT
    return extend_schema(
        operation_id=f"v1_{name}",
        tags=[tag],
        parameters=[*query, IN_HEADER] if streams else list(query),
        request={"application/json": fields} if body else None,
        responses=responses,
    )
