"""The sentences of a lost text, and whether another sentence retells one by its words."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from conversations.actions.forgetting import Loss, Weight
from conversations.models import OMISSION
from forgetting import words
from retrieval.sentences import sentences
from runtime.turn_priority import giving_way

# Of a text with more telling words than this, any one turns up by chance.
LONG_TEXT_WORDS = 80
MOST_OF_IT = 0.66
NEARLY_ALL = 0.8
# A word of a long text is looked for with its first sentences only, which keeps the test linear.
MOST_CLAIMS_A_WORD = 30

_ADDRESSES = re.compile(
    r"\b(?:your?|yours|yourself|the user|vous|votre|vos|tu|ton|ta|tes)\b|[你您]|用户", re.IGNORECASE
)
_REFERS_BACK = re.compile(
    r"\b(?:you(?:['’]ve| have| had| were)? (?:said|ask(?:ed|ing)|told|mentioned|wrote|shared)|earlier|previously"
    r"|last time|we (?:discussed|talked)|i (?:said|told you|mentioned))\b"
    r"|[你您](?:曾|[说问提][过到的起]?)|之前|上次|告诉过?我",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"[?？吗呢]\W{,20}$|^\W*(?:please |now |ok,? )?(?:how|what|why|which|when|where|who|can|could"
    r"|should|explain|write|show|give|tell|make|fix|list|help|create|add|convert|describe|compare|translate|rewrite|refactor)\b"
    r"|怎么|如何|什么|^(?:请|帮我|写|解释|给我)",
    re.IGNORECASE,
)
_OF_SELF = re.compile(
    r"\b(?:my|mine|our|i['’](?:m|ve)|i (?:am|was|have|had|got))\b|(?<![帮给教诉])我(?![该要想应能])", re.I
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our)\b|我", re.IGNORECASE)
_FENCE = re.compile(r" {0,3}(?:```|~~~)")
_CODE = re.compile(r"[=(){}\[\];<>]|^(?:import|from|return|use|using|package|pip|npm|git|else|try|except|pass)\b")
_INLINE_CODE = re.compile(r"`[^`\n]*+`")
_QUOTED = re.compile(r"\"[^\"\n]*+\"|'[^'\n]*+'|(?:#|//).*|(?<!\w)[^\W\d]*+\d\w*+")


class Level(IntEnum):
    """What a sentence must have of a claim, besides a telling word."""

    BACKGROUND = 0  # It refers back, as "You asked about…" does.
    NAMED = 1  # That, or one of its names or codes, or nearly all of it.
    PRIVATE = 2  # Nothing more. Its meaning is enough too.


class Sentence(NamedTuple):
    start: int
    end: int
    text: str
    is_code: bool = False

    @property
    def addresses_the_user(self) -> bool:
        return not self.is_code and _ADDRESSES.search(self.text) is not None

    @property
    def is_impersonal_request(self) -> bool:
        return _ASKS.search(self.text) is not None and not _OF_SELF.search(self.text)


@dataclass(frozen=True, eq=False)
class Claim:
    text: str
    level: Level
    words: frozenset[str]
    telling: frozenset[str]
    marks: frozenset[str]
    is_of_long_text: bool
    says_much: bool  # Unlike "Thanks, Ana!", which only its words can give away.
    stands_alone: bool  # Unlike "I drew it", which the user may well say again of something else.

    @property
    def essence(self) -> frozenset[str]:
        """A message that has all of these says the same."""
        return self.telling if len(self.telling) > 1 else self.words


class Match(NamedTuple):
    """It is a retelling unless the user still says each of these groups of words somewhere."""

    claim: Claim
    groups: list[frozenset[str]]


def sentences_of(text: str) -> Iterator[Sentence]:
    """A line of code is one sentence."""
    at, is_fenced = 0, False
    for line in text.split("\n"):
        if _FENCE.match(line):
            is_fenced = not is_fenced
        elif is_fenced and _CODE.search(code := line.strip()):
            yield Sentence(start := at + line.index(code), start + len(code), code, True)
        else:
            yield from (Sentence(at + start, at + end, line[start:end]) for start, end in sentences(line))
        at += len(line) + 1


class Claims:
    def __init__(self, loss: Loss) -> None:
        self.kept = words.words_of(loss.kept)
        self._words_of = lru_cache(1)(words.words_of)  # Each sentence is put to two tests in a row.
        found = (claim for weight, text in loss.texts for claim in self._claims_in(weight, text))
        self.all = list({(claim.level, claim.words): claim for claim in found}.values())
        personal = (each for each in self.all if each.level == Level.PRIVATE and _FIRST_PERSON.search(each.text))
        self.alphabets = {words.alphabet_of(claim.text) for claim in personal}
        self._by_word = defaultdict[str, list[Claim]](list)
        for claim in sorted(self.all, key=lambda claim: -claim.level):
            for word in claim.telling or claim.words - self.kept:
                if len(self._by_word[word]) < MOST_CLAIMS_A_WORD:
                    self._by_word[word].append(claim)

    @property
    def sought(self) -> list[str]:
        """No text matches without one of these words."""
        return list(self._by_word)

    def may_match(self, text: str) -> bool:
        return not words.words_of(text).isdisjoint(self._by_word)

    def matches(self, sentence: Sentence) -> Iterator[Match]:
        """Code is made of words that say nothing of the user, apart from its strings, comments and numbers."""
        said = self._words_of(sentence.text)
        if not (near := self._near(said)):
            return
        refers_back, addresses = bool(_REFERS_BACK.search(sentence.text)), sentence.addresses_the_user
        if sentence.is_code:
            said = words.words_of(" ".join(_QUOTED.findall(sentence.text)))
        elif "`" in sentence.text and not (addresses or refers_back):
            said = words.words_of(_INLINE_CODE.sub(" ", sentence.text)) | words.codes_among(said)
        for claim in giving_way(near):
            shared, telling = claim.words & said, claim.telling & said
            share = words.weight(shared) / words.weight(claim.words)
            if claim.level == Level.PRIVATE:
                is_enough = not claim.is_of_long_text or words.weight(shared) > 1 or bool(telling & claim.marks)
            else:
                is_echo = bool(claim.marks & telling) or (share >= NEARLY_ALL and len(shared) > 2)
                is_enough = refers_back or (claim.level == Level.NAMED and is_echo)
            groups = [frozenset([word]) for word in telling] if is_enough else []
            is_whole = (
                share >= (MOST_OF_IT if claim.telling or addresses else 1) and len(shared) > 1 and shared - self.kept
            )
            if claim.level == Level.PRIVATE and is_whole:
                groups.append(claim.essence)
            if groups:
                yield Match(claim, groups)

    def passed_on(self, sentence: Sentence) -> frozenset[str]:
        """Its telling words that a lost reply had, which may have taken them from something that is still there."""
        said = self._words_of(sentence.text)
        return said & {word for claim in self._near(said) if claim.level < Level.PRIVATE for word in claim.telling}

    def is_stated_in(self, sentence: Sentence) -> bool:
        """For the user's own words, of which only those that say the same go."""
        said = words.words_of(sentence.text)
        for claim in self._near(said):
            shared = claim.words & said
            is_all = words.weight(shared) >= MOST_OF_IT * words.weight(claim.words) and claim.telling <= said
            is_personal = _FIRST_PERSON.search(sentence.text) and not sentence.is_impersonal_request
            if claim.stands_alone and is_all and shared - self.kept and (is_personal or len(claim.telling) > 1):
                return True
        return False

    def _near(self, said: frozenset[str]) -> list[Claim]:
        return list(dict.fromkeys(claim for word in said if word in self._by_word for claim in self._by_word[word]))

    def _claims_in(self, weight: Weight, text: str) -> Iterator[Claim]:
        parts = [(each, words.words_of(each.text)) for each in sentences_of(text.replace(OMISSION, "\n"))]
        is_long = len(words.telling({word for _sentence, said in parts for word in said})) > LONG_TEXT_WORDS
        for sentence, said in parts:
            if said - self.kept:
                marks, level = words.codes_among(said), _level(weight, sentence)
                marks |= words.names_in(sentence.text) if weight in ("private", "reply") else frozenset()
                telling, is_personal = words.telling(said), _FIRST_PERSON.search(sentence.text)
                says_much = bool(len(parts) == 1 or is_personal or words.weight(telling) > 2 or words.codes_among(said))
                stands_alone = says_much and (len(parts) == 1 or len(telling) > 1)
                yield Claim(sentence.text, level, said, telling - self.kept, marks, is_long, says_much, stands_alone)


def _level(weight: Weight, sentence: Sentence) -> Level:
    if weight != "chat":
        return {"private": Level.PRIVATE, "reply": Level.NAMED, "background": Level.BACKGROUND}[weight]
    return Level.BACKGROUND if sentence.is_code else Level.NAMED if sentence.is_impersonal_request else Level.PRIVATE
