"""Facts' part in a turn: all of them while they fit, and past that the essential and the relevant ones."""

from collections.abc import Container, Iterable
from datetime import tzinfo

from django.db.models.functions import Length, Sign

from accounts.models import User
from conversations.context.sources import Found, Question, Reference, Section
from conversations.context.text import shorten
from conversations.models import Conversation
from memory.facts import relevance
from memory.facts.actions.forgetting import FACT
from memory.facts.index import FactIndex, Known, open_facts
from memory.facts.models import Fact
from memory.ranking.relevance import is_pleasantry
from retrieval.followups import clip
from retrieval.tokens import fold

SHORTEST_LINE = 20  # In tokens.
DEADLINE_SECONDS = 2.0


class FactSource:
    name = "facts"
    kinds = (FACT,)

    def deadline(self, question: Question) -> float | None:
        scope = question.conversation.scope
        return DEADLINE_SECONDS if question.uses_memory and scope.shares_memory and scope.facts_version else None

    def gather(self, question: Question) -> list[Found]:
        with open_facts(question.visibility, DEADLINE_SECONDS) as index:
            standing = _standing(index, question)
            room = question.budget.facts - sum(question.budget.cost(each.text) for each in standing.values())
            relevant = _relevant(index, question, standing, min(room, question.budget.recall))
            others = _all_others(index, question, standing, room)
            for pk, line in others.items():
                # A reply names those that bear on its question. To name them all would tell its reader nothing.
                standing[pk] = Found("known_facts", line, relevant.pop(pk).reference if pk in relevant else None)
            # One that is new would change the prompt's start, so it comes with recall for now.
            new = {pk for pk in standing if index.facts[pk].valid_from > question.steady_since}
            news = [pk for pk in sorted(new) if pk not in others or not _is_shown(index, question, pk)]
        # The order of the system message must not depend on the question, and the later of two holds.
        steady = [standing[pk] for pk in sorted(standing.keys() - new)]
        return [*steady, *(standing[pk]._replace(section="recalled_memory") for pk in news), *relevant.values()]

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
    return _fitting(index, here, "known_facts", question.budget.facts * 3 // 4, question)


def _all_others(index: FactIndex, question: Question, standing: Container[int], room: int) -> dict[int, str]:
    """Their lines if they all fit, and else none."""
    lines = {}
    for fact in index.current:
        if fact.id not in standing and fact.conversation_id in (None, question.conversation.pk):
            lines[fact.id], cost = _priced(index, fact, question)
            if (room := room - cost) < 0:
                return {}
    return lines


def _relevant(index: FactIndex, question: Question, standing: Iterable[int], room: int) -> dict[int, Found]:
    items = index.items
    allowed = items["alive"] & items["current"]
    allowed &= (items["conversation"] == 0) | (items["conversation"] == question.conversation.pk)
    allowed[[index.slots[fact] for fact in standing]] = False
    if not allowed.any() or is_pleasantry(fold(clip(question.text))):
        return {}
    found = relevance.relevant(index, question.text, allowed, max(1, room // SHORTEST_LINE), question.context)
    unseen = (each for each in found if not _is_shown(index, question, each.id))
    return _fitting(index, unseen, "recalled_memory", room, question)


def _is_shown(index: FactIndex, question: Question, fact_id: int) -> bool:
    return any(pk in question.shown for pk in index.links.messages.get(fact_id, ()))


def _fitting(
    index: FactIndex, facts: Iterable[Known], section: Section, room: int, question: Question
) -> dict[int, Found]:
    taken: dict[int, Found] = {}
    budget = question.budget
    for fact in facts:
        line, cost = _priced(index, fact, question)
        if cost > room > 3 * SHORTEST_LINE and not taken:  # It is better to know of it in part than not at all.
            line, cost = shorten(line, room * 2 // 3, budget.count), room * 2 // 3
        if cost <= room:
            taken[fact.id] = Found(section, line, {"kind": FACT, "id": fact.id, "revision": fact.revision})
            room -= cost
        if room < SHORTEST_LINE:
            break
    return taken


def _priced(index: FactIndex, fact: Known, question: Question) -> tuple[str, int]:
    budget, zone = question.budget, question.user.zone
    if (key := (fact.id, budget.rates, zone)) not in index.lines:
        index.lines[key] = (line := _line(fact, zone)), budget.cost(line)
    return index.lines[key]


def _line(fact: Known, zone: tzinfo) -> str:
    reach = ", for this chat" if fact.conversation_id else ""
    return f"- {fact.valid_from.astimezone(zone).date()} from the user{reach}: {fact.text}"
