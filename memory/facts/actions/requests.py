"""An explicit "remember…" becomes a fact before the call that stores its message returns."""

from collections.abc import Iterable, Sequence

from django.utils.translation import gettext as _

from conversations import events
from conversations.actions.locks import changing_if_there
from conversations.context.text import one_line
from conversations.models import Conversation, Message, Role
from memory.facts.actions import learning, reach
from memory.facts.claims import Claim
from memory.facts.models import MOST_CHARACTERS, Fact, Kind, Origin, Source
from memory.facts.rules import cues, requests, statements
from retrieval.tokens import terms
from runtime.database import after_writing, batches
from runtime.errors import Refusal
from runtime.turn_priority import give_way

MOST_PER_CALL = 1000
# So that other writers never wait long.
CLAIMS_PER_WRITE = 4


def take(conversation: Conversation, messages: Sequence[Message]) -> None:
    """Call it with the scope locked. One message is read at once, and several once they are committed."""
    hints = [requests.count_hints(message.for_models) for message in messages]
    if sum(hints) > MOST_PER_CALL:
        problem = _("These messages ask for more than %(most)d things to be remembered. Send fewer at a time.")
        raise Refusal("too_large", problem % {"most": MOST_PER_CALL}, 413)
    hinting = [message for message, count in zip(messages, hints, strict=True) if count]
    key = f"remember {messages[0].pk}"
    if len(hinting) > 1:
        after_writing(key, lambda: _learn_in_turns(conversation, _claims(conversation, hinting)))
    elif len(claims := _claims(conversation, hinting)) > CLAIMS_PER_WRITE:
        after_writing(key, lambda: _learn_in_turns(conversation, claims))
    else:
        _learn(conversation, claims)


def take_as_heard(conversation: Conversation, message: Message, text: str) -> list[Fact]:
    """`text` is what a model took the message to ask for, in any language. Call it with the scope locked."""
    said = set(terms(text, stop_words=False))
    for source in Source.supporting.filter(message=message, fact__origin=Origin.ASKED).select_related("fact"):
        known = set(terms(source.statement, stop_words=False))
        if 3 * len(said & known) > 2 * min(len(said), len(known)):  # The rules have read it already.
            return [source.fact]
    request = requests.Request(text=text, quote=message.for_models[:MOST_CHARACTERS])
    return _learn(conversation, _claims_of(conversation, message, request))


def _learn_in_turns(conversation: Conversation, claims: Sequence[Claim]) -> None:
    for batch in batches(claims, CLAIMS_PER_WRITE):
        give_way()
        with changing_if_there(conversation) as current:
            if not (current and current.remember):
                return
            ids = [claim.message.pk for claim in batch if claim.message]
            now = {each.pk: each.for_models for each in current.messages.filter(pk__in=ids, recallable=True)}
            _learn(conversation, [c for c in batch if c.message and now.get(c.message.pk) == c.message.for_models])


def _learn(conversation: Conversation, claims: Iterable[Claim]) -> list[Fact]:
    if facts := learning.learn(conversation.scope_id, claims, Origin.ASKED):
        # The turn that asked goes on with this object.
        conversation.scope.refresh_from_db(fields=["facts_version"])
        saved = [{"id": each.pk, "conversation": each.conversation_id and conversation.public_id} for each in facts]
        events.announce_remembered(conversation, saved)
    return facts


def _claims(conversation: Conversation, messages: Sequence[Message]) -> list[Claim]:
    asked = ((message, request) for message in messages for request in requests.requests_in(message.for_models))
    return [claim for message, request in asked for claim in _claims_of(conversation, message, request)]


def _claims_of(conversation: Conversation, message: Message, request: requests.Request) -> list[Claim]:
    earlier = conversation.messages.filter(on_branch=True, seq_id__lt=message.seq_id).order_by("-seq_id")
    source, text, quote = message, request.text, request.quote
    if not text:
        previous = earlier.filter(role=Role.USER).first()
        if previous is None or not previous.recallable or previous.for_models.rstrip().endswith(("?", "？")):
            return []
        source, text, quote = previous, previous.for_models, previous.for_models
    text = one_line(text)
    if len(text) > MOST_CHARACTERS or not terms(text, stop_words=False):
        return []
    is_local = reach.is_plainly_local(message, f"{request.quote} {quote}")
    # Where several people speak in one conversation, "I" is not the user.
    claims = [Claim(f"{source.name}: {text}")] if source.name else statements.claims_in(text)
    for claim in claims:
        claim.essential |= is_local or (bool(source.name) and cues.is_essential(text, claim.kind))
        claim.text = claim.text.removeprefix("to ") if claim.kind == Kind.INSTRUCTION else claim.text
        claim.quote = claim.quote if len(claims) > 1 and claim.quote in quote else quote
        claim.message, claim.local = source, is_local
    return claims
