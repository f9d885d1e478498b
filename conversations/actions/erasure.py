"""Removing messages' rows, with their places in indexes and the facts that came from them."""

from conversations import signals
from conversations.models import Conversation, Message
from runtime.database import batches


def erase_messages(conversation: Conversation, ids: list[int], scope_goes: bool = False) -> None:
    """Call it with the scope locked."""
    if ids:
        signals.messages_deleting.send(Message, conversation=conversation, ids=ids, scope_goes=scope_goes)
    for batch in batches(ids):
        Message.objects.filter(pk__in=batch).only("pk").delete()
