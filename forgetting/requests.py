"""Finds "forget…" and "忘掉…" in a user's message."""

import re

from retrieval.sentences import sentences

# In a longer message such words are likelier to be pasted than meant.
LONGEST_MESSAGE = 600

_HINTS = ("forget", "remembering", "memory", "忘", "记", "記")
_ENGLISH = re.compile(
    r"(?:(?:please|pls|ok(?:ay)?|oh|hey|also|and|actually|now|just|btw|sorry|wait)[,:! ]+){0,4}"
    r"(?:(?:can|could|would|will) you (?:please |just )?"
    r"|i(?: want| need|['’]d like| would like) you to |you (?:can|should) )?"
    r"(?:(?:forget|stop remembering) (?P<topic>.+)"
    r"|(?:delete|erase|remove|wipe) (?P<removed>.+) from (?:your )?memory\b.*)",
    re.IGNORECASE,
)
_CHINESE = re.compile(
    r"(?:(?:对了|另外|还有|好的?|算了)[，, ]*){0,2}(?P<polite>(?:请|請|麻烦|你|您|帮我|给我|能不能|可以){0,4})"
    r"(?:(?P<verb>忘掉|(?:别|不要|不用|不必)再?[记記](?:着|住|得)?(?![错得])|忘[记記了]了?)(?P<topic>.+)"
    r"|[把将](?P<moved>.+?)(?:都|全|给){0,2}(?:忘掉|忘了|忘记|从(?:你的)?记忆[里中]删[掉除])了?吧?\W*"
    r"|删[掉除](?P<removed>.+)的记忆.*)"
)
_OF_THE_USERS = re.compile(r"\b(?:my|me|i|our)\b|我", re.IGNORECASE)
_NEXT_CLAUSE = re.compile(r"[,;，；—]| - | and (?:just|let|start|tell|write)\b", re.IGNORECASE)
_POINTER = re.compile(
    r"(?:about )?(?:that|this|(?:what|that) i (?:just )?(?:said|told you|wrote)(?: that| this)?"
    r"|i (?:ever )?(?:said|told you|mentioned) (?:that|this)"
    r"|my (?:last|previous) message)|我?刚[才刚](?:说|讲)?的(?:话|内容|那句话?)?|[这那](?:件事|句话?|个|条)",
    re.IGNORECASE,
)
_IDIOM = re.compile(
    r"(?:about |all )?(?:it|everything|all|them|about it)|.*\b(?:instructions?|rules|prompt)\b.*"
    r"|[它他她]|一切|过去|烦恼|.*(?:指令|设定|怎么|如何).*",
    re.IGNORECASE,
)
_FRAME = re.compile(
    r"^(?:(?:all |everything |anything |what |whatever )?(?:that )?(?:(?:i|you)(?:['’]ve| have| ever| just)? "
    r"(?:said|told you|mentioned|know|wrote|shared) )?(?:about |regarding |that )?)"
    r"|^(?:所有)?(?:我(?:之前|以前|刚才)?(?:跟你|和你)?(?:说|提|讲|告诉)[过到]?你?的)?(?:关于|有关)?"
    r"|(?:这件事|的事情?|的一切|的信息)$",
    re.IGNORECASE,
)
_ENDING = re.compile(r"(?:[\s.!?。！？]|,? please|吧|了|好吗|吗){1,8}$", re.IGNORECASE)


def topic_in(text: str) -> str | None:
    """Empty if it points at the message before, and None if it does not ask to forget."""
    if len(text) > LONGEST_MESSAGE or not any(map(text.lower().__contains__, _HINTS)) or "```" in text:
        return None
    topics = (_topic(text[start:end]) for start, end in sentences(text))
    return next((topic for topic in topics if topic is not None), None)


def _topic(sentence: str) -> str | None:
    if not (asked := _ENGLISH.fullmatch(sentence) or _CHINESE.fullmatch(sentence)):
        return None
    parts = asked.groupdict()
    topic, *rest = _NEXT_CLAUSE.split(_ENDING.sub("", parts["topic"] or parts["removed"] or parts["moved"]), maxsplit=1)
    topic = _ENDING.sub("", topic).strip()
    # 忘了带钥匙 tells of forgetting, and does not ask for it.
    is_told = (parts.get("verb") or "").startswith(("忘记", "忘記", "忘了")) and not sentence.rstrip("。！").endswith(
        "吧"
    )
    if is_told and not re.search("请|請|麻烦|帮我|给我|能不能|可以", parts["polite"]):
        return None
    # "Forget the tests, just ship it" sets something aside.
    if _IDIOM.fullmatch(topic) or (rest and not _OF_THE_USERS.search(topic)):
        return None
    return "" if _POINTER.fullmatch(topic) else _FRAME.sub("", _FRAME.sub("", topic)).strip() or None
