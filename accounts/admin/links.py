from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext as _

from providers.clients import LOOPBACK


def show_once(request: HttpRequest, text: str, path: str) -> None:
    """For a one-time link, of which the database holds no copy."""
    address = settings.LONGTHREAD_URL + path if settings.LONGTHREAD_URL else request.build_absolute_uri(path)
    messages.success(request, format_html('{} <code class="one-time-link">{}</code>', text, address))
    if urlsplit(address).hostname in LOOPBACK:
        advice = _("This address works only on the server's own machine. Set LONGTHREAD_URL, or serve with --host.")
        messages.warning(request, advice)
