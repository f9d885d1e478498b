"""Starting a response: in a conversation, after another response, on its own, or with nothing stored."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import orjson
from django.http import HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.principal import Principal
from conversations import access
from conversations.models import Conversation, Message, Role
from conversations.presenting import message_json
from conversations.turn.ask import Asker, Turn
from conversations.turn.claim import ReplyOptions
from conversations.turn.feed import Feed
from gateway import replies
from gateway.answering import Answer
from gateway.fields import CONVERSATION_HEADER, invalid, model_named, unsupported
from gateway.history.alignment import Place
from gateway.history.exchange import ID_PREFIX, Exchange
from gateway.history.housekeeping import is_housekeeping
from gateway.history.said import Said, instructions_apart
from gateway.metering import MeteredCall
from gateway.models import StoredResponse
from gateway.replies import Reply, StoredReply, UnstoredReply
from gateway.responses import asking, presenting, stored_items
from gateway.responses.items import read_items
from providers.types import Json, ModelSpec
from runtime.errors import Refusal
from runtime.responses import event_stream, json_response
from runtime.rest import as_refusal


def find_response(principal: Principal, public_id: str, end_user: str) -> tuple[Conversation, StoredResponse]:
    own = StoredResponse.objects.select_related("reply__conversation").filter(reply__scope__account=principal.user)
    stored = own.get(public_id=public_id)
    return access.get_conversation(principal, stored.reply.conversation.public_id, end_user), stored


@dataclass
class Creation:
    principal: Principal
    body: Json
    end_user: str
    conversation: str

    def __post_init__(self) -> None:
        asking.check(self.body)
        self._repeated = asking.repeated(self.body, self.conversation)
        self._head = presenting.head_of(f"resp_{secrets.token_hex(20)}", timezone.now(), self._repeated)
        self._previous = self.body.get("previous_response_id")

    def answer(self) -> HttpResponseBase:
        body, is_stored = self.body, bool(self._repeated["store"] or self.conversation)
        if self.conversation and self._previous:
            raise invalid("previous_response_id", _("Send either this or a conversation, not both."))
        for name in () if self._repeated["store"] else ("previous_response_id", "background"):
            if body.get(name):
                raise unsupported(f"{name} + store: false")
        # A stored conversation is always fitted to the model's context, and an unstored request never is.
        if body.get("truncation") not in (None, "auto" if is_stored else "disabled"):
            raise unsupported(f"truncation: {body['truncation']}" + ("" if is_stored else " + store: false"))
        model, parameters, messages = model_named(body.get("model") or ""), asking.parameters(body), self._input()
        if is_stored:
            return self._stored(parameters, messages)
        return self._unstored(model, parameters, messages)

    def _input(self) -> list[Said]:
        given = self.body.get("input") or []
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        look_up = partial(stored_items.find_anywhere, self.principal, self.end_user)
        with _naming("input"):
            messages = [each for each in read_items(items, "input", look_up) if not each.is_empty]
        if not (instructions_apart(messages)[1] or self._previous or (self.conversation and self._has_history())):
            raise invalid("input", _("There is no message to reply to."))
        return messages

    def _has_history(self) -> bool:
        found = access.find_conversation(self.principal, self.conversation, self.end_user)
        return bool(found and found.leaf_seq)

    def _unstored(self, model: ModelSpec, parameters: Json, messages: list[Said]) -> HttpResponseBase:
        prompt = [{"role": "system", "content": self._repeated["instructions"]}, *map(Said.for_provider, messages)]
        return self._sending(UnstoredReply(MeteredCall(self.principal, model), prompt, parameters))

    def _stored(self, parameters: Json, messages: list[Said]) -> HttpResponseBase:
        standing, messages = ("", messages) if self.conversation else instructions_apart(messages)
        inherited: dict[int, str] = {}
        if self._previous:
            with _naming("previous_response_id"):
                conversation, previous = find_response(self.principal, self._previous, self.end_user)
            inherited = _handed_down_by(previous)
        instructions = _joined(self._repeated["instructions"], *inherited.values(), standing)
        options = ReplyOptions(self.body.get("model") or "", instructions, parameters)
        feed, waits = Feed(), self.body.get("stream") or not self._repeated["background"]
        asker = Asker(self.principal, options, feed.begin if waits else None)
        exchange = Exchange(asker, self.end_user, messages, partial(self._record, standing, list(inherited)))
        if self._previous:
            after = previous.reply.seq_id
            turn = exchange.at(conversation.public_id, Place(after=after, forks=after != conversation.leaf_seq))
        elif self.conversation:
            if self.conversation.startswith(ID_PREFIX):  # One of ours that has gone is not begun anew.
                with _naming("conversation"):
                    access.get_conversation(self.principal, self.conversation, self.end_user)
            turn = exchange.added_to(self.conversation)
        else:
            turn = exchange.recognised(self._remembers([Said(Role.SYSTEM.value, instructions), *messages]))
        if waits:
            response: HttpResponseBase = self._sending(StoredReply(feed, turn))
        else:
            response = json_response(presenting.response_json(self._head, message_json(turn.conversation, turn.reply)))
        response[CONVERSATION_HEADER] = turn.conversation.public_id
        return response

    def _remembers(self, messages: list[Said]) -> bool:
        key = self.principal.key
        return bool(key and key.remember) and not is_housekeeping(self.principal, self.end_user, messages)

    def _record(self, standing: str, inherited: list[int], turn: Turn, stored: list[Message]) -> None:
        if self._repeated["store"]:
            StoredResponse.objects.create(
                public_id=self._head["id"],
                reply=turn.reply,
                first_seq=[*stored, turn.reply][0].seq_id,
                standing=standing,
                inherited=inherited,
                head=orjson.dumps(self._head).decode(),
            )

    def _sending(self, reply: Reply) -> Answer:
        async def make() -> HttpResponseBase:
            if self.body.get("stream"):
                return event_stream(presenting.events(self._head, reply))
            return json_response(presenting.response_json(self._head, await replies.ending(reply)))

        return Answer(make, (lambda: None) if self._repeated["background"] else reply.abandon)


@contextmanager
def _naming(field: str) -> Iterator[None]:
    """A bare 404 would seem to be about the route."""
    try:
        yield
    except Exception as error:
        if (refusal := as_refusal(error)) and refusal.status == 404:
            raise Refusal(refusal.code, f"{field}: {refusal.message}", 404) from None
        raise


def _handed_down_by(previous: StoredResponse) -> dict[int, str]:
    """System messages by response, oldest first. Of one that is sent every time, the first and last copy will do."""
    earlier = StoredResponse.objects.filter(pk__in=previous.inherited).order_by("pk").values_list("pk", "standing")
    said = [(pk, text) for pk, text in (*earlier, (previous.pk, previous.standing)) if text]
    first, last = {text: pk for pk, text in reversed(said)}, {text: pk for pk, text in said}
    return {pk: text for pk, text in said if pk in (first[text], last[text])}


def _joined(*texts: str | None) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, texts)))
