"""Runs Longthread, Open WebUI and a bare relay in turn against one loopback provider, and prints the ratios."""

import argparse
import json
import os
import platform
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.compare import chart, dialogues, table
from benchmarks.compare.measures import (
    billing,
    first_token,
    footprint,
    local_model,
    memory,
    pages,
    pdf,
    stored,
    streams,
    tool_round,
)
from benchmarks.compare.products.base import Product, Streamer
from benchmarks.compare.products.longthread import Longthread
from benchmarks.compare.products.open_webui import OpenWebUI
from benchmarks.compare.products.relay import Relay
from benchmarks.compare.rows import OURS, Figures
from benchmarks.harness.provider import Provider
from benchmarks.harness.service import CACHE
from benchmarks.harness.timing import progress

PROGRAMS: dict[str, type[Streamer]] = {"longthread": Longthread, "open-webui": OpenWebUI, "relay": Relay}
Measure = tuple[Callable[[Any], dict[str, float]], type]
# These swing with the machine from one minute to the next. The search for streams is many trials in itself.
REPEATED = ("open", "browser", "turn", "completion", "round", "import")


def measures(options: argparse.Namespace) -> dict[str, Measure]:
    """Each with the programs that it applies to. Those that leave much background work behind come last."""
    texts = dialogues.of_each_kind(options.text)
    return {
        "size": (footprint.installed_size, Product),
        "start": (footprint.starting, Product),
        "memory": (footprint.idle_memory, Product),
        "open": (stored.opening, Product),
        "browser": (pages.in_browser, Product),
        "turn": (first_token.over_socket, Streamer),
        "completion": (first_token.over_completions, Product),
        "round": (tool_round.rounds_of_tools, Product),
        "search": (stored.searching, Product),
        "recall": (memory.recalling, Longthread),
        "window": (memory.window_hits, Longthread),
        "billed": (partial(billing.long_chat, texts), Product),
        "llama": (partial(local_model.first_token, texts, options.llama_server, options.gguf), Product),
        "pdf": (partial(pdf.drop_to_first_token, options.pdf), Product),
        "streams": (streams.capacity, Streamer),
        "import": (stored.importing, Product),
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    parser.add_argument("--text", type=Path, help="real conversations, in the format of benchmarks.recall's data")
    parser.add_argument("--llama-server", default="llama-server", help="the program (default: %(default)s)")
    parser.add_argument("--gguf", type=Path, help=f"its model (default: {local_model.SOURCE}, converted)")
    parser.add_argument("--pdf", type=Path, default=pdf.MANUAL, help="made up to 300 pages (default: %(default)s)")
    rows = list(measures(parser.parse_args([])))
    parser.add_argument("--rows", nargs="*", choices=rows, default=rows, help="in this order (default: all)")
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS), help="default: all")
    parser.add_argument("--repeats", type=int, default=3, help="of the rows that swing (default: %(default)s)")
    parser.add_argument("--prepare", action="store_true", help="only install and seed what is missing or out of date")
    parser.add_argument("--cache", type=Path, default=CACHE, help="for installs and seeded data (default: %(default)s)")
    parser.add_argument("--json", type=Path, help="save the figures here; those that this run does not take are kept")
    parser.add_argument("--chart", type=Path, help="draw the ratios here, as SVG")
    return parser.parse_args()


def measure(
    row: str, programs: list[Streamer], options: argparse.Namespace, figures: Figures, failures: list[str]
) -> None:
    """The programs take turns, so that a slow minute of the machine falls on all. A failure costs only its own row."""
    take, kind = measures(options)[row]
    taken: dict[Streamer, list[dict[str, float]]] = {each: [] for each in programs if isinstance(each, kind)}
    for done in range(options.repeats if row in REPEATED else 1):
        for program in [each for each in taken if not done or isinstance(each, Product)]:
            try:
                for each in programs:
                    if each is program or each.service.process:
                        each.make_idle()
                progress(f"{program.name}: {row}")
                taken[program].append(values := take(program))
                progress("  " + ", ".join(f"{key} {value:.4g}" for key, value in values.items()))
            except Exception as error:
                failures.append(f"{program.name}, {row}: {error!r}")
                progress(f"  failed: {error!r}\n{program.service.log.read_text()[-1500:]}")
                program.service.kill()
                del taken[program]
    for program, runs in taken.items():
        figures.setdefault(program.name, {}).update({key: median(run[key] for run in runs) for key in runs[0]})
    if (ours := figures.get(OURS, {})).keys() >= {"turn-10", "turn-10000"}:
        ours["growth"] = ours["turn-10000"] / ours["turn-10"]


def main() -> None:
    options = parse_arguments()
    figures: Figures = json.loads(options.json.read_text())["figures"] if options.json and options.json.exists() else {}
    machine = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}"
    if (busy := psutil.cpu_percent(1)) > 10 and not options.prepare:
        progress(f"The machine is {busy:.0f}% busy, so the times will be too high.")
    streams.allow_many_sockets()
    failures, programs = [], []
    with Provider() as provider, ExitStack() as closing:
        for name in options.programs if options.rows else []:
            program = PROGRAMS[name](provider, options.cache.resolve())
            closing.callback(program.service.close)
            try:
                program.prepare()
                if options.prepare and isinstance(program, Product):
                    footprint.installed_size(program)
                programs.append(program)
            except Exception as error:
                failures.append(f"{program.name} could not be prepared: {error}")
        for row in [] if options.prepare else options.rows:
            measure(row, programs, options, figures, failures)
            if options.json:
                options.json.write_text(json.dumps({"machine": machine, "figures": figures}, indent=2) + "\n")
    if not options.prepare:
        print(table.render(figures), machine, sep="\n\n")
    if options.chart:
        options.chart.write_text(chart.render(figures))
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
