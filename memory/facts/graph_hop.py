"""What the graph tells recall about a question: "my sister's husband" is Tom, and these messages speak of him."""

from typing import NamedTuple

from conversations.visibility import Visibility
from memory.facts.index import links_of
from retrieval.cache import StillLoading
from retrieval.followups import clip

ABOUT_AN_END = 0.5
ON_THE_WAY = 0.3
MOST_FACTS = 20
WAIT_SECONDS = 1.0


class Hop(NamedTuple):
    names: list[str]  # Of the entities that the question reaches but does not spell.
    messages: dict[int, float]  # The sources of the relations walked and of the facts about those entities.


def hop(visibility: Visibility, text: str) -> Hop:
    if not visibility.scope.facts_version:
        return Hop([], {})
    try:
        links = links_of(visibility, WAIT_SECONDS)
    except StillLoading:
        return Hop([], {})
    if not links.graph.edges:
        return Hop([], {})
    walk = links.graph.walk(clip(text))
    ends = [links.graph.entities[key] for key in walk.ends]
    strengths = {fact: ABOUT_AN_END / len(ends) ** 0.5 for end in ends for fact in end.facts[-MOST_FACTS:]}
    strengths |= {edge.fact: ON_THE_WAY / len(ends) ** 0.5 for edge in walk.passed}
    return Hop(
        [name for end in ends for name in (end.name, *end.aliases)],
        {message: strength for fact, strength in strengths.items() for message in links.messages.get(fact, ())},
    )
