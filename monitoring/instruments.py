"""What each process measures of itself. With Redis it shares that, so that one scrape shows the whole site."""

import os
import socket
import time
from collections.abc import Iterator
from typing import Any

import orjson
from django.conf import settings
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from conversations.socket.consumer import open_sockets
from jobs import execution, registry

GONE_AFTER_SECONDS = 15
NAME = f"{socket.gethostname()}:{os.getpid()}"


class _State(Collector):
    def collect(self) -> Iterator[Metric]:
        sockets = sum(map(len, list(open_sockets.values())))
        yield GaugeMetricFamily("longthread_sockets", "Open sockets.", sockets)
        backlog = registry.queue.backlog() if registry.queue else 0
        yield GaugeMetricFamily("longthread_jobs_waiting", "Jobs that are running, due or still to be sent.", backlog)
        jobs = CounterMetricFamily("longthread_jobs", "Attempts at jobs and sweeps.", labels=["name", "outcome"])
        for labels, count in list(execution.outcomes.items()):
            jobs.add_metric(labels, count)
        yield jobs


disable_created_metrics()
_own = CollectorRegistry()
_own.register(_State())
ProcessCollector(registry=_own)
requests = Counter("longthread_requests", "Requests answered.", ["method", "route", "status"], registry=_own)
answer_seconds = Histogram(
    "longthread_answer_seconds",
    "Time until an answer begins.",
    ["route"],
    registry=_own,
    buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10),
)


def share(redis: Any) -> None:
    redis.hset(_key(), NAME, orjson.dumps([time.time(), _readings()]))


def of_every_process(redis: Any) -> list[Metric]:
    """`redis` is None without Redis, and while it is down."""
    readings = {}
    for name, stored in redis.hgetall(_key()).items() if redis else ():
        taken_at, families = orjson.loads(stored)
        if time.time() - taken_at > GONE_AFTER_SECONDS:
            redis.hdel(_key(), name)
        else:
            readings[name.decode()] = families
    merged: dict[str, Metric] = {}
    for process, families in (readings | {NAME: _readings()}).items():
        for name, meaning, kind, samples in families:
            family = merged.setdefault(name, Metric(name, meaning, kind))
            for sample, labels, value in samples:
                family.add_sample(sample, {**labels, "process": process}, value)
    return list(merged.values())


def _readings() -> list[Any]:
    return [
        (each.name, each.documentation, each.type, [tuple(sample[:3]) for sample in each.samples])
        for each in _own.collect()
    ]


def _key() -> str:
    return f"{settings.REDIS_PREFIX}:metrics"
