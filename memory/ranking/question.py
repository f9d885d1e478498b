"""What a question asks for: its terms, whose words it wants, and of which dates."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from memory.ranking.dates import periods
from memory.ranking.history import speaker_id
from memory.ranking.intent import Intent
from retrieval.followups import clip, in_context
from retrieval.tokens import UNSPACED_RUN, WORD, fold, terms

CONTEXT_WEIGHT = 0.6
RELATED_WEIGHT = 2.0
# After small talk or background, the last sentence says what is wanted.
PREAMBLE_WEIGHT = 0.5
_END_CHARACTERS = 600
_MOST_EXACT_NAMES = 3

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")
_ASKING = re.compile(
    r"^\W*(?:please )?(?:wh(?:at|en|ere|ich|o|y)|how|list|show|tell|remind|summari[sz]e|recap)\b"
    r"|[?？吗]|什么|[哪谁几]|多[少久大]|列[出一]|总结",
    re.IGNORECASE,
)
# "Do I need to restart it?" asks for advice, as "Should I…" does. "When do I need to pay?" does not.
_WHETHER_TO = re.compile(
    r"(?:^|[,;:] |\b(?:so|and|but) )do (?:i|we) (?:\w{1,9} )?(?:need|have) to\b|我们?还?(?:需不需要|要不要|是否需要)"
)
_PROPER_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+\b")
_PERSON = re.compile(r"\b(?!(?:an?|the|in|into|from|on|at) )[a-z]+,? [A-Z][a-z]+\b")
# These say that something is to be recalled, and not what.
_FRAMING = re.compile(
    r"^(?:please )?(?:list|show me|remind me|tell me)\b|\bevery(?:thing)?\b|\bdo you (?:remember|know|recall)\b"
    r"|\b(?:i|we|you)(?:['’]ve| have)? (?:ever )?(?:told|tell|mention(?:ed)?|said|say|talk(?:ed)?)\b"
    r"|列出|列一下|所有|全部|(?:说|提到?|聊)过|告诉过?[你我]|还?记得"
)
# In backticks, or spelled as only a name in code is. One that is merely numbered, such as file_2, is a placeholder.
_EXACT_NAME = re.compile(r"`([^`\s]{2,80})`|\b([a-z]{2,}+[A-Z]\w*+|_*+[^\W_]{2,}+_++[^\W\d_]\w*+)", re.ASCII)


@dataclass(frozen=True)
class Question:
    """`context` is what a follow-up leans on. `related` and `linked` are names and messages from the graph."""

    text: str
    now: datetime
    context: str = ""
    related: Sequence[str] = ()
    linked: Mapping[int, float] = field(default_factory=dict)
    favoured: Sequence[int] = ()  # The chats of the project that it is asked in.

    @cached_property
    def folded(self) -> str:
        return fold(clip(self.text, _END_CHARACTERS))

    @cached_property
    def intent(self) -> Intent:
        return Intent.of(self.folded)

    @cached_property
    def exact_names(self) -> list[str]:
        """Names in code that it asks about. A pasted text may be full of them, and asks about none in particular."""
        found = _EXACT_NAME.findall(clip(self.text, _END_CHARACTERS))
        names = dict.fromkeys(quoted or bare for quoted, bare in found if quoted or self._is_short)
        return list(names) if len(names) <= _MOST_EXACT_NAMES else []

    @cached_property
    def proper_names(self) -> list[str]:
        """Those of a short question, as terms."""
        return terms(" ".join(_PROPER_NAME.findall(self.text)), stop_words=False) if self._is_short else []

    @property
    def _is_short(self) -> bool:
        return len(self.text) <= _END_CHARACTERS // 2

    @property
    def may_name_a_person(self) -> bool:
        return bool(self.proper_names and _PERSON.search(self.text))

    @property
    def turns_on_memory(self) -> bool:
        """Whether it asks about the past or for a choice. "Why does my app crash?" counts; "My app crashes" not."""
        sentences = _SENTENCE_END.split(clip(self.text, _END_CHARACTERS))
        asked = Question(" ".join(each for each in sentences if _ASKING.search(each)), self.now)
        intent, today = asked.intent, self.now.date()
        if self.intent.asks_for_last_chats or self.intent.asks_for_reply or self.intent.asks_for_choice:
            return True
        return not (intent.asks_advice or _WHETHER_TO.search(asked.folded)) and any(
            (
                intent.is_about_own_affairs,
                intent.is_about_asker and intent.asks_for_all,
                intent.points_to_something,
                asked.exact_names,
                asked.may_name_a_person,
                list(periods(asked.folded, today, today)),
            )
        )

    def named(self, speakers: Collection[int]) -> list[str]:
        """The names of those of `speakers` that it mentions."""
        if not speakers:
            return []
        runs = UNSPACED_RUN.findall(self.folded)
        pieces = (run[at : at + size] for run in runs for size in (2, 3, 4) for at in range(len(run) - size + 1))
        return [name for name in dict.fromkeys([*WORD.findall(self.folded), *pieces]) if speaker_id(name) in speakers]

    def weighted_terms(self, names: Sequence[str]) -> dict[str, float]:
        """Without the speakers' `names`, which others say far more often than they do themselves."""
        weights = dict.fromkeys(terms(self.context, stop_words=False), CONTEXT_WEIGHT)
        weights |= dict.fromkeys(
            terms(" ".join(self.related), stop_words=False), RELATED_WEIGHT / (len(self.related) or 1) ** 0.5
        )
        subject = _FRAMING.sub(" ", self.folded)
        weights |= dict.fromkeys(terms(subject, stop_words=False), PREAMBLE_WEIGHT)
        last_sentence = _SENTENCE_END.split(subject.strip().rstrip("。！？"))[-1]
        weights |= dict.fromkeys(terms(last_sentence, stop_words=False), 1.0)
        of_names = terms(" ".join(names))
        return {term: weight for term, weight in weights.items() if term not in of_names} or weights

    def wordings(self, names: Sequence[str]) -> list[str]:
        """The texts to embed: the question, and for one about a speaker, the way they would put it themselves."""
        own = asked = in_context(self.text, self.context)
        for number, name in enumerate(names):
            chinese, plain, possessive = ("你", "you", "your") if number else ("我", "I", "my")
            if UNSPACED_RUN.match(name):
                own = own.replace(name, chinese)
            else:
                own = re.sub(rf"(?i)\b{re.escape(name)}['’]s\b", possessive, own)
                own = re.sub(rf"(?i)\b{re.escape(name)}\b", plain, own)
        return list(dict.fromkeys([asked, own]))
