"""What a scope holds about a topic, for the user to choose from."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from math import inf
from typing import Any

import numpy as np
from django.db.models import Q, QuerySet

from conversations.actions.citations import MESSAGE
from conversations.actions.withheld_spans import joined
from conversations.embedding.query_vector import QueryVector
from conversations.models import GENERAL, OMISSION, RUNNING, STORED, Conversation, Message, Role, Scope, ScopeKind, Span
from conversations.visibility import Visibility
from forgetting import words
from forgetting.claims import Sentence, sentences_of
from forgetting.close_matches import close_among
from forgetting.paraphrases import embed_now, local_embedder
from knowledge.forgetting import DOCUMENT
from knowledge.models import Document
from knowledge.search import search as search_documents
from memory.facts import relevance
from memory.facts.actions.forgetting import FACT
from memory.facts.models import State
from memory.facts.queries import facts_in
from memory.index import open_index
from retrieval.fusion import top
from runtime.database import batches

Item = dict[str, Any]

MOST_MESSAGES = 300
MOST_FACTS = 100
MOST_PASSAGES = 30
MOST_BY_MEANING = 30
MOST_UNEMBEDDED = 10
# A short list would pass for a whole one, so this waits longer for the embedder than a turn does.
PATIENCE_SECONDS = 10
SENTENCES_BY_MEANING = 150
NEAR_PASSAGE = 0.3
NEAR_SENTENCE = 0.42
ENOUGH_OF_THE_WORDS = 0.6
TEXT_CHARACTERS = 600

_GOES_ON = re.compile(r"(?:it|that|this|he|she|they)\b|[它他她这那]|大[概约]|是", re.IGNORECASE)
# What follows these is about the same person, but seldom about the same thing.
_OF_SOMEONE = re.compile(r"(?:he|she|they)\b|[他她]", re.IGNORECASE)


def find(scope: Scope, topic: str) -> tuple[list[Item], bool]:
    """References to facts, the user's messages, replies and files, and whether there are more than these.

    Close matches are `suggested`. A file may hold much else, so it never is.
    """
    everything = Visibility.everything(scope)
    facts = relevance.search(everything, topic, MOST_FACTS, facts_in(everything, "")) if scope.facts_version else []
    messages, has_more = _messages(scope, topic)
    close = close_among(topic, [fact.text for fact in facts])
    items = [{"kind": FACT, "id": fact.pk, "suggested": fact.text in close} for fact in facts] + messages
    items += [{"kind": DOCUMENT, "id": pk, "suggested": False} for pk in _documents(scope, topic)]
    return items, has_more or len(facts) == MOST_FACTS


def documents_of(scope: Scope) -> QuerySet[Document]:
    """Those that forgetting may delete."""
    named = Q(collection__conversation=None, collection__project=None)
    in_chats = Q(collection__conversation__scope=scope) | Q(collection__project__scope=scope)
    owned = Document.objects.filter(collection__owner=scope.account_id)
    return owned.filter(in_chats | named if scope.kind == ScopeKind.OWN else in_chats)


def described(scope: Scope, references: Sequence[Item], for_a_model: bool = False, made_at: float = inf) -> list[Item]:
    """Those that still exist, with their text. Spans of a message edited since `made_at` would mark other words."""

    def ids(kind: str) -> list[int]:
        return [each["id"] for each in references if each["kind"] == kind]

    found: dict[tuple[str, int], Any] = {}
    for kind, rows in (
        (FACT, scope.facts.all()),
        (MESSAGE, Message.objects.filter(STORED, conversation__scope=scope).select_related("conversation")),
        (DOCUMENT, documents_of(scope).select_related("collection__conversation")),
    ):
        found |= {(kind, pk): row for pk, row in rows.in_bulk(ids(kind)).items()}
    return [
        # With no topic to match, as in "forget that", the user has pointed at it.
        {"suggested": each["kind"] != DOCUMENT} | each | _details(row, each, for_a_model)
        for each in references
        if (row := found.get((each["kind"], each["id"])))
        and not (each["kind"] == MESSAGE and row.edited_at and row.edited_at.timestamp() > made_at)
    ]


def preview(scope: Scope | None, topic: str) -> Item:
    references, has_more = find(scope, topic) if scope else ([], False)
    return {"items": described(scope, references) if scope else [], "has_more": has_more}


def preview_for_a_model(visibility: Visibility, topic: str) -> Item:
    """What is withheld already is listed, so that it can be erased, but without its words."""
    references, has_more = find(visibility.scope, topic)
    return {"items": described(visibility.scope, on_side(visibility, references), True), "has_more": has_more}


def within(conversation: Conversation, references: Sequence[Item]) -> list[Item]:
    files = Document.objects.filter(collection__conversation=conversation)
    own = {(MESSAGE, pk) for pk in conversation.messages.values_list("pk", flat=True)}
    own |= {(DOCUMENT, pk) for pk in files.values_list("pk", flat=True)}
    return [each for each in references if (each["kind"], each["id"]) in own]


def on_side(visibility: Visibility, references: Sequence[Item]) -> list[Item]:
    """A chat or an app can forget only what is on its own side of a project's boundary."""
    if not (scope := visibility.scope).has_projects:
        return list(references)
    in_chats, in_projects = map(visibility.where, ("collection__conversation__project", "collection__project"))
    files = in_chats & in_projects if visibility.side == GENERAL else in_chats | in_projects
    own = {
        (kind, pk)
        for kind, rows in (
            (FACT, scope.facts.filter(visibility.where())),
            (MESSAGE, visibility.messages()),
            (DOCUMENT, Document.objects.filter(files)),
        )
        for pk in rows.filter(pk__in=[each["id"] for each in references if each["kind"] == kind]).values_list(
            "pk", flat=True
        )
    }
    return [each for each in references if (each["kind"], each["id"]) in own]


def read_proposal(conversation: Conversation, proposal: Item) -> Item:
    seen = Visibility.of(conversation)
    made_at = proposal.get("made_at", 0)  # Of one with no time, any edit may be later.
    items = described(seen.scope, on_side(seen, proposal["items"]), seen.shuns_general_replies, made_at)
    return {"items": items, "has_more": proposal["has_more"]}


def _details(row: Any, reference: Item, for_a_model: bool) -> Item:
    if reference["kind"] == FACT:
        return {"text": OMISSION if for_a_model and row.status == State.CORRECTED else row.text}
    if reference["kind"] == DOCUMENT:
        chat = row.collection.conversation
        return {"text": row.name, "title": "" if for_a_model else chat.title if chat else row.collection.name}
    spans = reference.get("spans") or [(0, len(row.content))]
    is_withheld = row.withheld and joined(row.content, [*row.withheld, *spans]) == row.withheld
    text = " … ".join(row.content[start:end] for start, end in spans)
    if for_a_model and (row.withheld or row.conversation.holds(row.seq_id)):
        text = OMISSION if is_withheld or row.conversation.holds(row.seq_id) else row.for_models
    return {
        "text": text if len(text) <= TEXT_CHARACTERS else f"{text[:TEXT_CHARACTERS]}…",
        "conversation": row.conversation.public_id,
        "title": "" if for_a_model else row.conversation.title,  # It may retell what the model must not read.
        "seq_id": row.seq_id,
        "role": row.role,
        "withheld": bool(is_withheld),
    }


def _messages(scope: Scope, topic: str) -> tuple[list[Item], bool]:
    said = words.words_of(topic)
    sought = words.telling(said) or said
    by_words, by_meaning = _candidates(scope, topic, sought)
    unindexed = [
        *Message.objects.withheld_in(scope.pk).values_list("pk", flat=True),
        *Message.objects.filter(conversation__in=scope.conversations.filter(temporary=True)).values_list(
            "pk", flat=True
        ),
    ]
    near = _Nearness(topic, [each for each in _read(scope, by_meaning) if not each.withheld])
    matches: dict[Message, list[Sentence]] = {}
    for message in _read(scope, {*by_words[:MOST_MESSAGES], *by_meaning, *unindexed}):
        found: list[Sentence] = []
        for sentence in sentences_of(message.content):
            share = words.weight(sought & words.words_of(sentence.text)) / (words.weight(sought) or 1)
            follows = found and _goes_on(found[-1].end, sentence)
            if share >= ENOUGH_OF_THE_WORDS or follows or near.is_near(message, sentence):
                found.append(sentence)
        if found:
            matches[message] = found
    in_order = sorted(matches, key=lambda each: (each.role != Role.USER, -each.pk))
    close = close_among(topic, (each.text for message in in_order for each in matches[message]))
    items = [item for message in in_order for item in _close_and_loose(message, matches[message], close)]
    if len(items) > MOST_MESSAGES:  # The loose ones are cut first.
        items.sort(key=lambda item: not item["suggested"])
    return items[:MOST_MESSAGES], max(len(items), len(by_words)) > MOST_MESSAGES


def _goes_on(end: int, sentence: Sentence) -> bool:
    return sentence.start - end <= 1 and _GOES_ON.match(sentence.text) is not None


def _close_and_loose(message: Message, sentences: Sequence[Sentence], close: Collection[str]) -> Iterator[Item]:
    """A message with both kinds of sentence is listed twice, so that the loose ones can stay."""
    spans: dict[bool, list[Span]] = {True: [], False: []}
    for sentence in sentences:
        follows = spans[True] and _goes_on(spans[True][-1][1], sentence) and not _OF_SOMEONE.match(sentence.text)
        spans[bool(follows) or sentence.text in close].append(sentence[:2])
    for is_close, own in spans.items():
        if own:
            yield {"kind": MESSAGE, "id": message.pk, "spans": joined(message.content, own), "suggested": is_close}


def _candidates(scope: Scope, topic: str, sought: Collection[str]) -> tuple[list[int], list[int]]:
    with open_index(scope.pk) as index:
        if not index.slots:
            return [], []
        ids, by_words, by_meaning = index.items["id"], [], []
        if sought:
            matches = index.keywords.match([term for word in sought for term in words.in_the_index(word)])
            scores = index.per_item(matches.scores())
            by_words = ids[top(scores * (1 + index.items["by_user"]), MOST_MESSAGES + 1)].tolist()
        if compared := QueryVector([topic], PATIENCE_SECONDS).compare(index):
            closeness = index.per_item(np.nan_to_num(compared.closeness, nan=-1))
            by_meaning = ids[top(closeness * (closeness >= NEAR_PASSAGE), MOST_BY_MEANING)].tolist()
            if local_embedder():  # What was just said is the likeliest to be meant, and may have no vector yet.
                by_meaning += np.sort(ids[index.items["alive"] & (closeness <= -1)])[-MOST_UNEMBEDDED:].tolist()
    return by_words, by_meaning


def _read(scope: Scope, ids: Iterable[int]) -> Iterator[Message]:
    for batch in batches(ids, 200):
        messages = Message.objects.filter(STORED, pk__in=batch).exclude(status__in=RUNNING).order_by("-pk")
        yield from (each for each in messages if each.scope_id == scope.pk)


class _Nearness:
    """A provider's embedder has found the messages, but is not sent them again: then a short one counts whole."""

    def __init__(self, topic: str, messages: Sequence[Message]) -> None:
        embedder = local_embedder() if messages else None
        self._whole = {
            each.pk for each in messages if not embedder and each.role == Role.USER and len(each.content) < 200
        }
        self._near: set[str] = set()
        in_order = sorted(messages, key=lambda each: each.role != Role.USER)
        texts = [each.text for message in in_order for each in sentences_of(message.content) if not each.is_code]
        if embedder and (texts := list(dict.fromkeys(texts))[:SENTENCES_BY_MEANING]):
            cosines = embed_now(embedder, texts) @ embedder.embed_query(topic)
            self._near = {text for text, cosine in zip(texts, cosines, strict=True) if cosine >= NEAR_SENTENCE}

    def is_near(self, message: Message, sentence: Sentence) -> bool:
        return message.pk in self._whole or sentence.text in self._near


def _documents(scope: Scope, topic: str) -> list[int]:
    rows = list(documents_of(scope).values_list("pk", "collection", "name"))
    if not rows:
        return []
    sought = words.telling(words.words_of(topic))
    named = [pk for pk, _collection, name in rows if sought and sought <= words.words_of(name)]
    passages = search_documents({collection for _pk, collection, _name in rows}, topic, limit=MOST_PASSAGES)
    return list(dict.fromkeys([*named, *(passage.document_id for passage in passages)]))
