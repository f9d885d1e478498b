from datetime import UTC, tzinfo
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.models import AbstractUser, UserManager
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from runtime import bus
from runtime.database import writing
from runtime.fields import ExactCharField

CREDENTIALS_CHANGED = "credentials_changed"
OVERRIDE_HELP = _("Leave empty to use the site's limit.")


def folded(username: str) -> str:
    """In Python, since SQLite knows the case of ASCII letters only."""
    return AbstractUser.normalize_username(username).casefold()


class Users(UserManager["User"]):
    def named(self, username: str) -> "User | None":
        """In any case, as phones capitalise. Of older accounts that differ by case alone, only the exact one."""
        alike = list(self.filter(models.Q(folded_name=folded(username)) | models.Q(username=username)))
        return alike[0] if len(alike) == 1 else next((each for each in alike if each.username == username), None)

    def get_by_natural_key(self, username: str | None) -> "User":
        if (user := self.named(username or "")) is None:
            raise self.model.DoesNotExist
        return user

    def alike(self, username: str) -> models.QuerySet["User"]:
        return self.filter(folded_name=folded(username))


class User(AbstractUser):
    username = ExactCharField(
        _("username"),
        max_length=150,
        unique=True,
        validators=[AbstractUser.username_validator],
        error_messages={"unique": _("A user with that username already exists.")},
    )
    folded_name = ExactCharField(max_length=450, blank=True, db_index=True, editable=False)
    credentials_stamp = models.CharField(
        max_length=16, blank=True, editable=False, help_text="New whenever the account's credentials are ended."
    )
    two_factor_required = models.BooleanField(_("require two-factor sign-in"), default=False)
    closed_at = models.DateTimeField(_("being deleted since"), null=True, editable=False, db_index=True)
    language = models.CharField(_("language"), max_length=10, blank=True, choices=settings.LANGUAGES)
    time_zone = models.CharField(_("time zone"), max_length=64, blank=True)
    time_zone_changed_at = models.DateTimeField(null=True, editable=False)
    custom_instructions = models.TextField(_("custom instructions"), blank=True, max_length=4000)
    memory_enabled = models.BooleanField(_("memory"), default=True)
    messages_per_minute = models.PositiveIntegerField(
        _("messages per minute"), null=True, blank=True, help_text=OVERRIDE_HELP
    )
    concurrent_replies = models.PositiveIntegerField(
        _("concurrent replies"), null=True, blank=True, help_text=OVERRIDE_HELP
    )
    daily_tokens = models.PositiveBigIntegerField(_("daily tokens"), null=True, blank=True, help_text=OVERRIDE_HELP)

    objects: ClassVar[Users] = Users()

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.folded_name = folded(self.username)
        if "username" in (kwargs.get("update_fields") or ()):
            kwargs["update_fields"] = [*kwargs["update_fields"], "folded_name"]
        with writing():  # Together with the end of its credentials, which a new password or deactivation brings.
            super().save(*args, **kwargs)

    def clean(self) -> None:
        super().clean()
        if folded(self.username) != self.folded_name and User.objects.alike(self.username).exists():
            raise ValidationError({"username": _("A user with that username already exists.")})

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.time_zone) if self.time_zone else UTC


def announce_credentials_changed(account_id: int) -> None:
    """Makes the account's open sockets check their credentials again."""
    bus.publish(CREDENTIALS_CHANGED, {"account": account_id})
