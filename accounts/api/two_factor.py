"""Setting two-factor sign-in up, and the second step of a sign-in."""

from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts import audit, logins, two_factor
from accounts.api.auth import PublicView
from accounts.api.profile import MeSerializer
from accounts.authentication import principal_of
from accounts.models import RecoveryCode, User
from accounts.permissions import SignedIn
from accounts.principal import identify
from runtime.errors import Refusal
from runtime.rest import validated


def _secret(**options: Any) -> serializers.RegexField:
    return serializers.RegexField(f"^{two_factor.SECRET_PATTERN}$", help_text="From `two-factor/secret/`.", **options)


class CodeSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(max_length=100, help_text="The app's code, or a recovery code.")
    secret = _secret(default="")


class ProofSerializer(serializers.Serializer[Any]):
    password = serializers.CharField(max_length=1024, trim_whitespace=False, default="", help_text="If there is one.")
    current_code = serializers.CharField(max_length=100, default="", help_text="While two-factor sign-in is on.")


class NewAppSerializer(ProofSerializer):
    secret = _secret()
    code = serializers.CharField(max_length=100, help_text="From the app that has the secret.")


class SecretSerializer(serializers.Serializer[Any]):
    secret = serializers.CharField()
    uri = serializers.CharField()
    qr = serializers.CharField(help_text="The URI's QR code, as a data URL.")


class RecoveryCodesSerializer(serializers.Serializer[Any]):
    recovery_codes = serializers.ListField(child=serializers.CharField(), help_text="New ones, shown this once.")


class FinishedSerializer(MeSerializer, RecoveryCodesSerializer):
    class Meta(MeSerializer.Meta):
        fields = [*MeSerializer.Meta.fields, "recovery_codes"]


class StateSerializer(serializers.Serializer[Any]):
    enabled = serializers.BooleanField()
    required = serializers.BooleanField()  # type: ignore[assignment]
    recovery_codes_left = serializers.IntegerField()


class Code(PublicView):
    @extend_schema(request=CodeSerializer, responses=FinishedSerializer)
    def post(self, request: Request) -> Response:
        """Finishes a sign-in that answered `code_required` or, with `secret`, `authenticator_required`."""
        given, response = validated(CodeSerializer, request.data), Response()
        user, codes = logins.finish_sign_in(request, response, given["code"], given["secret"])
        response.data = {**MeSerializer(user).data, "recovery_codes": codes}
        return response


class Secret(PublicView):
    @extend_schema(request=None, responses=SecretSerializer)
    def post(self, request: Request) -> Response:
        """A new secret for an authenticator app. It is not in use until it comes back with a code."""
        principal = identify("", request.COOKIES)
        if (user := logins.waiting_user(request) or (principal.user if principal else None)) is None:
            raise logins.sign_in_expired()
        return Response(two_factor.new_secret(user))


class TwoFactor(APIView):
    permission_classes = (SignedIn,)

    @extend_schema(responses=StateSerializer)
    def get(self, request: Request) -> Response:
        user = principal_of(request).user
        left = RecoveryCode.objects.filter(authenticator=user.pk).count()
        state = {"enabled": two_factor.is_on(user), "required": two_factor.is_required(user)}
        return Response({**state, "recovery_codes_left": left})

    @extend_schema(request=NewAppSerializer, responses=RecoveryCodesSerializer)
    def post(self, request: Request) -> Response:
        """Turns it on, or moves it to another app. Every other login ends."""
        given = validated(NewAppSerializer, request.data)
        two_factor.check_new_app(given["secret"], given["code"])  # First, so that a slip costs no recovery code.
        user = _confirmed(request, given)
        response = Response({"recovery_codes": two_factor.turn_on(request, user, given["secret"], given["code"])})
        logins.sign_in_again(request, response, principal_of(request))
        return response


class TurnOff(APIView):
    permission_classes = (SignedIn,)

    @extend_schema(request=ProofSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        """Turns it off, unless an administrator requires it."""
        if two_factor.is_required(principal_of(request).user):
            raise Refusal("two_factor_required", _("An administrator requires two-factor sign-in of you."), 409)
        two_factor.turn_off(user := _confirmed(request, validated(ProofSerializer, request.data)))
        audit.record(request, "two_factor_off", user)
        return Response(status=204)


class RecoveryCodes(APIView):
    permission_classes = (SignedIn,)

    @extend_schema(request=ProofSerializer, responses=RecoveryCodesSerializer)
    def post(self, request: Request) -> Response:
        """Replaces the recovery codes."""
        if not two_factor.is_on(principal_of(request).user):
            raise Refusal("two_factor_off", _("Turn two-factor sign-in on first."), 409)
        codes = two_factor.new_recovery_codes(user := _confirmed(request, validated(ProofSerializer, request.data)))
        audit.record(request, "recovery_codes_made", user)
        return Response({"recovery_codes": codes})


def _confirmed(request: Request, proof: dict[str, str]) -> User:
    """A browser that was left signed in must not be enough to change the second factor."""
    if (user := principal_of(request).user).has_usable_password():
        logins.confirm_password(request, user, proof["password"])
    if two_factor.is_on(user):
        two_factor.check_code(request, user, proof["current_code"])
    return user
