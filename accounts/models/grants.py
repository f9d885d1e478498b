"""Things that one member owns and can share with others: assistants, collections and saved prompts."""

from typing import Any, ClassVar, Self, TypeVar

from django.contrib.auth.models import Group
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.models.user import User

Thing = TypeVar("Thing", bound="Shareable")


class Grant(models.Model):
    """Lets a user, a group or, with neither, everyone use a thing. A subclass adds `target`, related as `grants`."""

    user = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="+", verbose_name=_("user"))
    group = models.ForeignKey(Group, models.CASCADE, null=True, blank=True, related_name="+", verbose_name=_("group"))
    can_edit = models.BooleanField(_("can edit"), default=False)

    class Meta:
        abstract = True
        verbose_name = _("grant")
        verbose_name_plural = _("shared with")

    def __str__(self) -> str:
        return str(self.user or self.group or gettext("Everyone"))

    @property
    def audience(self) -> tuple[int | None, int | None]:
        return self.user_id, self.group_id

    def members(self) -> models.QuerySet[User]:
        named = Q(pk=self.user_id) if self.user_id else Q(groups=self.group_id) if self.group_id else Q()
        return User.objects.filter(named, is_active=True)


EVERYONE = (None, None)


class SharedQuerySet(models.QuerySet[Thing]):
    """Being an administrator gives no access: nothing may turn up in the chats of those it was not shared with."""

    def usable_by(self, user_id: int) -> Self:
        return self.filter(Q(owner_id=user_id) | self._granted(user_id))

    def editable_by(self, user_id: int) -> Self:
        return self.filter(Q(owner_id=user_id) | self._granted(user_id, can_edit=True))

    def _granted(self, user_id: int, **conditions: bool) -> Q:
        groups = User.groups.through.objects.filter(user_id=user_id).values("group_id")
        reaching = Q(user_id=user_id) | Q(group_id__in=groups) | Q(user=None, group=None)
        grants = self.model.grants.field.model.objects.filter(reaching, **conditions)
        return Q(pk__in=grants.values("target_id"))


class Shareable(models.Model):
    """A subclass has an `owner`, and a subclass of `Grant` that points to it."""

    owner: Any
    owner_id: int
    grants: ClassVar[Any]

    objects: ClassVar[Any] = SharedQuerySet.as_manager()

    class Meta:
        abstract = True

    @property
    def shared(self) -> bool:
        """With everyone."""
        return any(grant.audience == EVERYONE for grant in self.grants.all())
