"""Tells, with no model, where users state a taste, a limit or a standing wish."""

import re

LIKING = 1
LIMIT = 2  # What a reply could go against.
WISH = 3  # How replies are to be from now on.

_WHO = r"\b(?:i|we)(?:'d|'ve|'m| would| have| will| do| am)?(?: \w+ly| much| also| just| still)? "
_LIKING = re.compile(
    rf"{_WHO}(?:like(?! to know)|love|enjoy|adore|value)\b|my favou?rite|我[^。！？，]{{0,8}}(?:喜欢|爱[吃喝看听玩])"
)
_TASTE = (
    r"prefer|rather|dislike|hate|detest|despise|loathe|avoid|refuse|oppose|against|boycott|exclusively"
    r"|only|never|always|stick|insist|follow an?|believe in|require|must|(?:stay|steer|keep) (?:away|clear)"
)
_LIMIT = (
    r"(?:do not|don't|cannot|can't|can not|won't|not)"
    r"(?! (?:\w+ly )?(?:know|understand|think|see|remember|sure|get|find|seem|figure|believe|wait))"
)
# These need no "I" before them.
_NOUNS = (
    r"prefer(?:ences?)?|aversion|(?:my|our|tight|limited) (?:budget|diet|religion)|on an? [\w -]{1,20}diet"
    r"|deal.?breaker|(?:not a|big|huge) fan|no (?:interest|patience)|not for me|(?:makes|gives|bothers?|scares?) me"
    r"|allerg(?:y|ies|ic)|intoleran(?:t|ce)|afraid of|scared of|fear of|sensitive to|uncomfortable"
    r"|make me (?:feel|sick)|(?:sea|car|motion )sick(?:ness)?"
    r"|vegan|vegetarian|pescatarian|halal|kosher|gluten|diabet\w+|co?eliac|pregnant|asthma\w*|wheelchair|disabilit\w+"
)
_WISH = re.compile(
    r"(?:^|[.!,;:] |\n|please )(?:always|never|from now on|going forward) (?!mind)"
    r"|(?:以后|今后|从现在).{0,12}[都请要别用只]|一律|永远不要"
)
_ENGLISH = re.compile(rf"{_WHO}(?:{_TASTE}|{_LIMIT})\b|\b(?:{_NOUNS})\b|\bplease (?:do not|don't) ")
_CHINESE = re.compile(
    r"我[^。！？，]{0,8}(?:更喜欢|不太?喜欢|偏[爱好]|讨厌|反感|受不了|怕|习惯|宁[愿可]|坚持|拒绝|避免|只|从来?不"
    r"|晕[车船机]|不(?:太|大|怎么)?[吃喝爱看用穿买坐碰能想要])"
    r"|过敏|不耐受|忌口|吃素|素食|清真|恐高|怀孕|糖尿病|预算|不能[吃喝]"
)


def preference_in(text: str) -> int:
    """The strongest kind that it states, or 0."""
    text = text.lower().replace("’", "'")
    if _WISH.search(text):
        return WISH
    if _ENGLISH.search(text) or (not text.isascii() and _CHINESE.search(text)):
        return LIMIT
    return LIKING if _LIKING.search(text) else 0
