"""Keeps the questions that the documents could not answer, so that admins can see what is missing."""

import re

from conversations.context.sources import Question
from conversations.models import Message, Role
from knowledge import tasks
from retrieval.tokens import fold

_COURTESY = re.compile(
    r"\b(?:hi|hello|hey|there|thanks?|you|very|so|much|ok(?:ay)?|great|good|morning|bye|yes|no|got it)\b"
    r"|[你您]好|谢谢你?|多谢|好的?|明白了?|知道了|再见|嗯|[\W_]"
)


def note(question: Question, collection_ids: list[int]) -> None:
    conversation = question.conversation
    if conversation.project:  # Its files are as private as a chat's.
        collection_ids = [pk for pk in collection_ids if pk != conversation.project.own_collection]
    if conversation.temporary or not collection_ids or not _COURTESY.sub("", fold(question.text)):
        return
    # A preview of the context has no stored message.
    asked = Message.objects.filter(conversation_id=conversation.pk, seq_id=question.seq_id, role=Role.USER)
    for message_id in asked.values_list("pk", flat=True):
        tasks.record_unanswered.enqueue(message_id, *collection_ids)
