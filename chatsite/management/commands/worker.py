import threading
import time
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import close_old_connections, connection

from jobs.registry import Lane
from jobs.threads import THREADS
from monitoring import health
from providers import startup
from runtime import preflight


class Command(BaseCommand):
    help = "Runs the jobs that servers put on the Celery broker, and the periodic sweeps."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--lanes",
            nargs="+",
            choices=THREADS,
            default=list(THREADS),
            help="The kinds of job to take; all by default. Each kind needs at least one worker.",
        )

    def handle(self, *args: Any, lanes: list[Lane], **options: Any) -> None:
        if not settings.CELERY_BROKER_URL:
            raise CommandError("A worker needs CELERY_BROKER_URL. Without it, `longthread serve` runs the jobs itself.")
        from jobs import celery

        preflight.prepare(self)
        connection.close()
        threading.Thread(target=_look_forever, name="vitals", daemon=True).start()
        startup.start()
        self.stdout.write(f"The worker takes these jobs: {', '.join(lanes)}")
        self.stdout.flush()
        celery.work(lanes)


def _look_forever() -> None:
    while True:
        close_old_connections()
        health.look()
        time.sleep(health.CHECK_SECONDS)
