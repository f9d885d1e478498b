"""Changing who can use and edit a shared thing."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.apps import apps
from django.contrib.auth.models import Group
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from accounts.models import User
from accounts.models.grants import EVERYONE, Shareable
from runtime.database import writing
from runtime.errors import Refusal, not_found

# The ids of a user and of a group. One at most is given, and neither means everyone.
Audience = tuple[int | None, int | None]


def groups_open_to(user: User) -> QuerySet[Group]:
    return Group.objects.all() if user.is_superuser else user.groups.all()


def require_owner(thing: Shareable, user: User) -> None:
    if thing.owner_id != user.pk:
        raise Refusal("not_owner", _("Only its owner can share or delete it."), 403)


def grants_of(thing: Shareable) -> dict[Audience, bool]:
    """Whether each audience can edit."""
    return {grant.audience: grant.can_edit for grant in thing.grants.all()}


def set_grants(thing: Shareable, user: User, wanted: Mapping[Audience, bool]) -> None:
    """A group that it is shared with already may stay, though the owner has left that group."""
    with writing():
        if not (current := type(thing).objects.select_for_update().filter(pk=thing.pk).first()):
            raise not_found()
        if wanted == (before := grants_of(current)):
            return
        require_owner(current, user)
        new_groups = {group for _user, group in wanted.keys() - before.keys() if group}
        if new_groups - set(groups_open_to(user).values_list("pk", flat=True)):
            raise Refusal("unknown_group", _("You can share only with a group that you are in."))
        current.grants.all().delete()
        for (user_id, group_id), can_edit in wanted.items():
            if user_id != user.pk:
                current.grants.create(user_id=user_id, group_id=group_id, can_edit=can_edit)


def share_for_use(thing: Shareable, user: User, added: Iterable[Audience], removed: Iterable[Audience] = ()) -> None:
    """Those who can edit already keep that right."""
    with writing():
        before, added = grants_of(thing), dict.fromkeys(added, False)
        gone = set(removed) - added.keys()
        set_grants(thing, user, {each: edits for each, edits in (added | before).items() if each not in gone})


def lacking(thing: Shareable, people: QuerySet[User]) -> QuerySet[User]:
    """Those of the people who cannot use it."""
    if EVERYONE in (audiences := grants_of(thing)):
        return people.none()
    users = [thing.owner_id, *(user for user, _group in audiences if user)]
    return people.exclude(Q(pk__in=users) | Q(groups__in=[group for _user, group in audiences if group]))


def hand_over(leaver: User) -> None:
    """What they shared goes to someone who can edit it. For what staff shared, an administrator will do."""
    others = User.objects.filter(is_active=True).exclude(pk=leaver.pk).order_by("-is_superuser", "pk")
    administrator = others.filter(is_superuser=True).first() if leaver.is_staff else None
    shareable: list[Any] = [each for each in apps.get_models() if issubclass(each, Shareable)]
    for model in shareable:
        for thing in model.objects.filter(owner=leaver).exclude(grants=None):
            # Named people first, then groups, then everyone.
            editors = sorted(thing.grants.filter(can_edit=True), key=lambda each: (not each.user_id, not each.group_id))
            heirs = (others.filter(pk__in=grant.members()).first() for grant in editors)
            if heir := next(filter(None, heirs), administrator):
                model.objects.filter(pk=thing.pk).update(owner=heir)
                thing.grants.filter(user=heir).delete()
