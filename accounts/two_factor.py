"""The second factor: an authenticator app's codes (TOTP), and recovery codes for when the app is lost."""

import re
import time
import unicodedata

import pyotp
from django.conf import settings
from django.http import HttpRequest
from django.utils.crypto import constant_time_compare, get_random_string
from django.utils.translation import gettext as _

from accounts import audit, throttle, tokens
from accounts.credentials import end_credentials
from accounts.models import Authenticator, RecoveryCode, SignInRules, User
from providers.encryption import seal, unseal
from runtime.counters import Counter
from runtime.database import writing
from runtime.errors import Refusal

SECRET_PATTERN = "[A-Z2-7]{32}"
SEALED_FOR = "authenticator"
STEP_SECONDS = 30
RECOVERY_CODES = 10
# Sixteen of these make 79 bits, too many to guess even from a stolen digest. None looks like another.
RECOVERY_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
# A guess is right three times in a million, so only a daily limit keeps a patient guesser out.
GUESSES = {900: 10, 24 * 3600: 30}


def is_on(user: User) -> bool:
    return Authenticator.objects.filter(user=user).exists()


def is_required(user: User) -> bool:
    who = (SignInRules.objects.first() or SignInRules()).two_factor
    is_staff = user.is_staff or user.is_superuser
    return user.two_factor_required or who == SignInRules.Who.EVERYONE or (who == SignInRules.Who.STAFF and is_staff)


def is_missing(user: User) -> bool:
    return is_required(user) and not is_on(user)


def new_secret(user: User) -> dict[str, str]:
    """Nothing is stored until it comes back with a code, which shows that the app has it."""
    import segno

    secret, host = pyotp.random_base32(), settings.PUBLIC_URL.hostname if settings.PUBLIC_URL else ""
    uri = pyotp.TOTP(secret).provisioning_uri(
        f"{user.username} ({host})" if host else user.username, issuer_name="Longthread"
    )
    return {"secret": secret, "uri": uri, "qr": segno.make_qr(uri).svg_data_uri(scale=4, light="#fff")}


def check_new_app(secret: str, code: str) -> int:
    if (step := _step_of(secret, _plain(code))) is None:
        raise _wrong_code()
    return step


def turn_on(request: HttpRequest, user: User, secret: str, code: str) -> list[str]:
    """Replaces any earlier app and ends every login. Returns the recovery codes, which cannot be shown again."""
    step = check_new_app(secret, code)
    with writing():
        Authenticator.objects.filter(user=user).delete()
        Authenticator.objects.create(user=user, sealed_secret=seal(secret, SEALED_FOR), last_step=step)
        end_credentials(user, "keep")
        audit.record(request, "two_factor_on", user, actor=user)
        return new_recovery_codes(user)


def turn_off(user: User) -> None:
    with writing():
        Authenticator.objects.filter(user=user).delete()


def reset(user: User) -> None:
    """For a lost phone, which may still be signed in."""
    with writing():
        turn_off(user)
        end_credentials(user, "keep")


def new_recovery_codes(user: User) -> list[str]:
    codes = ["-".join(get_random_string(4, RECOVERY_LETTERS) for _group in range(4)) for _code in range(RECOVERY_CODES)]
    with writing():
        RecoveryCode.objects.filter(authenticator=user.pk).delete()
        RecoveryCode.objects.bulk_create(
            RecoveryCode(authenticator_id=user.pk, digest=tokens.digest(_plain(code))) for code in codes
        )
    return codes


def check_code(request: HttpRequest, user: User, typed: str) -> None:
    """Takes the app's code or a recovery code, each only once."""
    if len(code := _plain(typed)) == 6:
        limits = [(Counter(f"code-{seconds}", user.pk, seconds), most) for seconds, most in GUESSES.items()]
        with throttle.counting_failures(limits):
            _use_apps_code(request, user, code)
        return
    with writing():
        if RecoveryCode.objects.filter(authenticator=user.pk, digest=tokens.digest(code)).delete()[0]:
            return audit.record(request, "recovery_code_used", user, actor=user)
    raise _wrong_code()


def _use_apps_code(request: HttpRequest, user: User, code: str) -> None:
    app = Authenticator.objects.filter(user=user)
    secret = unseal(app.values_list("sealed_secret", flat=True).first() or "", SEALED_FOR)
    if secret is None:
        message = _("This site's secret has changed, so it cannot check your app's codes. Use a recovery code.")
        raise Refusal("wrong_code", message, 403)
    if not secret or (step := _step_of(secret, code)) is None:
        audit.record(request, audit.SIGN_IN_FAILED, user)
        raise _wrong_code()
    with writing():
        if not app.filter(last_step__lt=step).update(last_step=step):
            raise Refusal("wrong_code", _("That code has been used. Wait for your app to show the next one."), 403)


def _step_of(secret: str, code: str) -> int | None:
    """One step either way allows for slow typing, and for a clock that is a little off."""
    now, app = int(time.time()) // STEP_SECONDS, pyotp.HOTP(secret)
    return next((step for step in (now, now + 1, now - 1) if constant_time_compare(app.at(step), code)), None)


def _plain(typed: str) -> str:
    """Apps show a space in a code, phones capitalise, and Chinese keyboards type full-width digits."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", typed)).lower()


def _wrong_code() -> Refusal:
    return Refusal("wrong_code", _("The code is wrong. If it comes from your app, check your phone's clock."), 403)
