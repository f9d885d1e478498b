"""The models on offer, and connecting a provider from the chat page."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from django.dispatch import receiver
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts import audit, metering
from accounts.models import User
from accounts.permissions import SignedInAdmin
from providers import catalog, connections, startup
from providers.addresses import clean_api_key, clean_base_url
from providers.errors import failure
from providers.models import SMALLEST_CONTEXT, WIRE_FORMATS, ChatModel
from providers.presets import PRESETS, SELF_HOSTED
from providers.types import Endpoint, Finished, ModelSpec, ProviderError
from runtime.errors import Refusal
from runtime.rest import validated


class OfferedModelSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    context_tokens = serializers.IntegerField()
    accepts_images = serializers.BooleanField()
    takes_tools = serializers.BooleanField()
    can_reason = serializers.BooleanField()
    is_starter = serializers.BooleanField()
    is_default = serializers.BooleanField()


class StarterSerializer(serializers.Serializer[Any]):
    state = serializers.ChoiceField(["downloading", "converting", "ready", "failed"])
    progress = serializers.FloatField(min_value=0, max_value=1)
    error = serializers.CharField()


class OfferSerializer(serializers.Serializer[Any]):
    results = OfferedModelSerializer(many=True)
    next = serializers.URLField(allow_null=True)
    starter = StarterSerializer(allow_null=True, help_text="Null once a provider is connected.")


class PresetSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    base_url = serializers.CharField()
    needs_key = serializers.BooleanField()


class PresetsSerializer(serializers.Serializer[Any]):
    results = PresetSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class EndpointSerializer(serializers.Serializer[Any]):
    base_url = serializers.CharField(max_length=400)
    api_key = serializers.CharField(max_length=4000, allow_blank=True, default="", write_only=True)

    def validate_base_url(self, text: str) -> str:
        return clean_base_url(text)

    def validate_api_key(self, text: str) -> str:
        return clean_api_key(text)


class StoredProviderSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()


class ModelNamesSerializer(serializers.Serializer[Any]):
    models = serializers.ListField(child=serializers.CharField(), help_text="Empty if the provider has no list.")
    other_keys = StoredProviderSerializer(many=True, help_text="The providers at this address that have another key.")


class CandidateSerializer(EndpointSerializer):
    preset = serializers.ChoiceField(list(PRESETS), allow_blank=True, allow_null=True, default="")
    model = serializers.CharField(max_length=190)
    wire_format = serializers.ChoiceField(list(WIRE_FORMATS), allow_blank=True, required=False)
    replaces = serializers.IntegerField(
        allow_null=True, default=None, help_text="The provider at this address whose key this replaces."
    )


class FindingsSerializer(serializers.Serializer[Any]):
    context_tokens = serializers.IntegerField(min_value=SMALLEST_CONTEXT, max_value=10**8, allow_null=True)
    accepts_images = serializers.BooleanField()
    takes_tools = serializers.BooleanField()
    can_reason = serializers.BooleanField()
    input_price = serializers.FloatField(min_value=0, max_value=10**6)
    output_price = serializers.FloatField(min_value=0, max_value=10**6)
    cached_price = serializers.FloatField(min_value=0, max_value=10**6, allow_null=True)
    server = serializers.ChoiceField(list(SELF_HOSTED), allow_blank=True)


class TriedSerializer(serializers.Serializer[Any]):
    found = FindingsSerializer()
    assumed_context_tokens = serializers.IntegerField(help_text="What is used while `context_tokens` is null.")


class ConnectionSerializer(CandidateSerializer):
    found = FindingsSerializer(required=False, help_text="From a try, as corrected. The model is then not tried again.")
    is_default = serializers.BooleanField(default=True)


def offer() -> dict[str, Any]:
    models = catalog.available_models()
    results = [_described(model, model is models[0]) for model in models]
    return {"results": results, "next": None, "starter": _starter() if models[0].is_starter else None}


class Models(APIView):
    @extend_schema(responses=OfferSerializer)
    def get(self, request: Request) -> Response:
        """The models that a conversation can use, the default first."""
        return Response(offer())


class AdminView(APIView):
    permission_classes = (SignedInAdmin,)


class Presets(AdminView):
    @extend_schema(responses=PresetsSerializer)
    def get(self, request: Request) -> Response:
        """Well-known providers and their addresses."""
        return Response(PresetsSerializer({"results": PRESETS.values(), "next": None}).data)


class ConnectionTest(AdminView):
    @extend_schema(request=EndpointSerializer, responses=ModelNamesSerializer)
    def post(self, request: Request) -> Response:
        """Check a provider's key and list its models, storing nothing."""
        endpoint = Endpoint(**validated(EndpointSerializer, request.data))
        with _as_refusal():
            listings = connections.check_provider(endpoint)
        others = connections.with_other_keys(endpoint)
        return Response(ModelNamesSerializer({"models": list(listings), "other_keys": others}).data)


class ModelTry(AdminView):
    @extend_schema(request=CandidateSerializer, responses=TriedSerializer)
    def post(self, request: Request) -> Response:
        """Send a model a test message, and find its size, abilities and prices, storing nothing."""
        row = _drafted(validated(CandidateSerializer, request.data))
        with _as_refusal():
            connections.try_out(row, request.user)
        found = vars(row) | {"server": row.provider.server}
        return Response(
            TriedSerializer({"found": found, "assumed_context_tokens": row.provider.preset.context_tokens}).data
        )


class Providers(AdminView):
    @extend_schema(request=ConnectionSerializer, responses={201: OfferedModelSerializer})
    def post(self, request: Request) -> Response:
        """Store a model, once it has answered a test message."""
        given = validated(ConnectionSerializer, request.data)
        row, found = _drafted(given), dict(given.get("found", {}))
        if found:
            row.provider.server = found.pop("server")
        else:
            with _as_refusal():
                connections.try_out(row, request.user)
        connections.store(row, found | {"is_default": given["is_default"] or row.is_default})
        audit.record(request, "provider_connected", row.provider)
        return Response(_described(catalog.stored_model(row), catalog.chat_model().name == row.name), 201)


class StarterRetry(AdminView):
    @extend_schema(request=None, responses={202: StarterSerializer})
    def post(self, request: Request) -> Response:
        """Try the starter model's download again."""
        startup.download_starter()
        return Response(_starter(), 202)


@receiver(connections.model_tested)
def _record_test(user: User, model: ModelSpec, finished: Finished, **_: Any) -> None:
    usage = metering.Usage()
    usage.take(finished)
    metering.record_usage(user.pk, None, "test", model, usage)


def _drafted(given: dict[str, Any]) -> ChatModel:
    server = given["preset"] if given["preset"] in SELF_HOSTED else ""
    row = connections.drafted(Endpoint(given["base_url"], given["api_key"]), given["model"], server, given["replaces"])
    row.wire_format = given.get("wire_format") or row.wire_format
    return row


def _described(model: ModelSpec, is_default: bool) -> dict[str, Any]:
    fields = ("name", "label", "context_tokens", "accepts_images", "takes_tools", "can_reason", "is_starter")
    return {name: getattr(model, name) for name in fields} | {"is_default": is_default}


def _starter() -> dict[str, Any]:
    status = startup.starter_status()
    return asdict(status) | {"error": status.error and failure("starter_failed", status.error).message}


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except ProviderError as error:
        raise Refusal(error.code, error.in_full()) from None


urlpatterns = [
    path("api/models/", Models.as_view()),
    path("api/providers/", Providers.as_view()),
    path("api/providers/presets/", Presets.as_view()),
    path("api/providers/test/", ConnectionTest.as_view()),
    path("api/providers/try/", ModelTry.as_view()),
    path("api/providers/starter/retry/", StarterRetry.as_view()),
]
