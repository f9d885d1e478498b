"""Words that show what sort of statement a text is, and how far it is meant to reach."""

import re

from memory.facts.models import Kind
from retrieval.sentences import SENTENCE
from retrieval.tokens import fold, is_unspaced, terms


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_ORDER = (
    r"(?:answer|reply|respond|write|speak|talk|use|avoid|keep|be|give|include|add|explain|translate|format|cite|show"
    r"|call|address|refer|ask|start|end|make|put|say|tell|remind|stop|check|mention|suggest|recommend)"
)
_INSTRUCTION = _any_of(
    rf"^(?:(?:please|from now on|in (?:the )?future|going forward),? )*(?:always|never|don't|do not|{_ORDER}) ",
    r"^(?:not )?to \w|^you(?:'re| are| should| must| will| have to| need to)\b|\b(?:want|like|need) you to\b",
    r"^(?:请|你|以后|今后|从现在|每次|总是|始终|永远|一律|不要|别(?![人的墅名])|不许|用(?!户)|回答|回复|叫我|称呼我)",
)
_PREFERENCE = _any_of(
    r"\b(?:prefers?|likes?|loves?|hates?|dislikes?|favou?rite|can't stand|would rather)\b",
    r"喜欢|讨厌|偏好|最爱|爱[吃喝]|不[吃喝]",
)
_INTEREST = _any_of(r"\b(?:interested in|hobby|hobbies|enjoys?|(?:i'm|am) (?:into|learning))\b", r"爱好|兴趣|在学")
_FIRST_PERSON = _any_of(r"\b(?:i|my|me|mine|we|our)\b", "我")
_HEALTH = _any_of(
    r"allerg|anaphyla|intoleran|diabet|c(?:o)?eliac|epilep|asthma|pregnan|vegan|vegetarian|halal|kosher|gluten",
    r"\b(?:can't|cannot|don't|doesn't|mustn't|not|never) (?:eat|drink)\b|wheelchair|blood thinner|colou?r.?blind",
    r"\bmedic(?:ation|ine)|\bprescri|\d ?mg\b|服用|服药|吃药",
    r"过敏|過敏|不耐受|糖尿病|癫痫|哮喘|怀孕|素食|吃素|清真|忌口|不能?[吃喝]|轮椅|色盲",
)
_OWN_NAME = _any_of(r"^my name is\b|^我(?:的名字[是叫]|叫)")
_REPLY_STYLE = _any_of(
    r"\b(?:prefers?|likes?|wants?|hates?|dislikes?)\b.{0,40}"
    r"\b(?:answers|replies|responses|explanations|bullet|emojis?|metric|units)\b",
    r"(?:喜欢|偏好|希望|讨厌).{0,12}(?:回答|回复|解释|表情)",
)
_GENERAL = _any_of(
    r"\b(?:always|never|from now on|going forward|in (?:the )?future|in general|by default|whenever|every time|prefer"
    r"|(?:all|every|any|future) (?:of )?(?:our |my |your )?(?:future )?(?:chats?|conversations?)|when i ask|call me)\b",
    r"以后|以後|今后|从现在|从今|总是|始终|永远|一律|一直|每次|每当|默认|所有(?:的)?(?:对话|聊天)|我更?喜欢|叫我|称呼我",
    r"\b(?:siempre|nunca|toujours|jamais|désormais|immer|niemals|sempre|altijd|nooit|всегда|никогда)\b|いつも|常に|항상",
)
_THIS_CHAT = _any_of(
    r"\b(?:(?:in|for|during|of) this (?:chat|conversation|session|thread|task|exercise)|just this once)\b",
    r"\b(?:this|(?:in|for) our) (?:story|scenario|scene|game|campaign)",
    r"(?:这[个次段轮]|本[次轮]?|当前)(?:对话|聊天|会话|任务)|这个故事",
)
_ROLE_PLAY = _any_of(r"\brole[- ]?play\w*\b(?! game)|角色扮演(?!游戏)")
_FICTION = _any_of(
    _ROLE_PLAY.pattern,
    r"\b(?:(?:let's|please) pretend|pretend (?:that |to be |you|i|we)|stay in character"
    r"|in (?:this|our) (?:story|scene|game|campaign)|your character|dungeon master"
    r"|play the (?:role|part))",
    r"扮演(?!游戏)|假装(?:你|我们?是)|假设你|(?:这个?|以下|上述|以上|角色|人物|背景|故事)的?[设設]定|你的人设|跑团|这个故事[里中]",
)
_END_OF_FICTION = _any_of(
    r"\b(?:out of character|in real life|(?:stop|end|enough)(?: of)?(?: the)? (?:role[- ]?play\w*|pretending))\b",
    r"(?:结束|退出|停止)(?:角色)?扮演|扮演结束|现实[中里]",
)
_MEMORY_QUIZ = _any_of(
    r"\b(?:do|did|don't) you (?:still )?(?:remember|recall)\b|\bdid i (?:ever )?(?:tell|mention|say)\b",
    r"记不记得|记得.{0,100}[吗么?]",
)
_QUESTION = _any_of(r"\?[^\w?]*$|[吗呢么]\W*$")
_CHANGE = _any_of(
    r"\b(?:now|no longer|any ?more|moved?|switch\w*|chang\w+|quit|left|stopped|instead|actually|new|these days"
    r"|gave up|broke up|divorced|sold|became|joined|started|don't|not)\b",
    r"现在|不再|已经|搬|换|改|辞|离|戒|其实|新|卖|转|调|不",
)
_EVERYDAY = frozenset(
    terms("use like love work want need know make go think good new not no time day one 喜欢 工作 使用")
)


def plain(text: str) -> str:
    return fold(text).replace("’", "'")


def kind_of(text: str) -> Kind:
    text = plain(text)
    for kind, cue in ((Kind.INSTRUCTION, _INSTRUCTION), (Kind.INTEREST, _INTEREST), (Kind.PREFERENCE, _PREFERENCE)):
        if cue.search(text):
            return kind
    return Kind.PROFILE if _FIRST_PERSON.search(text) else Kind.NOTE


def is_essential(text: str, kind: str) -> bool:
    """Whether any reply could go wrong without it, although the question shares no word with it."""
    return is_about_replies(text, kind) or is_about_health(text) or bool(_OWN_NAME.search(plain(text)))


def is_about_health(text: str) -> bool:
    return bool(_HEALTH.search(plain(text)))


def is_about_replies(text: str, kind: str) -> bool:
    return kind == Kind.INSTRUCTION or bool(_REPLY_STYLE.search(plain(text)))


def is_telling(term: str) -> bool:
    """One Chinese character is only part of a word, and an everyday word is about nothing."""
    return term not in _EVERYDAY and (len(term) > 1 or not is_unspaced(term))


def speaks_of_self(text: str) -> bool:
    return bool(_FIRST_PERSON.search(plain(text)))


def is_stated_generally(text: str) -> bool:
    return bool(_GENERAL.search(plain(text)))


def is_for_this_chat(text: str) -> bool:
    return bool(_THIS_CHAT.search(plain(text))) or is_fiction(text)


def is_fiction(text: str) -> bool:
    return bool(_FICTION.search(plain(text)))


def names_role_play(text: str) -> bool:
    return bool(_ROLE_PLAY.search(plain(text)))


def tells_of_change(text: str) -> bool:
    return bool(_CHANGE.search(plain(text)))


def leaves_fiction(text: str) -> bool:
    return bool(_END_OF_FICTION.search(plain(text)))


def is_memory_quiz(sentence: str) -> bool:
    return bool(_MEMORY_QUIZ.search(plain(sentence)))


def may_state_something(text: str) -> bool:
    """False for nothing but questions, unless one speaks of its asker, as "What suits my dog Rex?" does."""
    sentences = [each for each in SENTENCE.findall(plain(text)) if each.strip() and not is_memory_quiz(each)]
    return any(not _QUESTION.search(each) or speaks_of_self(each) for each in sentences)


def sentence_around(text: str, words: str) -> str:
    """The whole sentences in which these words of the text stand."""
    start = text.index(words)
    near = SENTENCE.finditer(text, max(0, start - 300), start + len(words) + 300)
    return "".join(each[0] for each in near if each.end() > start and each.start() < start + len(words))
