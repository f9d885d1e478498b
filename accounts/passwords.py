from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from accounts.credentials import end_credentials
from accounts.models import User

SHORTEST_REST = 8


class SiteNameValidator:
    """The names of the product and of this site are a guesser's first words, so they do not count."""

    def validate(self, password: str, user: object = None) -> None:
        host = (settings.PUBLIC_URL.hostname or "") if settings.PUBLIC_URL else ""
        rest = password.lower()
        for word in ["longthread", *(label for label in host.split(".") if len(label) > 3)]:
            rest = rest.replace(word, "")
        if rest != password.lower() and len(rest) < SHORTEST_REST:
            raise ValidationError(self.get_help_text(), "password_names_site")

    def get_help_text(self) -> str:
        return _("A password needs at least 8 characters besides this site's name.")


class EndsCredentials:
    """Django tells its validators of every password that it has set, whichever form or command set it."""

    def validate(self, password: str, user: object = None) -> None:
        pass

    def get_help_text(self) -> str:
        return _("A new password signs the user out everywhere, and revokes their API keys.")

    def password_changed(self, password: str, user: User) -> None:
        end_credentials(user, "revoke")
