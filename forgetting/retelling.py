"""Which spans of a message retell a loss."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import orjson

from conversations.actions.citations import MESSAGE
from conversations.actions.forgetting import Loss
from conversations.models import OMISSION, Conversation, Message, Role, Span
from forgetting import steps, words
from forgetting.claims import Claim, Claims, Sentence, sentences_of
from forgetting.paraphrases import Paraphrases, local_embedder
from forgetting.remaining_mentions import Witness, Witnesses

# What one batch of messages may embed, at a few milliseconds each. Past the first figure, only the likeliest ones are.
ANY_SENTENCES = 200
MOST_SENTENCES = 600

_ASKS_TO_TRANSLATE = re.compile(
    r"translat|\b(?:in|into|en|auf) [^\W\d]{2,12}(?:ish|ese|ch|ian|an|ic|ais)\W*(?:please\W*)?$"
    r"|翻译|[用成].{1,3}[文语]",
    re.IGNORECASE,
)


class Retellings:
    def __init__(self, scope_id: int, loss: Loss) -> None:
        self.claims, self._loss, self._witnesses = Claims(loss), loss, Witnesses(scope_id)
        self.embedded = 0
        self._questions: dict[int, Message | None] = {}  # By reply.
        self._with_steps: set[int] = set()
        # By conversation and number: a reply's sentences that went, and those that were spared.
        self._found: dict[tuple[int, int | None], tuple[list[str], list[str]]] = {}
        # A reply that is spared depends on its witness from now on, and is tested again when that goes.
        self.excused: set[tuple[int, Witness]] = set()

    @cached_property
    def paraphrases(self) -> Paraphrases | None:
        return Paraphrases(embedder, self.claims, self._loss.kept) if (embedder := local_embedder()) else None

    def read_around(self, replies: Sequence[Message]) -> None:
        """For those that are tested next: their questions, with one query for each chat, and which have steps."""
        self._with_steps = steps.replies_with_steps([each.pk for each in replies if each.conversation.has_steps])
        by_chat = defaultdict[int, list[Message]](list)
        for reply in replies:
            by_chat[reply.conversation_id].append(reply)
        self._questions = {}
        for chat, its in by_chat.items():
            asked = Message.objects.filter(conversation=chat, seq_id__in={each.parent_seq or 0 for each in its})
            found = asked.filter(role=Role.USER).only("seq_id", "parent_seq", "content", "withheld")
            by_number = {each.seq_id: each for each in found}
            self._questions |= {each.pk: by_number.get(each.parent_seq or 0) for each in its}

    def stated_in(self, message: Message, by_meaning: bool) -> list[Span]:
        sentences = self._open_sentences(message)
        found = [each for each in sentences if self.claims.is_stated_in(each)]
        if by_meaning and self.paraphrases:
            rest = self._affordable(each for each in sentences if each not in found and not each.is_impersonal_request)
            found += [each for each, claim in zip(rest, self.paraphrases.stated(rest), strict=True) if claim]
        return [each[:2] for each in found]

    def retold_in(self, reply: Message, by_meaning: bool) -> list[Span]:
        """Call it for earlier replies first."""
        if reply.pk not in self._questions:
            self.read_around([reply])
        beside = "\n".join([reply.reasoning, _arguments(reply)] if reply.tool_calls or self._loss.erases else [])
        taken = steps.text_of(reply, self._loss.erases) if reply.pk in self._with_steps else steps.StepText()
        beside = "\n".join([beside, *taken])
        if not (by_meaning or self.claims.may_match(f"{reply.content}\n{beside}")):
            return []
        question, sentences = self._questions[reply.pk], self._open_sentences(reply)
        found = [each for each in sentences if self._by_words(each, reply, question)]
        if by_meaning or found:
            found += self._by_meaning([each for each in sentences if each not in found], reply, question)
        spans: list[Span] = [each[:2] for each in found]
        if spans:
            spared = [each.text for each in sentences if each not in found]
            self._found[reply.conversation_id, reply.seq_id] = [each.text for each in found], spared
        elif any(self._by_words(each, reply, question) for each in sentences_of(beside)) or (
            by_meaning and taken.own and self._by_meaning(list(sentences_of(taken.own)), reply, question)
        ):
            return [(0, 0)]
        return spans

    def is_retold_by(self, text: str, conversation: Conversation | None = None) -> bool:
        """For a title in that conversation. Without one, for a fact, which no other words of the user's excuse."""
        return any(
            conversation is None or not self._witnesses.of(group, conversation)
            for sentence in sentences_of(text)
            for match in self.claims.matches(sentence)
            for group in match.groups
        )

    def _open_sentences(self, message: Message) -> list[Sentence]:
        """What is withheld already counts only if it is to be erased."""
        withheld = () if self._loss.erases else message.withheld or ()
        sentences = sentences_of(message.content)
        return [
            each for each in sentences if not any(start <= each.start and each.end <= end for start, end in withheld)
        ]

    def _by_words(self, sentence: Sentence, reply: Message, question: Message | None) -> bool:
        for claim, groups in self.claims.matches(sentence):
            if not all([self._is_excused(group, reply, question) for group in groups]):  # noqa: C419  Notes each witness.
                if self.paraphrases:
                    self.paraphrases.note(sentence, claim)
                return True
        for word in self.claims.passed_on(sentence):
            self._is_excused(frozenset([word]), reply, question)
        return False

    def _by_meaning(self, sentences: list[Sentence], reply: Message, question: Message | None) -> list[Sentence]:
        asked = question.for_models[:1000] if question else ""
        before = self._found.get((reply.conversation_id, question.parent_seq)) if question else None
        translated: list[Sentence] = []
        if before and _ASKS_TO_TRANSLATE.search(asked[-200:]):
            gone, spared = before
            if not (self.paraphrases and spared) or len(gone) + len(spared) + len(sentences) > MOST_SENTENCES:
                return sentences
            translated = self.paraphrases.translating(sentences, gone, spared)
        if not self.paraphrases:
            return [each for each in self._may_be_translations(reply, asked) if each in sentences]
        is_likely = translated or len(sentences) <= 3 or self.embedded < ANY_SENTENCES
        rest = (each for each in sentences if each not in translated)
        tested = self._affordable(each for each in rest if is_likely or each.addresses_the_user)
        claims = zip(tested, self.paraphrases.retold(tested, asked), strict=True)
        return translated + [each for each, claim in claims if claim and not self._is_restated(claim, reply, question)]

    def _may_be_translations(self, reply: Message, asked: str) -> list[Sentence]:
        """Without an embedder: in another alphabet than the user's claim, and about the user or not asked for."""
        sentences = [each for each in sentences_of(reply.content) if not each.is_code and words.words_of(each.text)]
        is_unasked = all(any(words.alphabet_of(each.text)) for each in sentences) and not any(words.alphabet_of(asked))
        suspects = (each for each in sentences if is_unasked or each.addresses_the_user)
        return [each for each in suspects if self.claims.alphabets - {words.alphabet_of(each.text)}]

    def _affordable(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        prose = [each for each in sentences if not each.is_code and each.text != OMISSION and words.words_of(each.text)]
        prose = prose[: max(0, MOST_SENTENCES - self.embedded)]
        self.embedded += len(prose)
        return prose

    def _is_restated(self, claim: Claim, reply: Message, question: Message | None) -> bool:
        return self._is_excused(claim.essence, reply, question)

    def _is_excused(self, group: frozenset[str], reply: Message, question: Message | None) -> bool:
        if question and group <= words.words_of(question.for_models[:20_000]):  # A temporary chat is in no index.
            witness: Witness | None = MESSAGE, question.pk
        else:
            witness = self._witnesses.of(group, reply.conversation)
        if witness:
            self.excused.add((reply.pk, witness))
        return witness is not None


def _arguments(reply: Message) -> str:
    return orjson.dumps(reply.tool_calls).decode().replace("\\n", "\n") if reply.tool_calls else ""
