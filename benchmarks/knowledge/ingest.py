"""How soon a 300-page PDF can be asked about, and what embedding it or OCR does to another user's replies."""

import io
import math
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pypdfium2

from benchmarks.harness.provider import Provider
from benchmarks.harness.server import Client, Server
from benchmarks.harness.texts import Writer
from benchmarks.knowledge import manual
from benchmarks.knowledge.readers import scan
from benchmarks.knowledge.uploading import upload, upload_and_wait

QUIET_TURNS = 100
PAGES, SCANNED_PAGES = 300, 4
# Embedding gives way to the other user's turns, so all of it would take minutes.
EMBEDDING_SECONDS = 12


def run(folder: Path) -> None:
    files = {"scan.pdf": scan(SCANNED_PAGES), "manuals.pdf": _manuals(folder)}
    with Provider() as provider, Server(provider) as server, ThreadPoolExecutor(1) as uploader:
        owner, other, writer = server.new_user(), server.new_user(), Writer("ingest")
        upload_and_wait(owner, {"first.txt": b"The embedder is loaded once this is ready."})
        _report("before", [_first_token_ms(other, writer) for _ in range(QUIET_TURNS)])
        for name, data in files.items():
            reading, busy = uploader.submit(_ingest, owner, name, data), []
            while not reading.done():
                busy.append(_first_token_ms(other, writer))
            print(reading.result())
            _report("meanwhile", busy)


def _report(label: str, times: list[float]) -> None:
    median, slow, worst = np.percentile(times, [50, 95, 100])
    print(f"first token {label}: p50 {median:.0f} ms, p95 {slow:.0f} ms, most {worst:.0f} ms ({len(times)} turns)")


def _manuals(folder: Path) -> bytes:
    """Half in English and half in Chinese, without the covers, which are pictures."""
    joined, saved = pypdfium2.PdfDocument.new(), io.BytesIO()
    for language in manual.LANGUAGES:
        whole = pypdfium2.PdfDocument(*manual.files(folder, language, "pdf").values())
        joined.import_pages(whole, list(range(1, 1 + PAGES // 2)))
    joined.save(saved)
    return saved.getvalue()


def _ingest(client: Client, name: str, data: bytes) -> str:
    started = time.perf_counter()
    url = f"/api/collections/{upload(client, {name: data})}/documents/"

    def document_after(statuses: tuple[str, ...], pause: float, deadline: float = math.inf) -> dict[str, Any]:
        while (found := client.get(url).json()["results"][0])["status"] in statuses and time.perf_counter() < deadline:
            time.sleep(pause)
        return found

    document_after(("queued", "reading"), 0.05)
    ready = time.perf_counter()
    document = document_after(("indexing",), 0.5, ready + EMBEDDING_SECONDS)
    size = document["error"] or f"{document['pages']} pages, {document['passage_count']} passages"
    embedded = f"{document['progress']:.0%} embedded {time.perf_counter() - ready:.0f} s later"
    return f"{name}, {size}: ready for a turn after {ready - started:.1f} s, {embedded}"


def _first_token_ms(client: Client, writer: Writer) -> float:
    time.sleep(0.1)
    turn, started = {"content": writer.question(), "stream": True}, time.perf_counter()
    with client.stream("POST", "/api/conversations/live/turns/", json=turn) as response:
        times = [time.perf_counter() for line in response.iter_lines() if '"type":"delta"' in line]
    return 1000 * (times[0] - started)
