"""One model call about some of the user's messages, and storing its answer if they are all still as they were."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import orjson
from django.db.models import Q

from accounts.metering import ask_model
from conversations.context.text import GAP, one_line, prompt_text, section, shorten
from conversations.models import STORED, Message, Role, Scope
from conversations.models.conversation import unexpired
from conversations.visibility import Visibility
from memory.facts import relevance
from memory.facts.actions import learning, pronouns, reach
from memory.facts.claims import Claim
from memory.facts.distilling import answers
from memory.facts.index import FactIndex, Known, open_facts
from memory.facts.models import Fact, Origin, Skipped, State
from memory.facts.rules import cues
from memory.ranking.relevance import is_pleasantry
from providers import freshness
from providers.tokens import estimate_tokens
from providers.types import ModelSpec
from retrieval.followups import clip
from retrieval.sentences import sentences
from retrieval.tokens import fold

READABLE = STORED & Q(role=Role.USER, on_branch=True, recallable=True, conversation__remember=True)
MOST_MESSAGES = 40
MESSAGE_TOKENS = 2000
EDGE_CHARACTERS = 600
LINE_TOKENS = 12
MOST_KNOWN_TOKENS = 1500
MOST_KNOWN = 50


@dataclass
class Distillation:
    messages: Sequence[Message]
    known: Sequence[Known] = ()
    claims: list[Claim] = field(default_factory=list)
    side: Q = field(default_factory=Q)  # Where the messages were.
    is_outdated: bool = False  # So the model was not asked.


def instructions() -> str:
    return prompt_text(__file__, "facts")


def is_worth_reading(content: str) -> bool:
    text = clip(content)
    return not is_pleasantry(fold(text)) and cues.may_state_something(text)


def line_of(content: str, tokens: int = MESSAGE_TOKENS) -> str:
    """The middle of a long message is mostly pasted, so there only sentences in the first person are kept."""

    def is_kept(span: tuple[int, int]) -> bool:
        is_at_edge = span[0] < EDGE_CHARACTERS or span[1] > len(content) - EDGE_CHARACTERS
        return is_at_edge or cues.speaks_of_self(content[slice(*span)])

    if len(content) > 3 * EDGE_CHARACTERS:
        runs = [list(run) for kept, run in groupby(sentences(content), is_kept) if kept]
        content = GAP.join(content[run[0][0] : run[-1][1]] for run in runs)
    return shorten(one_line(content), tokens)


def capacity(model: ModelSpec) -> int:
    """How many messages one call reads. A small context takes fewer, but never fewer than ten."""
    return max(10, min(MOST_MESSAGES, _room(model) // 150))


def read(visibility: Visibility, model: ModelSpec, messages: Sequence[Message]) -> Distillation:
    """The messages are of one project. Raises Refusal over quota, ProviderError and Unreadable."""
    if not (messages := [each for each in messages if is_worth_reading(each.for_models)]):
        return Distillation([])
    scope, room = visibility.scope, _room(model)
    with open_facts(visibility) as index:
        known, graph = _known(index, messages, min(MOST_KNOWN_TOKENS, room // 3)), index.links.graph
    facts = "\n".join(map(_known_line, known))
    transcript = _transcript(scope, messages, room - estimate_tokens(facts))
    material = f"{section('known_facts', facts)}\n\n{section('transcript', transcript)}"
    prompt = [{"role": "system", "content": instructions()}, {"role": "user", "content": material}]
    reading = Distillation(messages, known, side=visibility.where("conversation__project"))
    try:
        with freshness.only_while(lambda: _is_current(reading)):
            answer = ask_model(scope.account, "facts", model, prompt, schema=answers.SCHEMA)
    except freshness.Outdated:
        return Distillation([], is_outdated=True)
    reading.claims = answers.claims_in(answer, messages, {each.id for each in known}, graph)
    for claim in reading.claims:
        if claim.message and not claim.local:
            words = cues.sentence_around(claim.message.for_models, claim.quote)
            claim.local = reach.is_local(claim.message, words, claim.kind)
    return reading


def store(scope: Scope, reading: Distillation) -> bool:
    """Call it with the scope locked. Stores nothing if anything that the model saw has gone, changed or moved."""
    if not reading.claims:
        return not reading.is_outdated
    if not _is_current(reading):
        return False
    for fact, claim in zip(learning.learn(scope.pk, reading.claims, Origin.DISTILLED), reading.claims, strict=True):
        pronouns.tie(fact, claim, reading.messages)
    return True


def note_outcome(messages: Sequence[Message], is_given_up: bool) -> None:
    """Call it with the scope locked. A row is made anew, so that what failed last is tried last."""
    ids = [each.pk for each in messages]
    Skipped.objects.filter(message__in=ids).delete()
    if is_given_up:
        left = Message.objects.filter(pk__in=ids).order_by("pk").values_list("pk", flat=True)
        Skipped.objects.bulk_create(Skipped(message_id=pk) for pk in left)


def _is_current(reading: Distillation) -> bool:
    messages = Message.objects.filter(
        READABLE, unexpired("conversation"), reading.side, scope__account__memory_enabled=True
    )
    texts = {each.pk: each.for_models for each in reading.messages}
    revisions = {each.id: each.revision for each in reading.known}
    now = {each.pk: each.for_models for each in messages.filter(pk__in=texts, conversation__held_from=None)}
    return now == texts and dict(Fact.objects.filter(pk__in=revisions).values_list("pk", "revision")) == revisions


def _room(model: ModelSpec) -> int:
    return max(300, model.context_tokens - model.max_output_tokens - estimate_tokens(instructions()) - 100)


def _known(index: FactIndex, messages: Sequence[Message], tokens: int) -> list[Known]:
    """Those that the messages may repeat or contradict: the ones that share words with them, then the newest."""
    current = [each for each in index.facts.values() if each.status == State.CURRENT and not each.conversation_id]
    if not current:
        return []
    nearness = np.max([relevance.by_words(index, clip(each.for_models)) for each in messages], axis=0)
    current.sort(key=lambda each: (nearness[index.slots[each.id]], each.id), reverse=True)
    return [each for each in current[:MOST_KNOWN] if (tokens := tokens - estimate_tokens(_known_line(each))) >= 0]


def _known_line(fact: Known) -> str:
    relations = [[subject or "user", relation, value or "user"] for subject, relation, value in fact.relations]
    return orjson.dumps({"id": fact.id, "text": fact.text, **({"relations": relations} if relations else {})}).decode()


def _transcript(scope: Scope, messages: Sequence[Message], tokens: int) -> str:
    most = MESSAGE_TOKENS
    costs = [estimate_tokens(line_of(each.for_models)) for each in messages]
    while most > 20 and sum(min(cost, most) + 2 * LINE_TOKENS for cost in costs) > tokens:
        most = most * 3 // 4
    lines, heading, chats = [], None, list(dict.fromkeys(each.conversation_id for each in messages))
    for number, message in enumerate(messages, 1):
        day = message.created_at.astimezone(scope.account.zone).date()
        if heading != (heading := f"Conversation {chats.index(message.conversation_id) + 1}, {day}:"):
            lines.append(heading)
        speaker = f"{one_line(message.name)}: " if message.name else ""
        lines.append(f"[{number}] {speaker}{line_of(message.for_models, most)}")
    return "\n".join(lines)
