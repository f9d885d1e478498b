"""The ASGI application. `longthread serve` migrates first, then runs it."""

import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "chatsite.settings")
django.setup(set_prefix=False)

from chatsite import routing  # noqa: E402
from monitoring.requests import observed  # noqa: E402

application = observed(routing.application)
