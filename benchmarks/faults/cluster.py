"""The topology of deploy/compose.yaml, as processes on this machine."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self, TypeVar

from benchmarks.faults.provider import FaultyProvider
from benchmarks.faults.servers import MariaDB, Milvus, Nginx, Redis, Worker
from benchmarks.harness.desk import Desk
from benchmarks.harness.server import Server
from benchmarks.harness.service import Service

S = TypeVar("S", bound=Service)

PROVIDER_PATIENCE_SECONDS = 8
# Long enough that faults often come between a ticket and its answer.
TICKET_SECONDS = 1
# Limits stay on, so that faults can try them, but out of the clients' way.
RAISE_LIMITS = (
    "from accounts.models import SiteLimits;"
    "SiteLimits.objects.create(messages_per_minute=10**5, daily_tokens=10**10, site_daily_tokens=10**12)"
)


class Cluster:
    def __enter__(self) -> Self:
        with ExitStack() as self._stack:
            self.provider, self.database = self._own(FaultyProvider()), self._own(MariaDB())
            self.redis, self.milvus = self._own(Redis()), self._own(Milvus())
            self.desk = self._own(Desk(TICKET_SECONDS))
            _start(self.provider, self.database, self.redis, self.milvus, self.desk)
            env = {
                "DATABASE_URL": self.database.new_database("longthread"),
                "REDIS_URL": f"redis://127.0.0.1:{self.redis.port}/0",
                "CELERY_BROKER_URL": f"redis://127.0.0.1:{self.redis.port}/1",
                "MILVUS_URI": self.milvus.url,
                "LONGTHREAD_EMBEDDING_MODEL": "words",
                "LONGTHREAD_UTILITY_MODEL": "utility",
                "LONGTHREAD_RATE_LIMITS": "on",
                "LONGTHREAD_ACCESS_SECONDS": "86400",
                "LONGTHREAD_FIRST_TOKEN_SECONDS": str(PROVIDER_PATIENCE_SECONDS),
                "LONGTHREAD_NEXT_TOKEN_SECONDS": str(PROVIDER_PATIENCE_SECONDS),
            }
            first = self._own(Server(self.provider, env=env))
            self.servers = [first, self._own(Server(self.provider, first.data_dir, env))]
            self.worker = self._own(Worker(first))
            self.nginx = self._own(Nginx([server.port for server in self.servers]))
            # All at once on an empty database, as Compose starts them.
            _start(*self.servers, self.worker, self.nginx)
            first.manage("shell", "-c", RAISE_LIMITS)
            self.desk.add_to(first)
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _own(self, service: S) -> S:
        self._stack.push(service)
        self._stack.callback(service.kill)
        return service


def _start(*services: Service) -> None:
    with ThreadPoolExecutor(len(services)) as threads:
        list(threads.map(lambda service: service.start(), services))
