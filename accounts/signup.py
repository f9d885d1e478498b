"""Making accounts: the first admin's link, invites, open sign-up and password-reset links."""

import os
import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import IntegrityError
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import tokens
from accounts.credentials import end_credentials
from accounts.models import Invite, User
from runtime.database import writing
from runtime.errors import Refusal

INVITE_LIFETIME = timedelta(days=7)
# In the environment, which a server's workers inherit.
LINK_PRINTED = "LONGTHREAD_FIRST_LINK_PRINTED"


def create_invite(created_by: User | None, note: str = "", first_admin: bool = False) -> tuple[Invite, str]:
    """Returns the invite and its link's path, which cannot be shown again."""
    token = secrets.token_urlsafe(24)
    invite = Invite.objects.create(
        digest=tokens.digest(token),
        note=note,
        first_admin=first_admin,
        created_by=created_by,
        expires_at=timezone.now() + INVITE_LIFETIME,
    )
    return invite, f"/signup/?invite={token}"


def first_admin_path() -> str | None:
    if _has_admin():
        return None
    os.environ[LINK_PRINTED] = "yes"
    return create_invite(None, first_admin=True)[1]


def awaits_first_admin() -> bool:
    """Anyone may ask, so it makes no query once there is an admin."""
    if LINK_PRINTED in os.environ and _has_admin():
        os.environ.pop(LINK_PRINTED, None)
    return LINK_PRINTED in os.environ


def usable_invite(token: str) -> Invite | None:
    if not token:
        return None
    invite = Invite.objects.filter(digest=tokens.digest(token), used_at=None, expires_at__gt=timezone.now()).first()
    if invite is None or (_has_admin() if invite.first_admin else settings.LONGTHREAD_SIGNUP == "closed"):
        return None
    return invite


def register(username: str, password: str | None, invite_token: str, is_admitted: bool = False) -> User:
    """Single sign-on gives no password, and may have admitted someone who has no invite."""
    invite = usable_invite(invite_token)
    if invite is None and invite_token:
        raise _spent_link()
    if invite is None and not is_admitted and settings.LONGTHREAD_SIGNUP != "open":
        raise Refusal("signup_closed", _("Ask an administrator of this site for an account."), 403)
    is_admin = bool(invite and invite.first_admin)
    user = User(username=User.normalize_username(username), is_staff=is_admin, is_superuser=is_admin)
    user.clean_fields(exclude=["password"])
    if password is not None:
        validate_password(password, user)
    user.set_password(password)
    taken = Refusal("username_taken", _("That username is taken."), 409).about("username")
    try:
        with writing():
            if User.objects.alike(user.username).exists():
                raise taken
            user.save()
            use = {"used_at": timezone.now(), "used_by": user}
            if invite and not Invite.objects.filter(pk=invite.pk, used_at=None).update(**use):
                raise _spent_link()
            if is_admin:
                Invite.objects.filter(first_admin=True).delete()
    except IntegrityError:
        raise taken from None
    return user


def password_reset_path(user: User) -> str:
    """The link works once: its token is tied to the password that it replaces."""
    return f"/reset/?token={user.pk}.{_reset_tokens(user).make_token(user)}"


def user_to_reset(token: str) -> User | None:
    number, _dot, signature = token.partition(".")
    user = User.objects.filter(pk=number, is_active=True).first() if number.isdecimal() and len(number) < 19 else None
    return user if user and _reset_tokens(user).check_token(user, signature) else None


def reset_password(token: str, password: str) -> User:
    user = user_to_reset(token)
    if user is None:
        raise _spent_link()
    change_password(user, password, revoke_keys=True)
    return user


def change_password(user: User, password: str, revoke_keys: bool) -> None:
    """Ends every login of the user."""
    validate_password(password, user)
    user.password = make_password(password)  # After `set_password`, saving would always revoke the keys.
    with writing():
        user.save(update_fields=["password"])
        end_credentials(user, "revoke" if revoke_keys else "keep")


def _reset_tokens(user: User) -> PasswordResetTokenGenerator:
    generator = PasswordResetTokenGenerator()
    generator.key_salt += user.credentials_stamp
    return generator


def _has_admin() -> bool:
    return User.objects.filter(is_superuser=True).exists()


def _spent_link() -> Refusal:
    return Refusal("invalid_link", _("This link has been used or has expired. Ask for a new one."), 403)
