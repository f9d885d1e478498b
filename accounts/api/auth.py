"""Signing up, in and out, and leaving for good."""

from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.middleware.csrf import get_token
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts import audit, deletion, logins, signup
from accounts.api.profile import MeSerializer
from accounts.authentication import principal_of
from accounts.models import User
from accounts.permissions import AnyoneWithCsrfToken, SignedIn
from accounts.principal import signed_out
from runtime.counters import Counter
from runtime.errors import Refusal
from runtime.rest import validated

SIGNUPS_PER_HOUR = 120


def _password() -> serializers.CharField:
    return serializers.CharField(max_length=1024, trim_whitespace=False, write_only=True)


class CredentialsSerializer(serializers.Serializer[Any]):
    username = serializers.CharField(max_length=150)
    password = _password()


class RegistrationSerializer(CredentialsSerializer):
    invite = serializers.CharField(max_length=200, default="", allow_blank=True)


class ResetSerializer(serializers.Serializer[Any]):
    token = serializers.CharField(max_length=200)
    password = _password()


class PasswordChangeSerializer(serializers.Serializer[Any]):
    current_password = _password()
    password = _password()
    revoke_keys = serializers.BooleanField(default=True)


class TicketsSerializer(serializers.Serializer[Any]):
    tickets = serializers.ListField(child=serializers.CharField(max_length=200), max_length=200)


class PublicView(APIView):
    authentication_classes = ()
    permission_classes = (AnyoneWithCsrfToken,)


def _signed_in(request: Request, user: User, status: int = 200) -> HttpResponse:
    return logins.sign_in(request, user, Response(MeSerializer(user).data, status))


def _throttle_by_address(request: Request) -> None:
    counter = Counter("signup", audit.client_address(request), 3600)
    if settings.LONGTHREAD_RATE_LIMITS and counter.add() > SIGNUPS_PER_HOUR:
        raise Refusal(
            "throttled", _("Too many attempts from this address. Try again later."), 429, counter.seconds_left
        )


class Csrf(PublicView):
    @extend_schema(responses={200: {"type": "object", "properties": {"csrftoken": {"type": "string"}}}})
    def get(self, request: Request) -> Response:
        """Sets the `csrftoken` cookie."""
        return Response({"csrftoken": get_token(request)})


class Register(PublicView):
    @extend_schema(request=RegistrationSerializer, responses={201: MeSerializer})
    def post(self, request: Request) -> HttpResponse:
        """Makes an account and signs it in. Needs `invite` unless sign-up is open."""
        given = validated(RegistrationSerializer, request.data)
        _throttle_by_address(request)
        return _signed_in(request, signup.register(given["username"], given["password"], given["invite"]), 201)


class LogIn(PublicView):
    @extend_schema(request=CredentialsSerializer, responses=MeSerializer)
    def post(self, request: Request) -> HttpResponse:
        """Sets the HttpOnly cookies. Like every way in, it may answer 401 `code_required`: go on at `code/`."""
        given = validated(CredentialsSerializer, request.data)
        return _signed_in(request, logins.check_password(request, given["username"], given["password"]))


class Refresh(PublicView):
    @extend_schema(request=None, responses=MeSerializer)
    def post(self, request: Request) -> Response:
        """Replaces both cookies."""
        login = logins.refresh(request)
        if login is None:
            raise signed_out()
        response = Response(MeSerializer(login.user).data)
        logins.set_cookies(response, login)
        return response


class LogOut(PublicView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request) -> Response:
        """Ends this login and its sockets, not other logins or keys."""
        response = Response(status=204)
        logins.sign_out(request, response)
        return response


class Reset(PublicView):
    @extend_schema(request=ResetSerializer, responses=MeSerializer)
    def post(self, request: Request) -> HttpResponse:
        """Sets a password with the token from an administrator's reset link, and revokes the API keys."""
        given = validated(ResetSerializer, request.data)
        _throttle_by_address(request)
        user = signup.reset_password(given["token"], given["password"])
        audit.record(request, "password_reset", user, actor=user)
        return _signed_in(request, user)


class Password(APIView):
    permission_classes = (SignedIn,)

    @extend_schema(request=PasswordChangeSerializer, responses=MeSerializer)
    def post(self, request: Request) -> Response:
        """Changes the password, ends every login, and signs this browser in afresh."""
        given, user = validated(PasswordChangeSerializer, request.data), principal_of(request).user
        logins.confirm_password(request, user, given["current_password"], "current_password")
        signup.change_password(user, given["password"], given["revoke_keys"])
        audit.record(request, "password_changed", user)
        logins.sign_in_again(request, response := Response(MeSerializer(user).data), principal_of(request))
        return response


class ConfirmationSerializer(serializers.Serializer[Any]):
    password = serializers.CharField(
        max_length=1024, trim_whitespace=False, help_text="For an account that has none, its username."
    )


class DeleteAccount(APIView):
    permission_classes = (SignedIn,)

    @extend_schema(request=ConfirmationSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        """Deletes the account and all that it owns, for good."""
        user, password = principal_of(request).user, validated(ConfirmationSerializer, request.data)["password"]
        if user.has_usable_password() or password != user.username:
            logins.confirm_password(request, user, password)
        others = User.objects.filter(is_active=True).exclude(pk=user.pk)
        if user.is_superuser and others.exists() and not others.filter(is_superuser=True).exists():
            raise Refusal("last_admin", _("You are the only administrator. Make someone else one first."), 409)
        audit.record(request, "account_deleted", user)
        deletion.delete_account(user)
        response = Response(status=204)
        logins.sign_out(request, response)
        return response


class Deleted(PublicView):
    @extend_schema(exclude=True)
    def post(self, request: Request) -> Response:
        """Tells a browser which of the accounts whose drafts it holds have been deleted."""
        return Response({"ids": sorted(deletion.deleted_among(validated(TicketsSerializer, request.data)["tickets"]))})
