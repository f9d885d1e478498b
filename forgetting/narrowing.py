"""The second half of forgetting: of all that was withheld whole, only the sentences that retell the loss stay so."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import reduce
from operator import or_

import numpy as np
from cryptography.fernet import InvalidToken
from django.db.models import Prefetch

from conversations import events
from conversations.actions import citations, forgetting, invalidation, withheld_spans
from conversations.actions.forgetting import Loss
from conversations.actions.locks import changing_if_there, lock_scope
from conversations.embedding import query_vector
from conversations.models import RUNNING, Citation, Conversation, Forgetting, Message, Role, Scope, Span
from conversations.visibility import Visibility
from forgetting import steps, words
from forgetting.remaining_mentions import Witness, holding
from forgetting.retelling import Retellings
from memory.facts.actions.forgetting import drop_sources
from memory.facts.models import Origin, Source, State
from memory.index import open_index
from retrieval.fusion import top
from retrieval.vectors.configured import vector_store
from runtime.database import batches, scrub_after_commit, writing
from runtime.prepared import insert_rows
from runtime.turn_priority import give_way

logger = logging.getLogger(__name__)

# Up to this many messages are all tested by meaning. Of more, the nearest are, this many at a time.
FEW = 60
FIRST = 10
NEAR_REPLY, NEAR_STATEMENT = 0.25, 0.55
QUERIES = 8
ROWS_AT_ONCE = 200
COLUMNS = ("scope", "conversation", "seq_id", "parent_seq", "role", "content", "reasoning", "tool_calls", "withheld")

Test = Callable[[Message, bool], list[Span]]


class _Changed(Exception):
    """A message was edited while it was being tested."""


def narrow(record: Forgetting) -> None:
    try:
        loss = Loss.unseal(record.sealed)
    except InvalidToken:
        logger.error("Forgetting %s cannot be finished, since the site's secret has changed", record.pk)
        loss = Loss([])
    running = Message.objects.filter(pk__in=loss.running, status__in=RUNNING)
    unfinished = {pk: (chat, seq_id) for pk, chat, seq_id in running.values_list("pk", "conversation", "seq_id")}
    if loss.is_remainder and unfinished and len(unfinished) == len(loss.running):
        return
    try:
        _Narrowing(record.scope_id, loss, unfinished).run()
    except _Changed:
        return narrow(record)
    _release(record, loss, unfinished)


class _Narrowing:
    def __init__(self, scope_id: int, loss: Loss, unfinished: Collection[int]) -> None:
        self._scope_id, self._loss, self._retellings = scope_id, loss, Retellings(scope_id, loss)
        self._messages = Message.objects.filter(scope_id=scope_id)
        self._done = set(unfinished)
        self._chats = {chat for chat, _seq_id in loss.onward}

    def run(self) -> None:
        """Each round tests the replies that were given what the round before it found."""
        if not self._retellings.claims.all:  # As after an edit that kept every word.
            return
        loss, found = self._loss, []
        audience = set(loss.running) if loss.is_remainder else self._first_audience()
        if loss.statements_through and not loss.is_remainder:
            scope = Scope(pk=self._scope_id)
            sides = reduce(or_, (Visibility(scope, side).where("conversation__project") for side in loss.sides))
            said = self._messages.filter(sides, role=Role.USER, pk__lte=loss.statements_through).values_list(
                "pk", flat=True
            )
            found = self._withhold(set(said), self._retellings.stated_in, NEAR_STATEMENT)
        while audience := self._with_later_readers((audience | self._given(found)) - self._done):
            self._done |= audience
            found = self._withhold(audience, self._retellings.retold_in, NEAR_REPLY) + self._changed(audience)
        if not loss.is_remainder:
            self._drop_facts()
        self._replace_titles()
        cite_witnesses(self._scope_id, self._retellings.excused)

    def _first_audience(self) -> set[int]:
        loss, replies = self._loss, self._messages.filter(role__in=[Role.ASSISTANT, Role.TOOL])
        given = {*citations.citing(loss.kind, loss.ids), *loss.replies, *loss.running, *self._onward(loss.onward)}
        if loss.since is not None:
            given.update(replies.filter(created_at__gte=loss.since_time).values_list("pk", flat=True))
        if loss.erases:
            given.update(self._ever_withheld())
        return given

    def _given(self, found: list[Message]) -> set[int]:
        given = citations.citing(citations.MESSAGE, [each.pk for each in found])
        firsts = {each.conversation: each.seq_id for each in sorted(found, key=lambda each: -each.seq_id)}
        for conversation, seq_id in firsts.items():
            given |= forgetting.given_the_title(conversation, seq_id)
        return given | set(self._onward([(chat.pk, seq_id) for chat, seq_id in firsts.items()]))

    def _changed(self, ids: set[int]) -> list[Message]:
        """Their readers may have been given a retelling that has since been withheld or erased for another reason."""
        if self._loss.since is not None:  # Every later reply is tested anyway.
            return []
        changed = Message.objects.exclude(withheld_at=None, edited_at=None).select_related("conversation")
        return [each for batch in batches(ids) for each in changed.filter(pk__in=batch)]

    def _with_later_readers(self, ids: set[int]) -> set[int]:
        """What a tool found stays in the next prompts, whether or not its own reply retold it."""
        firsts = forgetting.first_places(steps.replies_with_steps(ids))
        return (ids | set(self._onward(list(firsts.items())))) - self._done

    def _onward(self, places: list[tuple[int, int]]) -> Iterator[int]:
        replies = Message.objects.filter(role__in=[Role.ASSISTANT, Role.TOOL]).values_list("pk", flat=True)
        for chat, seq_id in places:
            yield from replies.filter(conversation=chat, seq_id__gte=seq_id)

    def _ever_withheld(self) -> set[int]:
        return set(Message.objects.withheld_in(self._scope_id).values_list("pk", flat=True))

    def _withhold(self, ids: set[int], test: Test, near: float) -> list[Message]:
        """Returns those that had a retelling."""
        by_words, by_meaning, further = self._worth_testing(ids, near)
        found = latest = self._test(test, by_words | steps.replies_with_steps(ids - by_words), by_meaning)
        for batch in batches(further, FEW):
            if len(latest) < FEW / 2:  # Retellings have thinned out, and a few turn up in any batch by chance.
                break
            self._retellings.embedded = 0
            found = found + (latest := self._test(test, set(), set(batch)))
        return found

    def _test(self, test: Test, by_words: set[int], by_meaning: set[int]) -> list[Message]:
        found: list[Message] = []
        for batch in batches(sorted(by_words | by_meaning), ROWS_AT_ONCE):
            rows = Message.objects.filter(pk__in=batch).exclude(status__in=RUNNING).only(*COLUMNS)
            chats = Prefetch("conversation", Conversation.objects.select_related("scope", "project"))
            messages = sorted(rows.prefetch_related(chats), key=lambda each: each.pk)
            self._retellings.read_around([each for each in messages if each.role != Role.USER])
            spans = defaultdict[Conversation, dict[Message, list[Span]]](dict)
            for message in messages:
                give_way()
                if message.scope_id == self._scope_id and (retold := test(message, message.pk in by_meaning)):
                    spans[message.conversation][message] = retold
                    found.append(message)
            for conversation, in_chat in spans.items():
                self._store(conversation, in_chat)
        return found

    def _worth_testing(self, ids: set[int], near: float) -> tuple[set[int], set[int], list[int]]:
        """By their words, by their meaning, and by their meaning for as long as that finds many."""
        if len(ids) <= FEW:
            return ids, ids, []
        compared = self._retellings.paraphrases
        with open_index(self._scope_id) as index:
            held = index.items["id"]
            is_wanted = np.isin(held, list(ids)) & index.items["alive"]
            terms = [term for word in self._retellings.claims.sought for term in words.in_the_index(word)]
            by_words = set(held[is_wanted & holding(index, terms)].tolist())
            closeness = np.full(len(held), np.nan)
            if compared and len(held):
                query_vector.load_vectors(index)
                for query in compared.vectors[:QUERIES]:
                    cosines = vector_store().compare(index, compared.embedder, query).plain
                    closeness = np.fmax(closeness, index.per_item(np.nan_to_num(cosines, nan=-1)))
            nearest = held[top(np.where(is_wanted & (closeness >= near), closeness, 0), len(ids))].tolist()
            unembedded = held[is_wanted & ~(closeness > -1)].tolist()
            unindexed = ids.difference(held[is_wanted].tolist())
        by_meaning = {*sorted(ids)[:FIRST], *nearest[:FEW], *sorted([*unembedded, *unindexed])[-2 * FIRST :]}
        further = sorted(nearest[FEW:], key=by_words.__contains__)
        by_words |= unindexed | (ids & self._ever_withheld() if self._loss.erases else set())
        return by_words, by_meaning, further

    def _store(self, conversation: Conversation, spans: dict[Message, list[Span]]) -> None:
        self._chats.add(conversation.pk)
        with changing_if_there(conversation) as current:
            if current:
                now = current.messages.in_bulk([each.pk for each in spans])
                if any(each.pk in now and not now[each.pk].content.startswith(each.content) for each in spans):
                    raise _Changed
                if left := {now[each.pk]: retold for each, retold in spans.items() if each.pk in now}:
                    withheld_spans.withhold(current, left, self._loss.erases)

    def _drop_facts(self) -> None:
        """Those that were learned from words that are now withheld, and that retell the loss themselves."""
        sources = Source.supporting.filter(fact__scope_id=self._scope_id, message__withheld_at__isnull=False)
        for source in sources.exclude(fact__origin=Origin.WRITTEN).select_related("fact", "message"):
            is_unsaid = source.quote not in source.message.for_models or not words.words_of(source.quote)
            if is_unsaid and source.fact.status != State.CORRECTED and self._retellings.is_retold_by(source.fact.text):
                with writing():
                    if lock_scope(self._scope_id):
                        drop_sources(self._scope_id, [source.message_id], [source.fact_id])

    def _replace_titles(self) -> None:
        for batch in batches(self._chats):
            for conversation in Conversation.objects.filter(pk__in=batch).select_related("assistant"):
                if self._retellings.is_retold_by(conversation.title, conversation):
                    with changing_if_there(conversation) as current:
                        if current and current.title == conversation.title:
                            invalidation.retitle(current)
                            events.announce_conversation(current)


def cite_witnesses(scope_id: int, excused: Collection[tuple[int, Witness]]) -> None:
    for batch in batches(excused):
        with writing():
            lock_scope(scope_id)
            left = set(Message.objects.filter(pk__in=[pk for pk, _witness in batch]).values_list("pk", flat=True))
            known = set(Citation.objects.filter(reply__in=left).values_list("reply", "kind", "target"))
            if rows := sorted({(pk, *witness) for pk, witness in batch if pk in left} - known):
                insert_rows(Citation, rows)


def _release(record: Forgetting, loss: Loss, unfinished: dict[int, tuple[int, int]]) -> None:
    """Only replies that are still running stay held. The references to what is gone go last, as they may be many."""
    with writing():
        if not lock_scope(record.scope_id):
            return
        row = Forgetting.objects.filter(pk=record.pk)
        loss.running, loss.is_remainder = list(unfinished), True
        row.update(sealed=loss.seal(), reach=dict(unfinished.values()))
        forgetting.hold(record.scope_id, list(map(int, record.reach)))
    for batch in batches(citations.citing(loss.kind, loss.ids, record.scope_id), ROWS_AT_ONCE):
        with writing():
            lock_scope(record.scope_id)
            citations.withdraw(loss.kind, loss.ids, batch)
    with writing():
        if not unfinished:
            row.delete()
            scrub_after_commit()
        # A page that was opened meanwhile shows whole messages as withheld.
        recent = Conversation.objects.filter(scope_id=record.scope_id).order_by("-updated_at")[:FEW]
        for conversation in recent:
            if str(conversation.pk) in record.reach:
                events.announce_reset(conversation)
