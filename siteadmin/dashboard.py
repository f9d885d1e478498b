"""The figures on the admin's first page."""

import time
from collections import Counter
from datetime import datetime, timedelta
from typing import Any

from django.core.cache import caches
from django.db.models import Count, F, Q, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.days import midnight
from accounts.models import UsageRecord, User
from conversations.models import Message
from jobs import registry

PERIODS = (7, 14, 30)
TOP = 8
COMPLAINT = ("conversation_id", "conversation__public_id", "seq_id", "model", "rating_comment")
RECENT_REPLIES = 5000
# A busy site's sums are kept for a minute; a quiet one's are always fresh.
SLOW_SECONDS, KEPT_SECONDS = 0.2, 60

Row = dict[str, Any]
_ANSWERS = Q(purpose__in=["chat", "relay"])
_SUMS: Row = {
    "messages": Count("pk", filter=_ANSWERS & Q(error="")),
    "tokens": Sum(F("prompt_tokens") + F("completion_tokens"), default=0),
    "spent": Sum("cost", default=0),
    "errors": Count("pk", filter=~Q(error="")),
}


def figures_for(period: str) -> Row:
    length = int(period) if period in map(str, PERIODS) else PERIODS[1]
    key, started = f"dashboard:{length}:{timezone.get_current_timezone_name()}", time.monotonic()
    if (usage := caches["local"].get(key)) is None:
        usage = _usage(length)
        if time.monotonic() - started > SLOW_SECONDS:
            caches["local"].set(key, usage, KEPT_SECONDS)
    rated_down = Message.objects.filter(rating=-1)
    charts = [(_("Messages answered"), "messages"), (_("Tokens"), "tokens"), (_("Cost"), "spent")]
    charts += [(_("Provider errors"), "errors")]
    return {
        **usage,
        "periods": PERIODS,
        "length": length,
        "charts": [_chart(title, usage["days"], name) for title, name in charts],
        "backlog": registry.queue.backlog() if registry.queue else 0,
        "rated_down": rated_down.count(),
        "complaints": rated_down.order_by("-pk").values(*COMPLAINT)[:TOP],
    }


def _usage(length: int) -> Row:
    today = midnight(timezone.get_current_timezone())
    midnights = [today - timedelta(days=back) for back in reversed(range(length))]
    calls = UsageRecord.objects.filter(created_at__gte=midnights[0])
    by_user, by_model = _top(calls, "user"), _top(calls, "model")
    names = dict(User.objects.filter(pk__in=[row["name"] for row in by_user]).values_list("pk", "username"))
    recent = calls.filter(_ANSWERS).order_by("-created_at").values_list("first_token_ms", "window_hit")[:RECENT_REPLIES]
    waits = sorted(wait for wait, _hit in recent if wait is not None)
    hits = Counter(hit for _wait, hit in recent if hit is not None)
    read = calls.aggregate(prompt=Sum("prompt_tokens"), cached=Sum("cached_tokens"))
    failed = calls.exclude(error="").values("model", "error").annotate(count=Count("pk")).order_by("-count")
    return {
        "days": list(map(_day, midnights)),
        "by_user": [{**row, "name": names.get(row["name"], "—")} for row in by_user],
        "by_model": by_model,
        "failures": list(failed[:TOP]),
        "first_token": {"median": waits[len(waits) // 2], "p95": waits[len(waits) * 95 // 100]} if waits else None,
        "cached_rate": 100 * read["cached"] / read["prompt"] if read["prompt"] else None,
        "hit_rate": 100 * hits[True] / hits.total() if hits else None,
    }


def _day(start: datetime) -> Row:
    """A range for each day uses the index, and needs no time zone tables in the database."""
    calls = UsageRecord.objects.filter(created_at__gte=start, created_at__lt=start + timedelta(days=1))
    return {"date": start.date(), **calls.aggregate(**_SUMS)}


def _top(calls: Any, field: str) -> list[Row]:
    rows = list(calls.values(name=F(field)).annotate(**_SUMS).order_by("-tokens")[:TOP])
    return [{**row, "share": round(100 * row["tokens"] / (rows[0]["tokens"] or 1))} for row in rows]


def _chart(title: str, days: list[Row], name: str) -> Row:
    peak = max(day[name] for day in days)
    bars = [{"date": day["date"], "value": day[name], "height": round(100 * day[name] / (peak or 1))} for day in days]
    total, digits = sum(day[name] for day in days), "2g" if name == "spent" else "0g"
    return {"title": title, "kind": name, "bars": bars, "peak": peak, "total": total, "digits": digits}
