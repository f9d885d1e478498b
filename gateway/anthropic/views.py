from functools import cached_property

from django.http import HttpResponseBase
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.authentication import principal_of
from conversations.turn.prepare import tools_text
from gateway import fields, replies, schema
from gateway.anthropic import messages, parameters, payloads
from gateway.http_responses import preceded
from gateway.metering import MeteredCall
from gateway.model_choice import chosen
from gateway.replies import Reply, UnstoredReply
from gateway.turns import TurnRequest
from providers.calibration import rates_of
from runtime.responses import event_stream, json_response

FIELDS = {**schema.ASKING, "messages": schema.MESSAGES, "system": schema.TEXT, "max_tokens": {"type": "integer"}}


class Asked:
    """A request, in our own terms."""

    def __init__(self, request: Request) -> None:
        self.body = fields.body_of(request)
        parameters.check(self.body)
        self.choice = chosen(principal_of(request), self.body.get("model") or "")
        self.said = [
            messages.read_system(self.body),
            *messages.read_messages(self.body, self.choice.model.accepts_images),
        ]
        self.prompt = messages.prompt_of(self.said)
        self.parameters = parameters.read_parameters(self.body, self.choice.model)

    @cached_property
    def tokens(self) -> int:
        rates = rates_of(self.choice.model)
        return rates.count_prompt(self.prompt) + rates.count(tools_text(self.parameters))


class Messages(APIView):
    @schema.route("messages_create", FIELDS, "messages", streams=True, tag=schema.ANTHROPIC)
    def post(self, request: Request) -> HttpResponseBase:
        """Asks the model. With a conversation, or a key that remembers, it stores the exchange and adds memory."""
        asked, principal = Asked(request), principal_of(request)
        body, model, shows_thinking = asked.body, asked.choice.model, parameters.shows_thinking(asked.body)
        # Clients must name a limit, and name Claude's largest, which with the prompt may pass a smaller context.
        if asked.parameters.get("max_tokens", 0) > max(model.max_output_tokens, model.context_tokens - asked.tokens):
            del asked.parameters["max_tokens"]
        end_user = fields.end_user_in(request, parameters.named_user(body) | body)
        conversation, may_store = fields.conversation_in(request, body), body.get("store") is not False
        if _is_side_request(request):
            conversation, may_store = "", False
        turn = TurnRequest(principal, asked.choice, end_user, conversation, may_store)
        if (remembers := turn.remembers(asked.said)) or asked.choice.assistant:
            reply: Reply = turn.reply(asked.said, asked.parameters, remembers)
        else:
            reply = UnstoredReply(MeteredCall(principal, model), asked.prompt, asked.parameters)

        async def make() -> HttpResponseBase:
            if not body.get("stream"):
                return json_response(payloads.message_json(await replies.ending(reply), shows_thinking))
            events = payloads.events(reply, shows_thinking)
            return event_stream(preceded(await anext(events), events))

        return replies.answer_with(reply, make)


class CountTokens(APIView):
    @schema.route("messages_count_tokens", FIELDS, "messages", tag=schema.ANTHROPIC)
    def post(self, request: Request) -> Response:
        """An estimate for what is sent, without the memory that a turn would add. No model is called."""
        return Response({"input_tokens": Asked(request).tokens})


def _is_side_request(request: Request) -> bool:
    """Claude Code marks what its subagents and its own upkeep ask, which the user never said."""
    headers = request.headers
    return "x-claude-code-agent-id" in headers or headers.get("x-claude-code-request-class", "main") != "main"
