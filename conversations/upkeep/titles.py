"""A conversation's title, written once by the utility model from its first exchange."""

import re
from contextlib import suppress

from conversations.actions import invalidation, summaries
from conversations.context import window
from conversations.context.text import json_objects
from conversations.models import STORED, Conversation, Role, Status
from conversations.upkeep import utility_model
from providers.types import ProviderError
from runtime.errors import Refusal

TRANSCRIPT_TOKENS = 500
DECORATION = " \t#*_`\"'“”‘’《》「」.。"
_FENCE = re.compile(r"```(?:\w*\n)?")
_LABELLED = re.compile(
    r"(?:\btitle\b|标题)(?:[^:：\"“]{0,40}[:：]|(?: is| could be| would be|是|为) ?[\"“「《])(.+)", re.IGNORECASE
)
_PREAMBLE = re.compile(r"(?:sure|certainly|of course|ok|okay|here(?:'s|’s| is))\b|好的|当然|以下是", re.IGNORECASE)


def make(conversation: Conversation) -> None:
    """If the model fails, the excerpt stays for good."""
    said = conversation.messages.filter(
        STORED, on_branch=True, seq_id__gte=conversation.title_seq, status=Status.COMPLETE
    )
    opening = window.entries_of(said.filter(role__in=[Role.USER, Role.ASSISTANT]).order_by("seq_id")[:2])
    if len(opening) < 2:
        return
    model, answer = utility_model.utility_model(conversation), ""
    if not (model.is_starter or conversation.temporary or opening[0].backlog):
        with suppress(ProviderError, Refusal):
            answer = utility_model.ask(
                conversation, model, "title", utility_model.transcript(opening, TRANSCRIPT_TOKENS)
            )
    summaries.store_title(
        conversation, invalidation.excerpt(title_in(answer)) or conversation.title, opening[-1].seq_id
    )


def title_in(answer: str) -> str:
    """Where a provider has no structured output, a model may add a fence, a preamble or a label."""
    for found in json_objects(answer):
        return next((value for value in found.values() if isinstance(value, str)), "").strip(DECORATION)
    lines = [line.strip(DECORATION) for line in _FENCE.sub("", answer[:2000]).splitlines()]
    lines = [line for line in lines if line and not line.endswith((":", "："))]
    if labelled := next(filter(None, map(_LABELLED.search, lines)), None):
        return labelled[1].strip(DECORATION)
    said = [line for line in lines[:-1] if not _PREAMBLE.match(line)] + lines[-1:]
    return said[0] if said and not said[0].startswith("{") else ""
