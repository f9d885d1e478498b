"""Finds the relation in a simple sentence, so that facts made with no model also form a graph and supersede."""

import re
from dataclasses import replace
from typing import NamedTuple

from memory.facts.claims import Claim
from memory.facts.models import USER, Kind
from memory.facts.rules import cues, kinship
from memory.facts.rules.clauses import clauses_of
from retrieval.tokens import fold


class _Pattern(NamedTuple):
    sentence: re.Pattern[str]
    relation: str  # Empty if the sentence names it.
    object_kind: str
    exclusive: bool


def _pattern(sentence: str, relation: str, object_kind: str, exclusive: bool = True) -> _Pattern:
    return _Pattern(re.compile(sentence, re.IGNORECASE), relation, object_kind, exclusive)


_NAME = r"(?-i:[A-ZÀ-Þ][\w.-]{0,40}(?: [A-ZÀ-Þ][\w.-]{0,40}){0,3})"
_WHO = rf"(?P<subject>{_NAME}|we|i)"
_WHOSE = rf"(?:my|our|(?P<subject>{_NAME})'s)"
# One value only: superseding a sentence that says two things would lose the other.
_VALUE = r"(?P<object>(?:(?! (?:and|but|with|because|when|not|for|during|on|until) )(?!not )[^,;:.]|\.\w){1,60}?)"
_TIE = rf"(?:(?:best|older|younger|little|big) )?(?:{kinship.ENGLISH})"
_TIES = rf"(?P<relation>{_TIE}(?:'s {_TIE})?)"
_LATELY = r"(?:'ve| have| has)?(?: now| just| recently| currently)?"
_NOW = r"(?: now| these days| (?:last|this) \w+)?"

_ZH_WHO = r"(?P<subject>我们?|(?![你他她它我])(?:(?![不没想要曾以的])\w){1,8}?)"
_ZH_VALUE = r"(?P<object>(?:(?![和但也还的不])[\w .-]){1,20}?)"
_ZH_TIES = rf"(?P<relation>(?:{kinship.CHINESE})(?:的(?:{kinship.CHINESE}))?)"
_ZH_LATELY = r"(?:现在|目前|最近|已经|刚刚?)?"
_ZH_ATTRIBUTE = r"最[喜爱]\w{1,8}?|生日|名字|地址|电话|手机号|邮箱|\w{1,6}?(?:号码|密码|尺码)"
_ATTRIBUTE = r"favou?rite [\w ]{1,30}?|(?:\w+ ){0,2}(?:name|birthday|address|number|code|size|email|age|time ?zone)"

_PATTERNS = (
    _pattern(rf"{_WHO}{_LATELY} works? on {_VALUE}{_NOW}", "works on", "thing", exclusive=False),
    _pattern(rf"{_WHO}{_LATELY} (?:lives? in|moved(?: back)? to) (?P<object>{_NAME}){_NOW}", "lives in", "place"),
    _pattern(rf"{_WHO}{_LATELY} works? (?:at|for) {_VALUE}{_NOW}", "works at", "organisation", exclusive=False),
    _pattern(rf"{_WHO}(?:'m| am| is) married to (?P<object>{_NAME})", "married to", "person"),
    _pattern(rf"{_WHOSE} {_TIES}(?:'s name)? is (?:called |named )?(?P<object>{_NAME})", "", "person", False),
    _pattern(rf"(?P<object>{_NAME}) is {_WHOSE} {_TIES}", "", "person", exclusive=False),
    _pattern(rf"{_WHOSE} (?P<relation>{_ATTRIBUTE}) is (?:now )?{_VALUE}{_NOW}", "", ""),
    _pattern(rf"{_ZH_WHO}的?{_ZH_TIES}(?:的名字[是叫]|名?叫){_ZH_VALUE}", "", "person", exclusive=False),
    _pattern(rf"{_ZH_VALUE}是{_ZH_WHO}的?{_ZH_TIES}", "", "person", exclusive=False),
    _pattern(rf"{_ZH_WHO}{_ZH_LATELY}(?:住在|搬到了?|搬去了?|搬回了?){_ZH_VALUE}了?", "住在", "place"),
    _pattern(rf"{_ZH_WHO}{_ZH_LATELY}在{_ZH_VALUE}(?:工作|上班)了?", "工作于", "organisation", exclusive=False),
    _pattern(rf"{_ZH_WHO}的?(?P<relation>{_ZH_ATTRIBUTE})(?:是|改成了?|换成了?){_ZH_VALUE}了?", "", ""),
)
# "My sister Ana …" names a tie on the way to saying something else.
_IN_PASSING = re.compile(rf"\b(?i:my|our) (?P<tie>{_TIE}),? (?P<name>(?!I\b){_NAME}),?")
_ZH_IN_PASSING = re.compile(
    rf"我的?(?P<tie>{kinship.CHINESE})(?P<name>(?:(?![的叫是在和也很不都现最已对住搬]|目前|刚)\w){{2,8}}?){_ZH_LATELY}(?:住在|搬[到去回]|在|喜欢)"
)
# As a model writes of the user.
_NO_SUBJECT = re.compile(r"(?i:lives|works|moved) (?:in|at|for|on|to) |住在|在.{1,20}(?:工作|上班)")
_POSSESSIVE = "'s"
_THE_USER = {"i", "we", "我", "我们"}
_NOBODY = {"he", "she", "it", "they", "you", "this", "that", "他", "她", "它", "你", "这", "那"}


def understand(text: str) -> Claim:
    claim = Claim(text, cues.kind_of(text))
    sentence = text.replace("’", "'").rstrip(".!。！ ")
    for tie, name in _IN_PASSING.findall(sentence):
        _relate(claim, USER, tie, name.rstrip("."), "person")
    sentence = _IN_PASSING.sub(r"\g<name>", sentence)
    if found := _ZH_IN_PASSING.match(sentence):
        _relate(claim, USER, found["tie"], found["name"], "person")
        sentence = sentence[found.start("name") :]
    if _NO_SUBJECT.match(sentence):
        sentence = f"{'I ' if sentence[0].isascii() else '我'}{sentence}"
    for pattern in _PATTERNS if claim.kind != Kind.INSTRUCTION else ():
        if found := pattern.sentence.fullmatch(sentence):
            subject, value = found["subject"] or USER, found["object"].strip()
            if _NOBODY.isdisjoint((subject.lower(), value.lower())):
                subject = USER if subject.lower() in _THE_USER else subject
                _relate(claim, subject, pattern.relation or found["relation"], value, pattern.object_kind)
                is_tie = pattern.object_kind == "person"
                claim.exclusive = pattern.exclusive or (not is_tie and _moves_on(sentence))
            break
    if claim.kind in (Kind.PROFILE, Kind.NOTE) and any(each["kind"] in ("person", "pet") for each in claim.entities):
        claim.kind = Kind.RELATION
    claim.essential = cues.is_essential(text, claim.kind)
    return claim


def claims_in(text: str) -> list[Claim]:
    """One for each thing that it says, with the words that say it as its quote."""
    if cues.kind_of(text) == Kind.INSTRUCTION or cues.is_for_this_chat(text):
        return [replace(understand(text), quote=text)]
    return [replace(understand(each.text), quote=each.words) for each in clauses_of(text)]


def parts_of(claim: Claim) -> list[Claim]:
    """Of a model's claim that says several things. Each takes the entities and relations that it names."""
    parts = claims_in(claim.text)
    if len(parts) == 1:
        return [claim]
    is_unexplained = claim.essential and not any(each.essential for each in parts)
    for part in parts:
        said = fold(part.text)
        if own := [each for each in claim.relations if fold(each[0]) in said and fold(each[2]) in said]:
            part.relations = own
        part.entities = [each for each in claim.entities if fold(each["name"]) in said] or part.entities
        part.kind = claim.kind if part.kind == Kind.NOTE else part.kind
        part.essential |= is_unexplained
        part.message, part.quote, part.local, part.replaces = claim.message, claim.quote, claim.local, claim.replaces
    return parts


def sentence_for(subject: str, relation: str, value: str) -> str:
    if not relation.isascii():
        return f"{subject or '我'}{f'的{relation}是' if kinship.is_tie(relation) else relation}{value or '我'}"
    if kinship.is_tie(relation):
        return f"{subject + _POSSESSIVE if subject else 'My'} {relation} is {value or 'me'}"
    return f"{subject} {relation} {value or 'me'}" if subject else f"{relation.capitalize()} {value}"


def _moves_on(sentence: str) -> bool:
    return re.search(r"\bnow\b|现在", sentence) is not None


def _relate(claim: Claim, subject: str, relation: str, value: str, kind: str) -> None:
    """A value with no kind, such as a date, is not an entity."""
    if kinship.split(relation)[0].keys() & kinship.PETS and kind:
        kind = "pet"
    claim.relations.append([subject, relation.lower(), value])
    for name, its_kind in ((subject, "person"), (value, kind)):
        if name and its_kind and all(each["name"] != name for each in claim.entities):
            claim.entities.append({"name": name, "kind": its_kind, "aliases": []})
