from django.http import HttpResponseBase
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.authentication import principal_of
from gateway import fields, schema
from gateway.chat import relayed, remembered
from gateway.chat.messages import checked_messages
from gateway.fields import NUMBER, optional
from gateway.metering import MeteredCall
from gateway.model_choice import Choice, chosen, on_offer
from gateway.turns import TurnRequest
from providers.types import Json

OUR_FIELDS = ("conversation", "end_user")
# With these a router (OpenRouter, LiteLLM) would answer with a model that is not on offer, at the owner's cost.
OTHER_MODEL_FIELDS = ("models", "fallbacks")
# The fields that this server reads on their way to the provider.
FIELD_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("stream", "store"), (bool,)),
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "n"), (int,)),
    "model": (str,),
    "stream_options": (dict,),
    "temperature": NUMBER,
    "tools": (list,),
}


class ChatCompletions(APIView):
    @schema.route("chat_completions", {**schema.ASKING, "messages": schema.MESSAGES}, "messages", streams=True)
    def post(self, request: Request) -> HttpResponseBase:
        """Relays to the model. With a conversation, or a key that remembers, it stores the exchange and adds memory."""
        principal, given = principal_of(request), fields.body_of(request)
        for name, types in FIELD_TYPES.items():
            optional(given, name, *types)
        fields.refuse_others({name: given.get(name) for name in OTHER_MODEL_FIELDS}, ())
        checked_messages(given)
        end_user, public_id = fields.end_user_in(request, given), fields.conversation_in(request, given)
        choice = chosen(principal, given.get("model") or "")
        body = {name: value for name, value in given.items() if name not in OUR_FIELDS}
        asked = TurnRequest(principal, choice, end_user, public_id, body.get("store") is not False)
        answer = remembered.answer(asked, body) if asked.may_remember or choice.assistant else None
        return relayed.answer(MeteredCall(principal, choice.model), body) if answer is None else answer


class Models(APIView):
    @schema.route("models_list")
    def get(self, request: Request) -> Response:
        """The models on offer, the default first, and then the assistants."""
        listed = [_model_json(request, choice) for choice in on_offer(principal_of(request))]
        return Response({"object": "list", "data": listed, "has_more": False})


class OneModel(APIView):
    @schema.route("models_retrieve")
    def get(self, request: Request, name: str) -> Response:
        return Response(_model_json(request, chosen(principal_of(request), name)))


def _model_json(request: Request, choice: Choice) -> Json:
    context = choice.model.context_tokens
    if "anthropic-version" in request.headers:
        described = {"display_name": choice.label, "max_input_tokens": context, "lifecycle": "active"}
        return {"id": choice.id, "type": "model", "created_at": "1970-01-01T00:00:00Z", **described}
    described = {"name": choice.label, "context_length": context}
    return {"id": choice.id, "object": "model", "created": 0, "owned_by": "longthread", **described}
