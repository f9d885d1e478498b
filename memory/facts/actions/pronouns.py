"""A model puts names in place of pronouns. Each is tied to a message that gave it, and goes when that does."""

import re
from collections.abc import Sequence

from conversations.context.text import one_line
from conversations.models import Message
from conversations.visibility import Visibility
from memory.facts.claims import Claim
from memory.facts.models import MOST_CHARACTERS, Fact, Source
from retrieval.tokens import terms

_CAPITALISED = re.compile(r"(?<![A-Za-z])[A-Z][a-zà-ž]+")


def tie(fact: Fact, claim: Claim, read_with: Sequence[Message]) -> None:
    """Call it with the scope locked. The name came from a message of the same call, or through a known fact."""
    if (own := claim.message) is None:
        return
    listed = {each["name"] for each in claim.entities} | {end for each in claim.relations for end in each[::2] if end}
    nearest = sorted(read_with, key=lambda each: (each.pk > own.pk, abs(each.pk - own.pk)))
    near = Visibility.within(fact.scope, fact.project).where("fact__project")
    for name in sorted(listed | set(_CAPITALISED.findall(claim.text))):
        if _spelling(name, own.for_models):
            continue
        candidates = nearest
        if name in listed:
            known = Source.supporting.filter(near, fact__scope_id=fact.scope_id, message__content__icontains=name)
            candidates = [*nearest, *(each.message for each in known.select_related("message").order_by("pk")[:5])]
        for message in candidates:
            if spelling := _spelling(name, message.for_models, any_case=name in listed):
                Source.objects.get_or_create(fact=fact, message=message, defaults={"quote": spelling, "statement": ""})
                break


def names_a_stranger(fact: Fact) -> bool:
    """Whether a statement names an entity that no message does, as when one source gave the name to another."""
    sources = list(fact.sources.select_related("message"))
    stated, said = "\n".join(each.statement for each in sources), "\n".join(each.message.for_models for each in sources)
    return any(_spelling(each["name"], stated) and not _spelling(each["name"], said) for each in fact.entities)


def untie(fact: Fact) -> None:
    """Its statements fall back on the user's own words, wherever they hold any that their message does not."""
    fact.sources.filter(statement="").delete()
    for source in fact.sources.select_related("message"):
        if not set(terms(source.statement)) <= set(terms(f"{source.message.name} {source.message.for_models}")):
            source.statement = one_line(source.quote)[:MOST_CHARACTERS]
            source.save(update_fields=["statement"])


def _spelling(name: str, text: str, any_case: bool = True) -> str:
    pattern = rf"(?<![A-Za-z]){re.escape(name)}(?![A-Za-z])" if name.isascii() else re.escape(name)
    found = re.search(pattern, text, re.IGNORECASE if any_case else 0)
    return found[0] if found else ""
