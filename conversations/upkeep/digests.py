"""Short stand-ins for long messages, made together in one call. Code is carried over as it is."""

import re

from conversations.actions import summaries
from conversations.context.selection import DIGEST_FROM_CHARACTERS, NEWEST_TURNS, Turn
from conversations.context.window import Entry
from conversations.models import Conversation, ConversationContext, Role
from conversations.upkeep import utility_model
from providers.types import ProviderError
from runtime.errors import Refusal

TOKENS_PER_MESSAGE = 200

_FENCED = re.compile(r"(`{3,12}|~{3,12}).*?(?:\1|\Z)", re.DOTALL)
_INLINE = re.compile(r"`[^`\n]+`")
_CODE_LINE = re.compile(
    r"(?m)^(?:(?: {4}|\t)(?![-*+]|\d+\.)[ \t]*+\S|[ \t]*+(?:def|class|import|function|const|SELECT|#include) )"
    r"|[;{}][ \t\r]*+$"
)
_NUMBERED = re.compile(r"(?m)^\W{0,3}\[(\d+)\]\s*+(?:(?:user|assistant)[:：])?\s*+(.+)$")


def make(conversation: Conversation, context: ConversationContext, turns: list[Turn]) -> bool:
    """Returns whether it stored any."""
    model = utility_model.utility_model(conversation)
    room = utility_model.room_for(model)
    wanted = [entry for turn in turns[:-NEWEST_TURNS] for entry in turn if _is_wanted(entry)]
    wanted = wanted[: max(1, room // TOKENS_PER_MESSAGE)]
    if model.is_starter or not wanted:
        return False
    context.model_calls += 1
    summaries.note_progress(conversation, model_calls=context.model_calls)
    material = utility_model.transcript([entry._replace(content=_prose(entry)) for entry in wanted], room)
    try:
        answers = dict(_NUMBERED.findall(utility_model.ask(conversation, model, "digest", material)))
    except (ProviderError, Refusal):
        return False
    made = {entry.seq_id: digest for entry in wanted if (digest := _digest(entry, answers.get(str(entry.seq_id), "")))}
    if made:
        summaries.store_digests(conversation, made)
    return bool(made)


def _prose(entry: Entry) -> str:
    return _FENCED.sub(" ", entry.content)


def _is_wanted(entry: Entry) -> bool:
    if entry.digest or entry.backlog or entry.pinned or entry.role not in (Role.USER, Role.ASSISTANT):
        return False
    prose = _prose(entry)
    # Code outside a fence cannot be told from the words around it, so such a message stays whole.
    return len(prose) > DIGEST_FROM_CHARACTERS and len(_CODE_LINE.findall(prose)) < 2


def _digest(entry: Entry, answer: str) -> str:
    answer = answer.strip()
    if (
        not answer
        or len(answer) >= len(_prose(entry))
        or any(code not in entry.content for code in _INLINE.findall(answer))
    ):
        return ""
    return "\n\n".join([answer, *(block[0] for block in _FENCED.finditer(entry.content))])
