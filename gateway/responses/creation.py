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
from conversations.payloads import message_json
from conversations.turn.ask import Asker, Turn
from conversations.turn.feed import Feed
from gateway import replies
from gateway.fields import CONVERSATION_HEADER, invalid, unsupported
from gateway.history.alignment import Place
from gateway.history.client_messages import ClientMessage, instructions_apart
from gateway.history.exchange import ID_PREFIX, Exchange
from gateway.http_responses import Answer
from gateway.metering import MeteredCall
from gateway.model_choice import chosen
from gateway.models import StoredResponse
from gateway.replies import Reply, StoredReply, UnstoredReply
from gateway.responses import payloads, request_fields, stored_items
from gateway.responses.items import read_items
from gateway.turns import TurnRequest
from providers.types import Json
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
        request_fields.check(self.body)
        self._repeated = request_fields.repeated(self.body, self.conversation)
        self._head = payloads.head_of(f"resp_{secrets.token_hex(20)}", timezone.now(), self._repeated)
        self._previous = self.body.get("previous_response_id")
        self._choice = chosen(self.principal, self.body.get("model") or "")
        self._turn = TurnRequest(
            self.principal, self._choice, self.end_user, self.conversation, self._repeated["store"]
        )

    def answer(self) -> HttpResponseBase:
        body, is_stored = self.body, bool(self._repeated["store"] or self.conversation)
        if self.conversation and self._previous:
            raise invalid("previous_response_id", _("Send either this or a conversation, not both."))
        for name in () if self._repeated["store"] else ("previous_response_id", "background"):
            if body.get(name):
                raise unsupported(f"{name} + store: false")
        if body.get("truncation") not in (None, "auto", None if is_stored else "disabled"):  # What is stored is fitted.
            raise unsupported(f"truncation: {body['truncation']}")
        parameters, messages = request_fields.parameters(body), self._input()
        return self._stored(parameters, messages) if is_stored else self._unstored(parameters, messages)

    def _input(self) -> list[ClientMessage]:
        given = self.body.get("input") or []
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        look_up = partial(stored_items.find_anywhere, self.principal, self.end_user)
        with _naming("input"):
            read = read_items(items, "input", look_up, self._choice.model.accepts_images)
        messages = [each for each in read if not each.is_empty]
        if not (instructions_apart(messages)[1] or self._previous or (self.conversation and self._has_history())):
            raise invalid("input", _("There is no message to reply to."))
        return messages

    def _has_history(self) -> bool:
        found = access.find_conversation(self.principal, self.conversation, self.end_user)
        return bool(found and found.leaf_seq)

    def _unstored(self, parameters: Json, messages: list[ClientMessage]) -> HttpResponseBase:
        said = [ClientMessage(Role.SYSTEM.value, self._repeated["instructions"] or ""), *messages]
        if self._choice.assistant:
            return self._sending(self._turn.reply(said, parameters, remembers=False))
        call = MeteredCall(self.principal, self._choice.model)
        return self._sending(UnstoredReply(call, list(map(ClientMessage.for_provider, said)), parameters))

    def _stored(self, parameters: Json, messages: list[ClientMessage]) -> HttpResponseBase:
        standing, messages = ("", messages) if self.conversation else instructions_apart(messages)
        inherited: dict[int, str] = {}
        if self._previous:
            with _naming("previous_response_id"):
                conversation, previous = find_response(self.principal, self._previous, self.end_user)
            inherited = _handed_down_by(previous)
        instructions = _joined(self._repeated["instructions"], *inherited.values(), standing)
        options = self._choice.options(instructions, parameters, messages)
        feed, waits = Feed(), self.body.get("stream") or not self._repeated["background"]
        asker = Asker(self.principal, options, feed.begin if waits else None)
        record = partial(self._record, standing, list(inherited))
        exchange = Exchange(asker, self.end_user, messages, record, self._choice.assistant)
        if self._previous:
            after = previous.reply.seq_id
            turn = exchange.at(conversation.public_id, Place(after=after, forks=after != conversation.leaf_seq))
        elif self.conversation:
            if self.conversation.startswith(ID_PREFIX):  # One of ours that has gone is not begun anew.
                with _naming("conversation"):
                    access.get_conversation(self.principal, self.conversation, self.end_user)
            turn = exchange.added_to(self.conversation)
        else:
            turn = exchange.recognised(
                self._turn.remembers([ClientMessage(Role.SYSTEM.value, instructions), *messages])
            )
        if waits:
            return self._sending(StoredReply(feed, turn))
        response = json_response(payloads.response_json(self._head, message_json(turn.conversation, turn.reply)))
        response[CONVERSATION_HEADER] = turn.conversation.public_id
        return response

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
                return event_stream(payloads.events(self._head, reply))
            return json_response(payloads.response_json(self._head, await replies.ending(reply)))

        return replies.answer_with(reply, make, stops=not self._repeated["background"])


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
