"""What a question asks for: its terms, whose words it wants, and of which dates."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from memory.ranking.history import speaker_id
from memory.ranking.wording import FIRST_PERSON
from retrieval.followups import clip, in_context
from retrieval.tokens import UNSPACED_RUN, WORD, fold, terms

CONTEXT_WEIGHT = 0.6
RELATED_WEIGHT = 2.0
# After small talk or background, the last sentence says what is wanted.
PREAMBLE_WEIGHT = 0.5
_END_CHARACTERS = 600

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")
_ASKS_TIME = re.compile(
    r"\bwhen\b|how long|(?:what|which) (?:date|time|year|month|day)|how many (?:days|weeks|months|years)"
    r"|什么时候|时间|哪天|哪年|几号|多久"
)
_ASKS_QUANTITY = re.compile(r"how (?:many|much|old|often)|多少|几|多[大高]")
_ASKS_MODEL = re.compile(
    r"\bdid you\b(?! know)"
    r"|\byou(?:'ve| had| have)? (?:\w+ly |just |once )?(?:said|told|gave|wrote|made|came up|\w{2,}[^e\W]ed)\b"
    r"|\byour (?:\w+ )?(?:advice|answer|suggestions?|recommendations?)\b"
    r"|[你您](?:之前|以前|上次|曾经?|刚才|当时)|[你您][^，。？]{0,4}(?:说|推荐|建议|提到|告诉我?|写)[过的]"
)


@dataclass(frozen=True)
class Question:
    """`context` is what a follow-up leans on. `related` and `linked` are names and messages from the graph."""

    text: str
    now: datetime
    context: str = ""
    related: Sequence[str] = ()
    linked: Mapping[int, float] = field(default_factory=dict)

    @cached_property
    def folded(self) -> str:
        return fold(clip(self.text, _END_CHARACTERS))

    @cached_property
    def asks_time(self) -> bool:
        return bool(_ASKS_TIME.search(self.folded))

    @cached_property
    def asks_quantity(self) -> bool:
        return bool(_ASKS_QUANTITY.search(self.folded))

    @cached_property
    def asks_what_the_model_said(self) -> bool:
        return bool(_ASKS_MODEL.search(self.folded))

    @cached_property
    def is_about_the_asker(self) -> bool:
        return "我" in self.folded or not FIRST_PERSON.isdisjoint(WORD.findall(self.folded))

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
        weights |= dict.fromkeys(terms(self.folded, stop_words=False), PREAMBLE_WEIGHT)
        last_sentence = _SENTENCE_END.split(self.folded.strip().rstrip("。！？"))[-1]
        weights |= dict.fromkeys(terms(last_sentence, stop_words=False), 1.0)
        of_names = terms(" ".join(names))
        return {term: weight for term, weight in weights.items() if term not in of_names} or weights

    def wordings(self, names: Sequence[str]) -> list[str]:
        """The texts to embed: the question, and for one about a speaker, the way they would put it themselves."""
        own = asked = in_context(self.text, self.context)
        for name in names:
            if UNSPACED_RUN.match(name):
                own = own.replace(name, "我")
            else:
                own = re.sub(rf"(?i)\b{re.escape(name)}\b(['’]s)?", lambda match: "my" if match[1] else "I", own)
        return list(dict.fromkeys([asked, own]))
