"""What the provider layer costs in each wire format: CPU for a whole short call, and for each further chunk."""

import argparse
import asyncio
import os
import subprocess
import sys
import time
from dataclasses import replace
from statistics import median

import django

CHUNKS = 700


async def measure(formats: list[str], urls: list[str], calls: int) -> None:
    from providers import chat
    from providers.types import Endpoint, ModelSpec

    async def cpu(model: ModelSpec, length: int, times: int) -> float:
        turns = [{"role": ("user", "assistant")[at % 2], "content": "some words " * 30} for at in range(length)]
        taken = []
        for _ in range(times):
            began = time.process_time()
            await chat.collect(model, [{"role": "system", "content": "Be brief."}, *turns])
            taken.append(time.process_time() - began)
        return 1e6 * median(taken)

    print("| Format | A call, 11 messages | A call, 401 messages | A chunk |\n|---|---|---|---|")
    for name in formats:
        short = ModelSpec("m", context_tokens=128_000, endpoint=Endpoint(urls[0]), wire_format=name)
        long = replace(short, endpoint=Endpoint(urls[1]))
        figures = await cpu(short, 11, calls), await cpu(short, 401, calls), await cpu(long, 1, 3) / CHUNKS
        print(f"| {name} | {' | '.join(f'{each:.0f} µs' for each in figures)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formats", nargs="+", default=["completions", "responses", "messages"])
    parser.add_argument("--calls", type=int, default=300)
    options = parser.parse_args()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "chatsite.settings")
    django.setup()
    command = [sys.executable, "-m", "tests.support.fake_provider"]
    # The long reply is paced, so that each chunk is read by itself.
    scripts = (["--delay", "0", "--text", "ok"], ["--delay", "0.001", "--text", "word " * CHUNKS])
    servers = [subprocess.Popen([*command, *script], stdout=subprocess.PIPE, text=True) for script in scripts]
    try:
        urls = [server.stdout.readline().strip() for server in servers if server.stdout]
        asyncio.run(measure(options.formats, urls, options.calls))
    finally:
        for server in servers:
            server.terminate()


if __name__ == "__main__":
    main()
