"""Deleting an account. Each step can be repeated, so a deletion that was cut off goes on."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.core.signing import BadSignature, Signer
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from accounts import audit, quotas, sharing
from accounts.models import AuditEvent, UsageBucket, UsageRecord, User
from runtime.database import batches, scrub_after_commit, writing

# user: sent outside any transaction, for receivers to delete a part at a time what is too much for one.
emptying = Signal()


def delete_account(user: User) -> None:
    _close(user)
    emptying.send(User, user=user)
    _erase(user)


def ticket_for(user: User) -> str:
    """A browser keeps it beside the user's drafts, to learn later whether the account is gone."""
    return Signer(salt=__name__).sign(str(user.pk))


def deleted_among(tickets: Iterable[str]) -> set[int]:
    ids = set()
    for ticket in tickets:
        with suppress(BadSignature):
            ids.add(int(Signer(salt=__name__).unsign(ticket)))
    return ids - set(User.objects.filter(pk__in=ids, closed_at=None).values_list("pk", flat=True))


def _close(user: User) -> None:
    """From this commit on nobody gets in, and the deletion is sure to be finished."""
    with writing():
        if not User.objects.filter(pk=user.pk).update(is_active=False):
            return  # The sweep and the request were both at it.
        meters = map(quotas.key_meter, user.api_keys.values_list("pk", flat=True))
        UsageBucket.objects.filter(meter__in=list(meters)).delete()
        user.is_active, user.closed_at = False, user.closed_at or timezone.now()
        user.save(update_fields=["is_active", "closed_at"])
        sharing.hand_over(user)


def _erase(user: User) -> None:
    """The site keeps its totals and its log, with nothing in them that leads to the person."""
    failed_sign_ins = Q(action=audit.SIGN_IN_FAILED, target=audit.label(user))
    _update_in_batches(AuditEvent.objects.filter(failed_sign_ins), address="")
    _update_in_batches(AuditEvent.objects.filter(actor=user), actor=None, address="")
    _update_in_batches(UsageRecord.objects.filter(user=user), user=None)
    with writing():
        UsageBucket.objects.filter(meter=quotas.user_meter(user.pk)).delete()
        User.objects.select_for_update().filter(pk=user.pk).first()
        User.objects.filter(pk=user.pk).delete()
        scrub_after_commit()


def _update_in_batches(rows: QuerySet[Any], **values: object) -> None:
    for batch in batches(list(rows.values_list("pk", flat=True))):
        with writing():
            rows.model.objects.filter(pk__in=batch).update(**values)
