from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from accounts.logins import IDLE_LIFETIME
from accounts.models import Invite, Login, UsageBucket
from accounts.quotas import quarter_of
from jobs import sweep
from runtime.database import writing


@sweep(seconds=3600)
def delete_what_has_lapsed() -> None:
    now = timezone.now()
    with writing():
        Login.objects.filter(Q(expires_at__lt=now) | Q(refreshed_at__lt=now - IDLE_LIFETIME)).delete()
        Invite.objects.filter(first_admin=True, expires_at__lt=now).delete()
        UsageBucket.objects.filter(quarter__lt=quarter_of(now - timedelta(days=2))).delete()
