from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from accounts import deletion
from accounts.logins import IDLE_LIFETIME
from accounts.models import Invite, Login, UsageBucket, User
from accounts.quotas import quarter_of
from jobs import job, sweep
from runtime.database import writing


@sweep(seconds=3600)
def delete_what_has_lapsed() -> None:
    now = timezone.now()
    with writing():
        Login.objects.filter(Q(expires_at__lt=now) | Q(refreshed_at__lt=now - IDLE_LIFETIME)).delete()
        Invite.objects.filter(first_admin=True, expires_at__lt=now).delete()
        UsageBucket.objects.filter(quarter__lt=quarter_of(now - timedelta(days=2))).delete()


@sweep(seconds=30)
def resume_closing() -> None:
    for user_id in User.objects.filter(closed_at__lte=timezone.now()).values_list("pk", flat=True):
        finish_closing.enqueue(user_id)


@job("bulk")
def finish_closing(user_id: int) -> None:
    if user := User.objects.filter(pk=user_id).exclude(closed_at=None).first():
        deletion.delete_account(user)
