"""Facts' part in a turn: those that stand in every prompt, and those that bear on the question."""

from collections.abc import Iterable
from datetime import tzinfo

from django.db.models.functions import Length, Sign

from accounts.models import User
from conversations.context.sources import Found, Question, Reference, Section
from conversations.context.text import shorten
from conversations.models import Conversation
from memory.facts import matching
from memory.facts.actions.forgetting import FACT
from memory.facts.index import FactIndex, Known, open_facts
from memory.facts.models import Fact
from memory.ranking.relevance import is_pleasantry
from providers.tokens import estimate_tokens
from providers.types import ModelSpec
from retrieval.followups import clip
from retrieval.tokens import fold

STANDING_TOKENS = 1000
RELEVANT_TOKENS = 400
LINE_TOKENS = 300
MOST_RELEVANT = 12
DEADLINE_SECONDS = 2.0


class FactSource:
    name = "facts"
    kinds = (FACT,)

    def deadline(self, question: Question) -> float | None:
        scope = question.conversation.scope
        return DEADLINE_SECONDS if question.uses_memory and scope.shares_memory and scope.facts_version else None

    def gather(self, question: Question) -> list[Found]:
        with open_facts(question.conversation.scope_id, DEADLINE_SECONDS) as index:
            standing = _standing(index, question)
            relevant = _relevant(index, question, standing)
        # The order of the system message must not depend on the question, and the later of two holds.
        return [standing[fact] for fact in sorted(standing)] + list(relevant.values())

    def resolve(self, user: User, conversation: Conversation, references: list[Reference]) -> list[Reference]:
        facts = Fact.objects.filter(scope_id=conversation.scope_id, pk__in=[each["id"] for each in references])
        chat = "sources__message__conversation"
        columns = ("text", "valid_from", f"{chat}__public_id", f"{chat}__title", "sources__message__seq_id")
        # The last row of a fact wins: its first source, and never one that only gave a name.
        ordered = facts.order_by(Sign(Length("sources__statement")), "-sources__pk")
        shown = {
            (pk, revision): dict(zip(("text", "created_at", "conversation", "title", "seq_id"), row, strict=True))
            for pk, revision, *row in ordered.values_list("pk", "revision", *columns)
        }
        # A reply that was given an earlier wording has lost its source, as if that had been deleted.
        return [each | found for each in references if (found := shown.get((each["id"], each.get("revision", 0))))]


def _standing(index: FactIndex, question: Question) -> dict[int, Found]:
    here = [each for each in index.standing if each.conversation_id in (None, question.conversation.pk)]
    return _fitting(index, here, "known_facts", _room(question.model, STANDING_TOKENS), question.user.zone)


def _relevant(index: FactIndex, question: Question, standing: Iterable[int]) -> dict[int, Found]:
    items = index.items
    allowed = items["alive"] & items["current"]
    allowed &= (items["conversation"] == 0) | (items["conversation"] == question.conversation.pk)
    allowed[[index.slots[fact] for fact in standing]] = False
    if not allowed.any() or is_pleasantry(fold(clip(question.text))):
        return {}
    found = matching.relevant(index, question.text, allowed, MOST_RELEVANT, question.context)
    unseen = (each for each in found if not any(pk in question.shown for pk in index.links.messages.get(each.id, ())))
    return _fitting(index, unseen, "recalled_memory", _room(question.model, RELEVANT_TOKENS), question.user.zone)


def _room(model: ModelSpec, most: int) -> int:
    """The starter model reads slowly, and is easily led astray."""
    return min(most // 3 if model.is_starter else most, (model.context_tokens - model.max_output_tokens) // 6)


def _fitting(index: FactIndex, facts: Iterable[Known], section: Section, room: int, zone: tzinfo) -> dict[int, Found]:
    taken, longest = {}, min(LINE_TOKENS, room * 2 // 3)
    for fact in facts:
        if (key := (fact.id, longest, zone)) not in index.lines:
            index.lines[key] = _line(fact, longest, zone)
        line, cost = index.lines[key]
        if cost <= room:
            taken[fact.id] = Found(section, line, {"kind": FACT, "id": fact.id, "revision": fact.revision})
            room -= cost
        if room < 20:
            break
    return taken


def _line(fact: Known, tokens: int, zone: tzinfo) -> tuple[str, int]:
    reach = ", for this chat" if fact.conversation_id else ""
    line = f"- {fact.valid_from.astimezone(zone).date()} from the user{reach}: {shorten(fact.text, tokens)}"
    return line, estimate_tokens(line) + 1
