"""Base URLs and keys as people paste them."""

import re
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from providers.presets import preset_for


def clean_base_url(text: str) -> str:
    url = text.strip().rstrip("/")
    url = re.sub(r"/(chat/completions|responses|messages)$", "", url)
    try:
        address = urlsplit(url)
        host = (address.hostname or "").encode("idna")
        is_valid = address.scheme in ("http", "https") and host and address.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable() or any(character in url for character in " ?#@\\"):
        raise ValidationError(
            _("Give the base URL in the form https://api.example.com/v1, with no password or query in it.")
        )
    preset = preset_for(url)
    if "YOUR-RESOURCE" in url:
        raise ValidationError(_("Put the name of your Azure resource in place of YOUR-RESOURCE."))
    return url + urlsplit(preset.base_url).path if preset.needs_key and not address.path else url


def clean_api_key(text: str) -> str:
    key = text.strip().removeprefix("Bearer ").strip()
    if not (key.isascii() and key.isprintable()):
        raise ValidationError(_("The API key holds a line break or a character that no key has. Copy it again."))
    return key
