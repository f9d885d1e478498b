"""Share links."""

from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.authentication import principal_of
from accounts.permissions import Owner
from conversations.actions import share_links, share_readers
from conversations.api import inputs, outputs
from conversations.api.base import conversation_of
from conversations.api.conversations import detail_json
from conversations.models import Share
from conversations.payloads import Json
from runtime.rest import MomentField, validated


class ShareInput(inputs.Input):
    members_only = serializers.BooleanField(default=False, help_text="Readers must sign in.")
    expires_at = MomentField(default=None, allow_null=True)

    def validate_expires_at(self, moment: datetime | None) -> datetime | None:
        if moment and not timezone.now() < moment <= inputs.LATEST:
            raise serializers.ValidationError(_("Give a time in the future."))
        return moment


def _share_json(share: Share) -> Json:
    limits = {"members_only": share.members_only, "expires_at": share.expires_at}
    return {"id": share.pk, "url": f"/s/{share.token}", **limits, "created_at": share.created_at}


class Shares(APIView):
    permission_classes = (Owner,)

    @extend_schema(responses=outputs.ShareList)
    def get(self, request: Request, id: str) -> Response:
        shares = share_links.links_of(conversation_of(request, id)).order_by("-pk")
        return Response({"results": list(map(_share_json, shares)), "next": None})

    @extend_schema(request=ShareInput, responses={201: outputs.ShareOutput})
    def post(self, request: Request, id: str) -> Response:
        """Makes a link at which others can read the messages so far."""
        conversation, limits = conversation_of(request, id), validated(ShareInput, request.data)
        return Response(_share_json(share_links.share_conversation(conversation, **limits)), 201)


class OneShare(APIView):
    permission_classes = (Owner,)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str, share_id: int) -> Response:
        share_links.revoke_share(conversation_of(request, id), share_id)
        return Response(status=204)


class ContinueShared(APIView):
    permission_classes = (Owner,)

    @extend_schema(request=None, responses={201: outputs.ConversationDetailOutput})
    def post(self, request: Request, token: str) -> Response:
        """Copies what a share link shows into a new conversation, with memory off."""
        return Response(detail_json(share_readers.continue_shared(principal_of(request), token)), 201)
