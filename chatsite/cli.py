"""The `longthread` command, which is Django's `manage.py`."""

import os
import signal
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError, ProgrammingError


def main() -> None:
    os.umask(0o077)  # Whichever command first makes the database or an export, only its owner can read it.
    os.environ["DJANGO_SETTINGS_MODULE"] = "chatsite.settings"
    try:
        # Django would hide the reason behind "Unknown command".
        settings.INSTALLED_APPS  # noqa: B018
    except (ImproperlyConfigured, OSError) as error:
        sys.exit(f"Longthread cannot start. {error}")
    try:
        execute_from_command_line(["longthread", *sys.argv[1:]])
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except (OperationalError, ProgrammingError) as error:
        if "--traceback" in sys.argv:
            raise
        sys.exit(
            f"Cannot use the database {settings.DATABASES['default']['NAME']}: {error}\n"
            "On a new site, run `longthread migrate` first. Otherwise check DATABASE_URL and LONGTHREAD_DATA_DIR."
        )
