"""Finds withheld words for their owner. No index has them."""

from conversations.models import Message
from conversations.visibility import Visibility
from memory.hits import Hit
from memory.search import Result
from retrieval.snippets import snippet
from retrieval.tokens import terms

MOST_RESULTS = 20


def search_withheld(visibility: Visibility, text: str) -> list[Result]:
    wanted, results = terms(text, stop_words=False), []
    for message in (
        Message.objects.withheld_in(visibility.scope.pk).filter(
            visibility.where("conversation__project"), on_branch=True, conversation__temporary=False
        )
        if wanted
        else ()
    ):
        hidden = " ".join(message.content[start:end] for start, end in message.withheld or ())
        if set(wanted) & set(terms(hidden)) and set(wanted) <= set(terms(message.content)):
            chat, said = message.conversation, (message.seq_id, message.role, message.name, message.content)
            hit = Hit(message.pk, chat.public_id, chat.title, *said, message.created_at)
            results += [] if chat.has_expired else [Result(hit, snippet(message.content, wanted), 1.0)]
    return results[-MOST_RESULTS:][::-1]
