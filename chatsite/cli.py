"""The `longthread` command, which is Django's `manage.py`."""

import os
import signal
import sys

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, execute_from_command_line
from django.db import OperationalError, ProgrammingError

from runtime import versions

# The commands that use the site's data without preparing its database first.
UNGUARDED = {"changepassword", "createsuperuser", "export_account", "import_history", "reindex", "reset_two_factor"}


def main() -> None:
    os.umask(0o077)  # Whichever command first makes the database or an export, only its owner can read it.
    os.environ["DJANGO_SETTINGS_MODULE"] = "chatsite.settings"
    try:
        # Django would hide the reason behind "Unknown command".
        settings.INSTALLED_APPS  # noqa: B018
    except (ImproperlyConfigured, OSError) as error:
        sys.exit(f"Longthread cannot start. {error}")
    try:
        if UNGUARDED.intersection(sys.argv[1:2]):
            django.setup()
            versions.refuse_newer_database()
        execute_from_command_line(["longthread", *sys.argv[1:]])
    except CommandError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except (OperationalError, ProgrammingError) as error:
        if "--traceback" in sys.argv:
            raise
        sys.exit(
            f"Cannot use the database {settings.DATABASES['default']['NAME']}: {error}\n"
            "On a new site, run `longthread migrate` first. Otherwise check DATABASE_URL and LONGTHREAD_DATA_DIR."
        )
