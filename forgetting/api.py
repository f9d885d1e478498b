"""Forgetting a topic, over REST."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.authentication import principal_of
from conversations import access
from conversations.api import inputs
from conversations.api.base import end_user_of
from forgetting import actions, topics
from runtime.errors import not_found
from runtime.rest import validated

MOST_ITEMS = 1000


class PreviewInput(inputs.EndUserInput):
    q = serializers.CharField(max_length=1000, help_text="The topic, in any language.")


class ItemInput(inputs.Input):
    kind = serializers.ChoiceField(["fact", "message", "document"])
    id = serializers.IntegerField(min_value=1, max_value=2**63 - 1)
    spans = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField(min_value=0), min_length=2, max_length=2),
        required=False,
        max_length=10_000,
        help_text="Of a message, as the preview gave them. Without them, all of it.",
    )


class ItemOutput(ItemInput):
    text = serializers.CharField()
    suggested = serializers.BooleanField(help_text="A close match. Forget the others only if the user picks them.")
    conversation = serializers.CharField(required=False)
    title = serializers.CharField(required=False)
    seq_id = serializers.IntegerField(required=False)
    role = serializers.CharField(required=False)
    withheld = serializers.BooleanField(required=False, help_text="It is withheld already, and can still be erased.")


class Proposal(inputs.Input):
    items = ItemOutput(many=True)
    has_more = serializers.BooleanField(help_text="Search again after forgetting these.")


class ForgetInput(inputs.EndUserInput):
    items = serializers.ListField(child=ItemInput(), min_length=1, max_length=MOST_ITEMS)
    erase = serializers.BooleanField(default=False, help_text="Also removes the words from the stored messages.")


class Receipt(inputs.Input):
    deleted = serializers.IntegerField(help_text="Facts and files.")
    withheld = serializers.IntegerField(help_text="Messages, including the replies that retold them.")
    erased = serializers.IntegerField()
    rebuilt = serializers.IntegerField(help_text="Conversations whose summary, title and index are made anew.")
    done = serializers.BooleanField(help_text="If false, some messages are withheld whole until they have been tested.")


class Preview(APIView):
    @extend_schema(request=PreviewInput, responses=Proposal)
    def post(self, request: Request) -> Response:
        """What matches a topic, by words and by meaning. It changes nothing."""
        topic = validated(PreviewInput, request.data)["q"]
        scope = access.find_scope(principal_of(request), end_user_of(request))
        return Response(topics.preview(scope, topic))


class Forget(APIView):
    @extend_schema(request=ForgetInput, responses=Receipt)
    def post(self, request: Request) -> Response:
        """Deletes these facts and files, and withholds these messages and all that retells them."""
        given = validated(ForgetInput, request.data)
        if (scope := access.find_scope(principal_of(request), end_user_of(request))) is None:
            raise not_found()
        return Response(actions.forget(scope, given["items"], given["erase"]))
