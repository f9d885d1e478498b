"""Where the user still says some words, in which case a reply that has them retells nothing that is lost."""

from functools import cache

import numpy as np
from django.db.models import Q

from conversations.actions.citations import MESSAGE
from conversations.actions.deletion import LONG_AGO
from conversations.models import Conversation
from conversations.visibility import Visibility
from forgetting import words
from knowledge.forgetting import DOCUMENT
from knowledge.models import IN_USE, Passage
from memory.index import ScopeIndex, open_index

Witness = tuple[str, int]  # A citation's kind and target.


def holding(index: ScopeIndex, terms: list[str]) -> np.ndarray:
    """For each item, whether it has any of the terms."""
    found = np.zeros(len(index.items), bool)
    for at in range(0, len(terms) if len(found) else 0, 60):
        found |= index.per_item(index.keywords.match(terms[at : at + 60]).scores()) > 0
    return found


class Witnesses:
    def __init__(self, scope_id: int) -> None:
        self._scope_id = scope_id
        self._messages, self._passage = cache(self._find_messages), cache(self._find_passage)
        self._visibility = cache(Visibility.of)
        self._staging = Conversation.objects.filter(staged_at__gt=LONG_AGO)

    def of(self, group: frozenset[str], conversation: Conversation) -> Witness | None:
        """One that this conversation's model could be given."""
        ids, chats, are_recallable = self._messages(group, self._visibility(conversation))
        if len(usable := ids[are_recallable | (chats == conversation.pk)]):
            return MESSAGE, int(usable.max())
        has_files = conversation.has_documents or conversation.chosen_collections
        return self._passage(group, conversation) if has_files else None

    def _find_messages(
        self, group: frozenset[str], visibility: Visibility
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        with open_index(self._scope_id) as index:
            items = index.items
            says = index.seen(visibility) & items["by_user"] & items["on_branch"]
            for chat, last_seq in self._staging.values_list("pk", "last_seq"):  # Their lists may never be stored.
                says &= (items["conversation"] != chat) | (items["seq"] <= last_seq)
            for word in group:
                says &= _has(index, word)
            return items["id"][says], items["conversation"][says], items["recallable"][says]

    def _find_passage(self, group: frozenset[str], conversation: Conversation) -> Witness | None:
        files = Q(document__collection__conversation=conversation)
        passages = Passage.objects.filter(IN_USE, files | Q(document__collection__in=conversation.chosen_collections))
        for word in group:
            passages = passages.filter(text__icontains=word)
        found = (pk for pk, text in passages.values_list("pk", "text")[:20] if group <= words.words_of(text))
        return next(((DOCUMENT, pk) for pk in found), None)


def _has(index: ScopeIndex, word: str) -> np.ndarray:
    """A number counts only as it is: the first of its groups could be any number."""
    return holding(index, [word] if word.isdecimal() else words.in_the_index(word))
