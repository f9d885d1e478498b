from typing import Any

from django.db import models
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.user import User, announce_credentials_changed
from runtime.fields import ExactCharField


class Login(models.Model):
    """One signed-in browser. Deleting the row signs it out."""

    user = models.ForeignKey(User, models.CASCADE, related_name="logins", verbose_name=_("user"))
    # Random, so that a token from before a restore or a reset cannot name someone else's row.
    public_id = ExactCharField(max_length=32, unique=True, editable=False)
    generation = models.PositiveIntegerField(default=0, editable=False)
    user_agent = models.CharField(_("browser"), max_length=300, blank=True)
    address = models.CharField(_("address"), max_length=64, blank=True)
    created_at = models.DateTimeField(_("signed in"), default=timezone.now)
    refreshed_at = models.DateTimeField(_("last active"), default=timezone.now)
    expires_at = models.DateTimeField(_("expires"), db_index=True)

    class Meta:
        verbose_name = _("signed-in device")
        verbose_name_plural = _("signed-in devices")

    def __str__(self) -> str:
        return f"{self.user} · {self.address}"


class ApiKey(models.Model):
    GRANT_PREFIX = "OAuth"  # The `prefix` of a key that stands for a connected app, and is listed as one.

    user = models.ForeignKey(User, models.CASCADE, related_name="api_keys", verbose_name=_("user"))
    name = models.CharField(_("name"), max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(_("begins with"), max_length=12, editable=False)
    personal = models.BooleanField(_("personal"), default=False)
    read_only = models.BooleanField(_("read-only"), default=False)
    remember = models.BooleanField(_("remember"), default=False)
    end_user = ExactCharField(_("end user"), max_length=128, blank=True)
    assistants = models.JSONField(
        _("assistants"), default=list, blank=True, help_text="The only ones that a key with an end user reaches."
    )
    enabled = models.BooleanField(_("switched on"), default=True)
    project = models.ForeignKey("conversations.Project", models.CASCADE, null=True, editable=False, related_name="+")
    daily_tokens = models.PositiveBigIntegerField(_("daily tokens"), null=True, blank=True)
    expires_at = models.DateTimeField(_("expires"), null=True, blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    last_used_at = models.DateTimeField(_("last used"), null=True, editable=False)

    class Meta:
        verbose_name = _("API key")
        verbose_name_plural = _("API keys")

    def __str__(self) -> str:
        return self.name


class Invite(models.Model):
    digest = models.CharField(max_length=64, unique=True, editable=False)
    note = models.CharField(_("note"), max_length=200, blank=True)
    first_admin = models.BooleanField(default=False, editable=False)
    created_by = models.ForeignKey(
        User, models.SET_NULL, null=True, editable=False, related_name="+", verbose_name=_("created by")
    )
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    expires_at = models.DateTimeField(_("expires"))
    used_at = models.DateTimeField(_("used"), null=True, editable=False)
    # The note names that person, so the invite goes when their account does.
    used_by = models.ForeignKey(
        User, models.CASCADE, null=True, editable=False, related_name="+", verbose_name=_("used by")
    )

    class Meta:
        verbose_name = _("invite")
        verbose_name_plural = _("invites")

    def __str__(self) -> str:
        return self.note or f"#{self.pk}"


@receiver(post_delete, sender=Login)
@receiver([post_save, post_delete], sender=ApiKey)
def _recheck_sockets(instance: Login | ApiKey, **kwargs: Any) -> None:
    announce_credentials_changed(instance.user_id)
