"""An explicit "remember…" becomes a fact in the transaction that stores its message."""

from collections.abc import Sequence
from itertools import islice

from django.utils.translation import gettext as _

from conversations import events
from conversations.context.text import one_line
from conversations.models import Conversation, Message, Role
from memory.facts.actions import learning, reach
from memory.facts.claims import Claim
from memory.facts.models import MOST_CHARACTERS, Kind, Origin
from memory.facts.rules import cues, requests, statements
from retrieval.tokens import terms
from runtime.errors import Refusal

# They are stored with the scope locked.
MOST_PER_CALL = 1000


def take(conversation: Conversation, messages: Sequence[Message]) -> None:
    hinting = (message for message in messages if requests.may_hold_one(message.for_models))
    found = ((message, request) for message in hinting for request in requests.requests_in(message.for_models))
    if len(asked := list(islice(found, MOST_PER_CALL + 1))) > MOST_PER_CALL:
        problem = _("These messages ask for more than %(most)d things to be remembered. Send fewer at a time.")
        raise Refusal("too_large", problem % {"most": MOST_PER_CALL}, 413)
    claims = [claim for message, request in asked if (claim := _claim(conversation, message, request))]
    if learning.learn(conversation.scope_id, claims, Origin.ASKED):
        # The turn that asked goes on with this object.
        conversation.scope.refresh_from_db(fields=["facts_version"])
        events.announce_remembered(conversation)


def _claim(conversation: Conversation, message: Message, request: requests.Request) -> Claim | None:
    earlier = conversation.messages.filter(on_branch=True, seq_id__lt=message.seq_id).order_by("-seq_id")
    source, text, quote = message, request.text, request.quote
    if not text:
        previous = earlier.filter(role=Role.USER).first()
        if previous is None or not previous.recallable or previous.for_models.rstrip().endswith(("?", "？")):
            return None
        source, text, quote = previous, previous.for_models, previous.for_models
    text = one_line(text)
    if len(text) > MOST_CHARACTERS or not terms(text, stop_words=False):
        return None
    # Where several people speak in one conversation, "I" is not the user.
    claim = Claim(f"{source.name}: {text}") if source.name else statements.understand(text)
    if claim.kind == Kind.INSTRUCTION:
        claim.text = claim.text.removeprefix("to ")
    claim.essential = cues.is_essential(text, claim.kind) or claim.essential
    claim.message, claim.quote = source, quote
    claim.local = reach.is_local(message, f"{request.quote} {quote}", claim.kind)
    claim.essential |= claim.local
    return claim
