"""The one place that ends what lets someone into an account."""

import secrets
from typing import Any, Literal

from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils import timezone

from accounts import audit
from accounts.models import ApiKey, AuditEvent, Invite, Login, User
from accounts.models.user import announce_credentials_changed
from runtime.database import writing

Keys = Literal["keep", "revoke", "switch off"]


def end_credentials(user: User | None, keys: Keys) -> None:
    """Ends the logins, reset links and half-finished sign-ins of a user or, given None, of everyone.

    Unless the keys are kept, the unused invites that the user made end too.
    """
    stamp, now = secrets.token_hex(8), timezone.now()

    def theirs(model: Any, field: str) -> Any:
        return model.objects.filter(**{field: user.pk}) if user else model.objects.all()

    with writing():
        theirs(User, "pk").update(credentials_stamp=stamp)
        theirs(Login, "user").delete()
        if keys != "keep":
            theirs(Invite, "created_by").filter(used_at=None, expires_at__gt=now).update(expires_at=now)
        if keys == "switch off":
            theirs(ApiKey, "user").filter(prefix=ApiKey.GRANT_PREFIX).delete()  # Such an app asks again by itself.
            theirs(ApiKey, "user").update(enabled=False)
        elif keys == "revoke" and theirs(ApiKey, "user").delete()[0]:
            AuditEvent.objects.create(action="keys_revoked", target=audit.label(user))
        if user:
            user.credentials_stamp = stamp
            announce_credentials_changed(user.pk)


@receiver(post_save, sender=User)
def _end_at_deactivation(instance: User, **_signal: Any) -> None:
    if not instance.is_active:
        end_credentials(instance, "revoke")
