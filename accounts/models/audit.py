from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.user import User


class AuditEvent(models.Model):
    """Who did what to which object. It never holds message text or titles."""

    actor = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+", verbose_name=_("user"))
    # Staff stay answerable for what they did after their account has gone.
    staff_name = models.CharField(max_length=150, blank=True, editable=False)
    action = models.CharField(_("action"), max_length=40)
    target = models.CharField(_("target"), max_length=200, blank=True)
    address = models.CharField(_("address"), max_length=64, blank=True)
    created_at = models.DateTimeField(_("time"), default=timezone.now, db_index=True)

    class Meta:
        verbose_name = _("audit event")
        verbose_name_plural = _("audit log")
