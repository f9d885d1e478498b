import os
import socket
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection
from filelock import FileLock, Timeout

from accounts import signup
from chatsite.settings import hosts
from chatsite.shutdown import STOP_SECONDS
from chatsite.socket_protocol import LingeringSocket
from runtime import preflight

LARGEST_FRAME = 16 * 2**20
MOST_OPEN_FILES = 65_536


class Command(BaseCommand):
    help = "Migrates the database, then serves the site."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 opens the site to other machines.")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=1, help="More than one needs REDIS_URL.")

    def handle(self, *args: Any, host: str, port: int, workers: int, **options: Any) -> None:
        if workers < 1:
            raise CommandError("--workers must be at least 1.")
        if workers > 1 and not settings.REDIS_URL:
            raise CommandError(
                "Several workers need Redis, to share replies, limits and sign-outs. Set REDIS_URL, or use one worker."
            )
        _require_port(host, port)
        with nullcontext() if settings.REDIS_URL else self._only_server():
            preflight.prepare(self)
            self._serve(host, port, workers)

    @contextmanager
    def _only_server(self) -> Iterator[None]:
        """Without Redis a second server would take the first one's replies for dead."""
        lock = FileLock(settings.DATA_DIR / "server.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            self.stdout.write("Waiting for the server that uses this data folder to stop…")
            self.stdout.flush()
            try:
                lock.acquire(timeout=STOP_SECONDS)
            except Timeout:
                raise CommandError(
                    f"Another server uses {settings.DATA_DIR}. Several need Redis: set REDIS_URL, or stop the other."
                ) from None
        try:
            yield
        finally:
            lock.release()

    def _serve(self, host: str, port: int, workers: int) -> None:
        _allow_many_sockets()
        os.environ["LONGTHREAD_BOUND_HOST"] = host  # For the workers, which read the settings again.
        settings.ALLOWED_HOSTS = hosts.allowed_hosts(settings.PUBLIC_URL, host)
        self._say_where(host, port)
        connection.close()
        uvicorn.run(
            "chatsite.asgi:application",
            host=host,
            port=port,
            workers=workers,
            lifespan="on",
            log_config=None,
            access_log=False,  # Addresses can hold search words and one-time links.
            server_header=False,
            # Without a proxy in front, a client could name any address and so dodge the sign-in throttle.
            proxy_headers=bool(settings.LONGTHREAD_URL or os.environ.get("FORWARDED_ALLOW_IPS")),
            ws=LingeringSocket,
            ws_max_size=LARGEST_FRAME,
            ws_per_message_deflate=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=STOP_SECONDS,
            timeout_worker_healthcheck=60,
            backlog=4096,
        )

    def _say_where(self, host: str, port: int) -> None:
        name = "127.0.0.1" if host in hosts.EVERYWHERE else hosts.in_url(host)
        address = settings.LONGTHREAD_URL or f"http://{name}:{port}"
        self.stdout.write(f"Data folder: {settings.DATA_DIR}")
        if path := signup.first_admin_path():
            self.stdout.write(f"\nOpen this link to create the first account:\n\n    {address}{path}\n\n")
        else:
            self.stdout.write(f"\nLongthread is at {address}\n\n")
        self.stdout.flush()


def _require_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from None


def _allow_many_sockets() -> None:
    """Many systems start a program with room for only 1,024."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
