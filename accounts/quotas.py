"""The limits that keep anyone from running up the owner's bill."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from django.conf import settings
from django.db.models import QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.days import midnight
from accounts.models import ApiKey, SiteLimits, UsageBucket, User
from runtime.counters import Counter
from runtime.errors import Refusal
from runtime.prepared import Prepared

SITE_METER = "site"
QUARTER_SECONDS = 900


@dataclass(frozen=True)
class Limits:
    messages_per_minute: int
    concurrent_replies: int
    daily_tokens: int
    site_daily_tokens: int


def limits_for(user: User) -> Limits | None:
    """None when limits are switched off."""
    if not settings.LONGTHREAD_RATE_LIMITS:
        return None
    site = _site_limits.first() or SiteLimits()

    def own_or_site(name: str) -> int:
        return getattr(site if getattr(user, name) is None else user, name)

    return Limits(
        own_or_site("messages_per_minute"),
        own_or_site("concurrent_replies"),
        own_or_site("daily_tokens"),
        site.site_daily_tokens,
    )


def admit_message(user: User, key: ApiKey | None, running_elsewhere: int) -> None:
    """Counts one message that a model is to answer, while `running_elsewhere` other replies of the user run."""
    if (limits := limits_for(user)) is None:
        return
    running_elsewhere += unstored_replies(user).add(0)
    if running_elsewhere >= limits.concurrent_replies:
        message = _("You already have %(count)d replies running. Wait for one to end.")
        raise Refusal("too_many_replies", message % {"count": running_elsewhere}, 429, 2)
    counter = Counter("messages", user.pk, 60)
    if counter.add() > limits.messages_per_minute:
        message = _("You are sending messages too quickly. Try again in %(seconds)d seconds.")
        raise Refusal("rate_limited", message % {"seconds": counter.seconds_left}, 429, counter.seconds_left)
    _check_tokens(user, key, limits)


def unstored_replies(user: User) -> Counter:
    """Running calls that SQL knows nothing of. The count starts afresh now and then, in case a process has died."""
    return Counter("unstored_replies", user.pk, QUARTER_SECONDS)


def check_tokens(user: User, key: ApiKey | None = None) -> None:
    if limits := limits_for(user):
        _check_tokens(user, key, limits)


def tokens_today(user: User) -> int:
    return _spent(user_meter(user.pk), user.zone)


def user_meter(user_id: int) -> str:
    return f"user:{user_id}"


def key_meter(key_id: int) -> str:
    return f"key:{key_id}"


def quarter_of(moment: datetime) -> int:
    return int(moment.timestamp()) // QUARTER_SECONDS


def _check_tokens(user: User, key: ApiKey | None, limits: Limits) -> None:
    checks: dict[str, tuple[int, tzinfo]] = {
        user_meter(user.pk): (limits.daily_tokens, user.zone),
        SITE_METER: (limits.site_daily_tokens, UTC),
    }
    if key and key.daily_tokens is not None:
        checks[key_meter(key.pk)] = (key.daily_tokens, user.zone)
    for meter, (limit, zone) in checks.items():
        if _spent(meter, zone) >= limit:
            renews = midnight(zone) + timedelta(days=1)
            raise _used_up(meter, int(renews.timestamp() - timezone.now().timestamp()) + 1)


def _used_up(meter: str, retry_after: int) -> Refusal:
    if meter == SITE_METER:
        message = _("This site has used its model budget for today. An administrator can raise it.")
        return Refusal("budget_exceeded", message, 429, retry_after)
    if meter.startswith("key:"):
        return Refusal("quota_exceeded", _("This API key has used its tokens for today."), 429, retry_after)
    message = _("You have used your tokens for today. They renew at midnight, or an administrator can give you more.")
    return Refusal("quota_exceeded", message, 429, retry_after)


def _spent(meter: str, zone: tzinfo) -> int:
    return int(_tokens_since.first(meter, quarter_of(midnight(zone))) or 0)


@Prepared
def _tokens_since(meter: str, quarter: int) -> QuerySet[UsageBucket, int]:
    buckets = UsageBucket.objects.filter(meter=meter, quarter__gte=quarter).values("meter")
    return buckets.annotate(total=Sum("tokens")).values_list("total", flat=True)


@Prepared
def _site_limits() -> QuerySet[SiteLimits]:
    return SiteLimits.objects.order_by("pk")[:1]
