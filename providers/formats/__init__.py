"""The wire formats. Each module translates one of them, from and to chat completions and our own events."""

from collections.abc import Callable
from typing import NamedTuple

from providers.formats import anthropic, completions, responses
from providers.formats.reader import Reader
from providers.quirks import Quirks
from providers.types import Json, ModelSpec


class WireFormat(NamedTuple):
    path: str
    request: Callable[[ModelSpec, Json, Quirks], Json]
    reader: Callable[[Json], Reader]


COMPLETIONS = WireFormat("/chat/completions", completions.request, completions.ChunkReader)
RESPONSES = WireFormat("/responses", responses.request, responses.EventReader)
MESSAGES = WireFormat("/messages", anthropic.request, anthropic.EventReader)
FORMATS = {"completions": COMPLETIONS, "responses": RESPONSES, "messages": MESSAGES}


def chosen(model: ModelSpec, asked: Json) -> WireFormat:
    """Whoever speaks Responses also has chat completions, which get what only they can say, such as `stop`."""
    wire = FORMATS[model.wire_format]
    return COMPLETIONS if wire is RESPONSES and not responses.can_say(model, asked) else wire
