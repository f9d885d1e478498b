"""Starts two servers, a worker, MariaDB, Redis, Milvus and nginx, breaks them while clients chat, and checks.

Needs Linux, with mariadbd, redis-server and nginx installed. The full run is --turns 10000 --faults 100.
"""

import argparse
import shutil
import signal
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks.faults.cluster import Cluster
from benchmarks.faults.run import Plan, run


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    for name in ("clients", "turns", "faults", "rate", "seed"):
        parser.add_argument(f"--{name}", type=int, default=getattr(Plan, name), help="default: %(default)s")
    parser.add_argument("--only", nargs="+", default=(), metavar="FAULT", help="such as kill_a_server")
    parser.add_argument("--logs", type=Path, help="a folder in which to keep the servers' logs")
    options = vars(parser.parse_args())
    logs, began = options.pop("logs"), time.monotonic()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped too.
    with Cluster() as cluster:
        try:
            outcome = run(cluster, Plan(**options), partial(print, flush=True))
        finally:
            for number, service in enumerate([*cluster.servers, cluster.worker, cluster.database] if logs else ()):
                logs.mkdir(exist_ok=True)
                shutil.copy(service.log, logs / f"{type(service).__name__.lower()}-{number}.log")
    record = outcome.record
    print(f"{record.ended.total():,} turns and {outcome.faults.total()} faults in {time.monotonic() - began:.0f} s")
    print(f"Faults: {dict(outcome.faults)}\nReplies: {dict(record.ended)}\nSent again after: {dict(record.retries)}")
    print(f"Among them: {dict(record.mix)}")
    print(f"Longest turn, with its retries: {record.longest_turn_seconds:.1f} s")
    print(f"Slowest recovery after a repair: {outcome.slowest_recovery_seconds:.1f} s")
    print(f"{len(record.problems)} problems", *record.problems[:50], sep="\n")
    sys.exit(bool(record.problems))


if __name__ == "__main__":
    main()
