"""What the wording of a question says that it wants, in English and Chinese."""

import re
from typing import NamedTuple, Self

from retrieval.tokens import terms

# A longer question is mostly pasted. There, and in quotation marks, "I" and "my" are somebody else's.
_OWN_CHARACTERS = 500
_REQUEST_CHARACTERS = 200
_QUOTED = re.compile(r'(?<=.)(?:"[^"]{20,}"|“[^”]{20,}”?)', re.DOTALL)

_TIME = re.compile(
    r"\bwhen\b|how long|(?:what|which) (?:date|time|year|month|day)|how many (?:days|weeks|months|years)"
    r"|什么时候|时间|哪天|哪年|几号|多久"
)
_REPLY = re.compile(
    r"\bdid you\b(?! know)"
    r"|\byou(?:'ve| had| have)? (?:\w+ly |just |once )?(?:said|told|gave|wrote|made|came up|\w{2,}[^e\W]ed)\b"
    r"|\byour (?:\w+ )?(?:advice|answer|suggestions?|recommendations?)\b|\b(?:show|give|send) me\b.{1,80}\bagain\b"
    r"|[你您](?:之前|以前|上次|曾经?|刚才|当时)|[你您][^，。？]{0,4}(?:说|推荐|建议|提到|告诉我?|写)[过的]"
)
_ASKER = re.compile(r"\b(?:i|my|we|our|mine|(?:for|to|about|of) me)\b|(?<![帮给诉])我")
_OWN_AFFAIRS = re.compile(
    r"\b(?:my|our|mine|myself|about me|remind me|last time|earlier)\b"
    r"|\byou remember\b|\bremember\b(?![,:]| that | to )"
    r"|\b(?:did|have|had|was|were|am|(?<!how )do) (?:i|we)\b"
    r"|\b(?:i|we)(?:'ve| have| had| was| were| said| told| went| bought| got| made| took| met| \w{2,}[^e\W]ed)\b"
    r"|(?<![帮给诉教请问替为])我(?!想[问知]|[该要]?怎么|如何)|我的|之前|以前|上次|记得|来着"
)
_CHOICE = re.compile(
    r"\b(?:recommend\w*|suggest\w*|ideas|what are some|recipe|itinerary|where to|worth|looking for"
    r"|(?:what|which|where)\b[^.?!]{0,40}\b(?:(?:should|can|could) (?:i|we)|(?:i|we) (?:should|can|could))"
    r"|(?:what|where)(?:'s| is| would be) an? (?:good|great|nice)(?! way)|help me (?:choose|pick|find|plan|decide))\b"
    r"|^(?:plan|find me) |推荐|建议|帮我(?:选|挑|找|想|制定|安排|规划)|怎么(?:安排|选)|该[^，。]{0,4}(?:什么|哪)"
    r"|(?:什么|哪)[^，。]{0,4}好"
)
_ADVICE = re.compile(
    rf"{_CHOICE.pattern}|\b(?:advi[cs]e|idea|tips|options|(?:should|can|could) (?:i|we)|(?:i|we) (?:can|could|should)"
    r"|(?:best|good) ways?|looking to|help me|for me|would you)\b|比较好|合适|怎么办|该怎么"
)
_ALL = re.compile(
    r"\b(?:every|everything|all)\b|^(?:please )?list\b|\bhow many\b.{0,60}\b(?:i|we|my)\b"
    r"|所有|全部|哪些|列出|列一下|几[个家本次]|多少[个家本次]"
)
# "That man who…" takes for granted that he is known.
_SOMETHING_KNOWN = re.compile(
    r"\b(?:what|who|where|which|about|of|was|is) (?:that|those) \w|那[个位家本些次]|有几[个位]|谁更|谁的"
)

_TALK = r"(?:discuss|talk|chat|speak|spoke|cover|work|ask|say|said)\w*"
_LATELY = r"(?:last time|recently|lately|the other day)"
_LAST_CHATS = re.compile(
    r"\b(?:our|my|the|your) (?:most )?(?:last|latest|previous|recent) (?:few )?(?:chat|conversation|discussion)s?\b"
    r"|\bwhere (?:were we|(?:did )?(?:we|i) (?:left off|leave off|stop(?:ped)?|got to|get to))\b"
    rf"|\b(?:we|you and i)(?:'ve| were| have)?(?: been)? (?:last {_TALK}|{_TALK}[^.?!]{{0,40}}\b{_LATELY})\b"
    rf"|\bwhat (?:did|was|have) i (?:been )?{_TALK}[^.?!]{{0,12}}\b{_LATELY}|\blast time,? we\b"
    rf"|\bwhat (?:did|were|have) we (?:been )?{_TALK}(?: about| on)?(?: before| earlier)?\W{{0,3}}$"
    r"|\b(?:continue|pick up|carry on|resume|recap)\b[^.?!]{0,30}\blast time\b"
    r"|(?:上一?[次回]|最近|之前|前几天)(?:我们|咱们|咱俩|跟你|和你|我|都|在|的){0,3}(?:聊|说到|谈|讨论|对话|话题)"
    r"|(?:接着|继续)[^，。]{0,3}(?:上一?[次回]|之前)|聊到哪|聊过(?:些?什么|啥|哪些)"
)
_ABOUT_TALKING = re.compile(
    rf"\b(?:{_TALK}|{_LATELY}|last|latest|previous|recent|few|conversations?|le(?:ft|ave)|off|stop\w*|got|continue|pick"
    r"|carry|resume|recap|summari[sz]e|earlier|remind|remember|tell|topics?|things?|let|hi|hello|hey)\b"
    r"|上一?[次回]|最近|之前|前几天|咱|聊天?|说到|谈|讨论|对话|话题|内容|接着|继续|总结|记得|你好|[到跟儿里下]"
)


class Intent(NamedTuple):
    asks_time: bool
    asks_for_reply: bool  # For what the model said.
    is_about_asker: bool
    is_about_own_affairs: bool  # More than that: not "how do I…" or "tell me…".
    asks_advice: bool
    asks_for_choice: bool  # The kind of advice that turns on taste.
    asks_for_all: bool
    points_to_something: bool
    asks_for_last_chats: bool
    has_subject: bool  # Other than the last chats.

    @classmethod
    def of(cls, folded: str) -> Self:
        text = _QUOTED.sub(" ", _request(folded)).replace("’", "'")
        patterns = (_TIME, _REPLY, _ASKER, _OWN_AFFAIRS, _ADVICE, _CHOICE, _ALL, _SOMETHING_KNOWN, _LAST_CHATS)
        found = [pattern.search(text) is not None for pattern in patterns]
        return cls._make([*found, not found[-1] or bool(terms(_ABOUT_TALKING.sub(" ", text), stop_words=False))])


def _request(folded: str) -> str:
    """Of a long text, the first line and the last sentence, where they are short."""
    if len(folded) <= _OWN_CHARACTERS:
        return folded
    last = re.split(r"\n|[.。](?=.)", folded[-_OWN_CHARACTERS:].strip())[-1]
    return "\n".join(part for part in (folded.partition("\n")[0], last) if len(part) <= _REQUEST_CHARACTERS)
