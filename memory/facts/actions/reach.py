"""Whether something said holds everywhere, or only in its own conversation."""

from django.db.models.functions import Left

from conversations.models import Message, Role
from memory.facts.models import Kind
from memory.facts.rules import cues

# How many of the user's messages back the start of a role-play counts: for what a model noted, and for a "remember…".
LOOK_BACK, JUST_BEFORE = 50, 4
OPENING = 500  # Characters.


def is_local(message: Message, words: str, kind: str) -> bool:
    """For what a model noted. `words` are those of the message that say it."""
    if cues.is_for_this_chat(words) or (kind == Kind.INSTRUCTION and not cues.is_stated_generally(words)):
        return True
    return _is_in_role(message, words, LOOK_BACK)


def is_plainly_local(message: Message, words: str) -> bool:
    """For what the user asked to be remembered."""
    return cues.is_for_this_chat(words) or _is_in_role(message, words, JUST_BEFORE)


def _is_in_role(message: Message, words: str, look_back: int) -> bool:
    """To take a real allergy for a character's is the worse mistake."""
    if cues.is_about_health(words):
        return False
    so_far = Message.objects.filter(
        conversation_id=message.conversation_id,
        seq_id__lte=message.seq_id,
        on_branch=True,
        role__in=[Role.USER, Role.SYSTEM],
    )
    for role, opening in so_far.order_by("-seq_id").values_list("role", Left("content", OPENING))[:look_back]:
        if cues.leaves_fiction(opening):
            return False
        # "Play the role of a travel agent" is how many integrations begin, and their users are real.
        if cues.is_fiction(opening) if role == Role.USER else cues.names_role_play(opening):
            return True
    return False
