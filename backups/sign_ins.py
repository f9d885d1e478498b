"""Who may sign in now, and with which rights. It outlasts a restore, unless the backup is newer."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group, Permission
from django.db.models import Max

from accounts.models import AuditEvent, Authenticator, RecoveryCode, User
from accounts.sso.models import Identity
from accounts.two_factor import SEALED_FOR
from backups.restart import RESTORED
from providers.encryption import cipher, unseal

KEPT_FIELDS = ("password", "two_factor_required", "is_active", "is_staff", "is_superuser")
BACKUP_OF = "backup of "  # And its time: the target of a restore's audit event.


@dataclass
class Outcome:
    is_backup_newer: bool = False
    kept: int = 0
    deleted: list[str] = field(default_factory=list)
    discarded: list[str] = field(default_factory=list)


class SignIns:
    """Read it before the rows are replaced, and call `put_back` after, in one transaction."""

    def __init__(self) -> None:
        users = User.objects.select_for_update().prefetch_related("groups", "user_permissions__content_type")
        self._users = {_person(each): each for each in users.prefetch_related("identities")}
        self._groups = {
            _group(each): each.permissions.all() for each in Group.objects.prefetch_related("permissions__content_type")
        }
        self._apps = {each.pk: each for each in Authenticator.objects.prefetch_related("recovery_codes")}
        self._first_event = AuditEvent.objects.order_by("pk").values("pk", "created_at").first()
        self._last_restore = AuditEvent.objects.filter(action=RESTORED).order_by("pk").last()
        self._logged_until = _logged_until()

    def put_back(self, backed_up_at: str, secret: str | None) -> Outcome | None:
        """`secret` is the one that the site is about to take. Returns None if the backup is of another site."""
        restored = {_person(each): each for each in User.objects.order_by("pk")}
        shares_log = self._first_event and AuditEvent.objects.filter(**self._first_event).exists()
        if not self._users or not (shares_log or restored.keys() & self._users.keys()):
            return None
        discarded = [each.username for key, each in self._users.items() if key not in restored]
        if self._is_behind(backed_up_at):
            return Outcome(is_backup_newer=True, discarded=discarded)
        permissions = {each.natural_key(): each for each in Permission.objects.select_related("content_type")}

        def same(present: Any) -> list[Permission]:
            return [permissions[key] for each in present if (key := each.natural_key()) in permissions]

        groups = {_group(each): each for each in Group.objects.all()}
        groups |= {key: _new_group(key[1]) for key in self._groups if key not in groups}
        for key, group in groups.items():
            group.permissions.set(same(self._groups.get(key, ())))
        outcome = Outcome(discarded=discarded)
        for person, user in restored.items():
            if (present := self._users.get(person)) is None or present.closed_at:
                # With its data, since a restore is also how a deletion by mistake is undone.
                User.objects.filter(pk=user.pk).update(is_active=False)
                outcome.deleted += [] if user.closed_at else [user.username]
                continue
            User.objects.filter(pk=user.pk).update(**{name: getattr(present, name) for name in KEPT_FIELDS})
            user.user_permissions.set(same(present.user_permissions.all()))
            user.groups.remove(*(group for key, group in groups.items() if key in self._groups))
            user.groups.add(*(groups[key] for key in map(_group, present.groups.all())))
            _put_back_identities(present)
            _put_back_app(user, self._apps.get(user.pk), secret)
            outcome.kept += 1
        return outcome

    def _is_behind(self, backed_up_at: str) -> bool:
        """Whether the backup, whose rows are in by now, holds history that the site never had."""
        last = self._last_restore
        # A backup that holds the last restore was made of this site since then.
        if last and not AuditEvent.objects.filter(pk=last.pk, created_at=last.created_at).exists():
            return datetime.fromisoformat(backed_up_at) > datetime.fromisoformat(last.target.removeprefix(BACKUP_OF))
        # A site that was copied or rolled back by other means has logged no restore.
        theirs = _logged_until()
        return bool(theirs and self._logged_until and theirs > self._logged_until)


def _logged_until() -> datetime | None:
    return AuditEvent.objects.aggregate(last=Max("created_at"))["last"]


def _person(user: User) -> tuple[object, ...]:
    """A number or a name can pass to someone else, but not with the same microsecond of joining."""
    return user.pk, user.date_joined


def _group(group: Group) -> tuple[int, str]:
    return group.pk, group.name


def _new_group(name: str) -> Group:
    """Never the backup's group of that name, which had other members."""
    free, number = name, 1
    while Group.objects.filter(name=free).exists():
        number += 1
        free = f"{name[:140]} ({number})"
    return Group.objects.create(name=free)


def _put_back_identities(present: User) -> None:
    Identity.objects.filter(user=present.pk).delete()
    for each in present.identities.all():
        values = {"user_id": present.pk, "created_at": each.created_at}
        Identity.objects.update_or_create(issuer=each.issuer, subject=each.subject, defaults=values)


def _put_back_app(user: User, app: Authenticator | None, secret: str | None) -> None:
    Authenticator.objects.filter(user=user).delete()
    if app is None:
        return
    if plain := unseal(app.sealed_secret, SEALED_FOR):
        app.sealed_secret = cipher(secret or settings.SECRET_KEY, SEALED_FOR).encrypt(plain.encode()).decode()
    app.save(force_insert=True)
    RecoveryCode.objects.bulk_create(
        RecoveryCode(authenticator=app, digest=each.digest) for each in app.recovery_codes.all()
    )
