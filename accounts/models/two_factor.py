from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.user import User


class Authenticator(models.Model):
    """The app that gives a user's six-digit codes."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    sealed_secret = models.TextField()
    last_step = models.PositiveBigIntegerField(help_text="The half minute of the last code used, since 1970.")
    created_at = models.DateTimeField(default=timezone.now)


class RecoveryCode(models.Model):
    authenticator = models.ForeignKey(Authenticator, models.CASCADE, related_name="recovery_codes")
    digest = models.CharField(max_length=64)


class SignInRules(models.Model):
    """At most one row; without it the defaults hold."""

    class Who(models.TextChoices):
        NOBODY = "nobody", _("Nobody")
        STAFF = "staff", _("Administrators and other staff")
        EVERYONE = "everyone", _("Everyone")

    two_factor = models.CharField(
        _("require two-factor sign-in of"),
        max_length=10,
        choices=Who,
        default=Who.NOBODY,
        help_text=_("Those who lack it are signed out within 15 minutes, and set it up at their next sign-in."),
    )

    class Meta:
        verbose_name = verbose_name_plural = _("sign-in rules")

    def __str__(self) -> str:
        return str(self._meta.verbose_name)
