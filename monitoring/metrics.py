"""/metrics, in Prometheus's format. It names no user, conversation or address."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db.models import Avg, Count, Min, Sum
from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.request import Request
from rest_framework.views import APIView

from accounts.authentication import principal_of
from accounts.models import UsageRecord
from accounts.permissions import Authenticated
from conversations.models import ActiveReply, Conversation
from monitoring import health, instruments

RECENT = timedelta(minutes=5)


class _Site(Collector):
    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("longthread_store_up", "Whether the store answers.", labels=["store"])
        for store, answers in health.stores().items():
            up.add_metric([store], answers)
        yield up
        yield from _replies()
        yield from _model_calls()
        yield from _processes()


def _replies() -> Iterator[Metric]:
    active = ActiveReply.objects
    yield GaugeMetricFamily("longthread_replies_running", "Replies being written.", active.exclude(owner="").count())
    yield GaugeMetricFamily("longthread_replies_waiting", "Replies behind another.", active.filter(owner="").count())
    due = Conversation.objects.filter(upkeep_at__isnull=False, account__is_active=True)
    oldest = due.aggregate(oldest=Min("upkeep_at"))["oldest"]
    lag = (timezone.now() - oldest).total_seconds() if oldest else 0
    yield GaugeMetricFamily("longthread_upkeep_lag_seconds", "The longest wait for a title or summary.", lag)


def _model_calls() -> Iterator[Metric]:
    recent = UsageRecord.objects.filter(created_at__gte=timezone.now() - RECENT)
    labels = ["purpose", "model", "error"]
    figures: dict[str, tuple[str, Any]] = {
        "model_calls": ("Model calls", Count("pk")),
        "prompt_tokens": ("Tokens sent", Sum("prompt_tokens")),
        "completion_tokens": ("Tokens received", Sum("completion_tokens")),
        "cost": ("Cost", Sum("cost")),
        "first_token_seconds": ("Mean time to the first token", Avg("first_token_ms") / 1000.0),
    }
    rows = recent.values(*labels).annotate(**{f"all_{name}": figure for name, (_text, figure) in figures.items()})
    for name, (meaning, _figure) in figures.items():
        family = GaugeMetricFamily(f"longthread_recent_{name}", f"{meaning} in the last five minutes.", labels=labels)
        for row in rows:
            if (value := row[f"all_{name}"]) is not None:
                family.add_metric([row[label] for label in labels], value)
        yield family


def _processes() -> list[Metric]:
    if health.stores().get("redis"):
        from django_redis import get_redis_connection
        from redis import RedisError

        with suppress(RedisError):
            return instruments.of_every_process(get_redis_connection())
    return instruments.of_every_process(None)


class Operator(Authenticated):
    message = _("This needs an administrator's sign-in or API key.")

    def has_permission(self, request: Request, view: Any) -> bool:
        principal = principal_of(request)
        return super().has_permission(request, view) and principal.user.is_staff and not principal.only_end_user


class Metrics(APIView):
    permission_classes = (Operator,)

    @extend_schema(exclude=True)
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(_Site()), content_type="text/plain; version=0.0.4; charset=utf-8")
