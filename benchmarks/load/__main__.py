"""Measures one server with default stores beside idle sockets, refused requests or a heavy user, or over time."""

import argparse
import asyncio

from benchmarks.harness.provider import Provider
from benchmarks.harness.server import Server
from benchmarks.load import floods, neighbour, soak, sockets


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.load", description=__doc__)
    parser.add_argument("kind", choices=("sockets", "floods", "neighbour", "soak"))
    parser.add_argument("--sockets", type=int, default=5000, help="default: %(default)s")
    parser.add_argument("--minutes", type=float, default=1.5, help="of the soak; a full one has 30")
    parser.add_argument("--cases", nargs="+", choices=neighbour.CASES, default=neighbour.CASES, help="of neighbour")
    options = parser.parse_args()
    limits = {"LONGTHREAD_RATE_LIMITS": "on" if options.kind == "floods" else "off"}
    with Provider() as provider, Server(provider, env=limits) as server:
        server.settle()
        match options.kind:
            case "sockets":
                asyncio.run(sockets.measure(server, options.sockets))
            case "floods":
                asyncio.run(floods.measure(server))
            case "neighbour":
                asyncio.run(neighbour.measure(server, [name for name in neighbour.CASES if name in options.cases]))
            case "soak":
                asyncio.run(soak.measure(server, options.minutes))


if __name__ == "__main__":
    main()
