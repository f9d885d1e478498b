"""What a client's frame does in SQL. Runs on a thread, with the caller checked afresh."""

from collections.abc import Callable

from rest_framework import serializers

from conversations import access, limits
from conversations.actions import replies
from conversations.api import inputs
from conversations.models import Conversation
from conversations.payloads import Json
from conversations.turn import ask, drafts
from conversations.turn.ask import Asker, Turn
from runtime.rest import validated


class SendFrame(inputs.QuestionInput, inputs.AddressInput):
    models = serializers.ListField(
        child=serializers.CharField(max_length=200), min_length=2, max_length=limits.COMPARED_MODELS, required=False
    )


class DraftFrame(inputs.AddressInput):
    content = inputs.exact_text(limits.DRAFT_CHARACTERS)


class SubscribeFrame(inputs.AddressInput):
    after_seq = inputs.number(required=False, allow_null=True)


class StopFrame(inputs.AddressInput, inputs.StopInput):
    pass


class ReplyFrame(inputs.AddressInput):
    seq_id = inputs.number()
    client_id = inputs.client_id()


def send(asker: Asker, frame: Json) -> Turn:
    given = validated(SendFrame, frame)
    where = given["conversation"], [inputs.new_message(given)], given.get("end_user") or ""
    return ask.start_turn(asker, *where, given.get("settings"), given.get("replaces"), given.get("models", ()))


def draft(asker: Asker, frame: Json) -> None:
    given = validated(DraftFrame, frame)
    drafts.expect_question(asker.principal, given["conversation"], given["content"], given.get("end_user") or "")


def regenerate(asker: Asker, frame: Json) -> Turn:
    conversation, given = addressed(asker, ReplyFrame, frame)
    return ask.regenerate(asker, conversation, given["seq_id"], given.get("client_id"))


def go_on(asker: Asker, frame: Json) -> Turn:
    conversation, given = addressed(asker, ReplyFrame, frame)
    return ask.continue_reply(asker, conversation, given["seq_id"])


def stop(asker: Asker, frame: Json) -> None:
    asker.principal.require_write()
    conversation, given = addressed(asker, StopFrame, frame)
    replies.stop_reply(conversation, given.get("seq_id"))


def subscribe(asker: Asker, frame: Json) -> tuple[Conversation, Json]:
    return addressed(asker, SubscribeFrame, frame)


def addressed(asker: Asker, shape: type[serializers.Serializer[Json]], frame: Json) -> tuple[Conversation, Json]:
    given = validated(shape, frame)
    return access.get_conversation(asker.principal, given["conversation"], given.get("end_user") or ""), given


TURNS: dict[str, Callable[[Asker, Json], Turn]] = {"send": send, "regenerate": regenerate, "continue": go_on}
