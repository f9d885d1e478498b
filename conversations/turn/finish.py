"""Storing how a reply ended, and what follows from that."""

from contextlib import suppress
from dataclasses import dataclass

from django.db import DatabaseError

from accounts.metering import Usage, record_usage
from conversations.actions import citations, invalidation, replies
from conversations.actions.locks import changing_if_there
from conversations.context import sources
from conversations.context.sources import Reference
from conversations.models import Conversation, Message, Role, Status, TitleState
from conversations.turn.claim import ReplyClaim, claim_next
from conversations.turn.prepare import Request, tools_text
from providers import calibration
from providers.completion import Completion
from providers.types import Finished, Json, ProviderError
from runtime.rest import refusal_for


@dataclass
class ModelCall:
    """A reply has one for each round."""

    request: Request
    completion: Completion
    usage: Usage
    is_recorded: bool = False  # With the steps that it asked for.

    @property
    def asks_for_tools(self) -> bool:
        has_calls = self.completion.tool_calls and self.completion.finished.reason in ("tool_calls", "stop")
        return bool(has_calls) and self.request.offers_tools


def conclude(reply: Message, completion: Completion, error: BaseException | None) -> None:
    """Gives a reply that was not stopped the ending of its last model call."""
    reply.finish_reason, reply.tool_calls = (completion.finished.reason or "")[:40], completion.tool_calls or None
    reply.status = Status.FAILED if error else Status.COMPLETE if reply.finish_reason else Status.INTERRUPTED
    if isinstance(error, BaseExceptionGroup):  # From steps that ran side by side.
        error = error.exceptions[0]
    if error:
        told = error if isinstance(error, ProviderError) else refusal_for(error)
        reply.error = {"code": told.code, "message": told.message}


def account_for(reply: Message, call: ModelCall) -> None:
    """Adds what the call was given and what it cost to the reply, which may have been continued."""
    usage, context = call.usage, call.request.context
    usage.error = reply.error["code"] if reply.error else ""
    usage.take(call.completion.spent(call.request.tokens, bool(reply.error)))
    reply.usage = {name: tokens + (reply.usage or {}).get(name, 0) for name, tokens in usage.tokens.items()}
    given: dict[tuple[str, int], Reference] = {}
    for each in (*context.sources, *context.cited_in(reply.content), *(reply.sources or ())):
        given.setdefault((each["kind"], each["id"]), each)
    reply.sources, reply.model = list(given.values()), call.request.model.name
    reply.seen = with_remarks(context.seen, call.completion.finished)


def with_remarks(seen: Json, finished: Finished) -> Json:
    """Adds what only the model call can tell."""
    left_out = sorted({*finished.left_out, *seen.get("left_out", ())})
    remarks = {"left_out": left_out, "stop_sequence": finished.stop_sequence}
    return seen | {name: value for name, value in remarks.items() if value}


def finish(claim: ReplyClaim, reply: Message, call: ModelCall | None, go_on: bool) -> ReplyClaim | None:
    """Stores the reply, unless it was deleted meanwhile. Returns the next in line."""
    if call and (tokens := call.completion.finished.prompt_tokens):
        # First, since the next turn may start as soon as this one has ended.
        with suppress(DatabaseError):
            calibration.learn(call.request.model, call.request.messages, tools_text(call.request.parameters), tokens)
    with changing_if_there(claim.conversation) as conversation:
        if conversation and replies.release(reply):
            _store(claim, conversation, reply, call.request if call else None)
        following = claim_next(conversation) if conversation and go_on else None
        if call and not call.is_recorded:
            record(claim, call)
    return following


def record(claim: ReplyClaim, call: ModelCall) -> None:
    record_usage(claim.user.pk, claim.key.pk if claim.key else None, "chat", call.request.model, call.usage)


def _store(claim: ReplyClaim, conversation: Conversation, reply: Message, request: Request | None) -> None:
    may_be_recalled = True
    if given := reply.sources:
        # A source that was deleted while the reply ran had no citation yet by which to find it.
        left = {(each["kind"], each["id"]): each for each in sources.resolve(claim.user, conversation, given)}
        reply.sources = [each for each in given if (each["kind"], each["id"]) in left]
        # Access to a collection can end at any time, and recall must not be a way round that.
        passages = (left.get((each["kind"], each["id"]), {}) for each in given if each["kind"] == "document")
        may_be_recalled = all(each.get("attached") for each in passages)
    if claim.options.resent or not may_be_recalled:
        may_be_recalled = conversation.replies_recallable = False
        conversation.save(update_fields=["replies_recallable"])
        conversation.messages.filter(seq_id__gt=reply.seq_id, role=Role.ASSISTANT).update(recallable=False)
    may_be_recalled &= "proposal" not in (reply.seen or {})
    after = replies.store_ending(conversation, reply, request.window if request else None, may_be_recalled)
    # After the update: a citation takes a shared lock on its reply, and raising that deadlocks with a checkpoint.
    citations.cite(reply, is_continued=bool(claim.reply.content or claim.reply.sources))
    wants_title = conversation.title_state == TitleState.EXCERPT and reply.status == Status.COMPLETE
    if wants_title or (request and (request.context.needs_upkeep or request.context.policy.summary_is_due(after))):
        invalidation.request_upkeep(conversation)
