from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.credentials import ApiKey
from accounts.models.user import User


class SiteLimits(models.Model):
    """At most one row; without it the defaults hold."""

    messages_per_minute = models.PositiveIntegerField(_("messages per minute, per user"), default=60)
    concurrent_replies = models.PositiveIntegerField(_("concurrent replies, per user"), default=10)
    daily_tokens = models.PositiveBigIntegerField(_("daily tokens, per user"), default=2_000_000)
    site_daily_tokens = models.PositiveBigIntegerField(_("daily tokens, whole site"), default=20_000_000)

    class Meta:
        verbose_name = verbose_name_plural = _("limits and budget")

    def __str__(self) -> str:
        return str(self._meta.verbose_name)


class UsageRecord(models.Model):
    """One model call. It holds no text, and outlives its account so that the site's costs still add up."""

    user = models.ForeignKey(User, models.SET_NULL, null=True, db_index=False, verbose_name=_("user"))
    key = models.ForeignKey(ApiKey, models.SET_NULL, null=True, verbose_name=_("API key"))
    purpose = models.CharField(_("purpose"), max_length=20)
    model = models.CharField(_("model"), max_length=200)
    prompt_tokens = models.PositiveIntegerField(_("prompt tokens"), default=0)
    completion_tokens = models.PositiveIntegerField(_("completion tokens"), default=0)
    cached_tokens = models.PositiveIntegerField(_("cached tokens"), default=0)
    cost = models.FloatField(_("cost"), default=0)
    first_token_ms = models.PositiveIntegerField(_("first token (ms)"), null=True)
    window_hit = models.BooleanField(_("window from cache"), null=True)
    error = models.CharField(_("error"), max_length=40, blank=True)
    created_at = models.DateTimeField(_("time"), default=timezone.now, db_index=True)

    class Meta:
        verbose_name = _("model call")
        verbose_name_plural = _("model calls")
        indexes = [models.Index(fields=["user", "created_at"], name="usage_by_user")]

    def __str__(self) -> str:
        return f"{self.model} · {self.purpose}"


class UsageBucket(models.Model):
    """Tokens per quarter hour: every time zone's day is a whole number of these, and a day's sum stays cheap."""

    meter = models.CharField(max_length=40)
    quarter = models.PositiveIntegerField(help_text="Quarter hours since 1970.")
    tokens = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["meter", "quarter"], name="one_bucket_a_quarter")]
