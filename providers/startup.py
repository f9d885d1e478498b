"""What a process sets going when it starts to serve. It never waits for any of it."""

import gc
import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.db import connection

from providers import catalog, discovery, embeddings, environment, starter
from providers.clients import new_client
from providers.load_state import Report
from providers.local.store import Status
from providers.types import Listing, ProviderError

logger = logging.getLogger(__name__)

RETRY_SECONDS = (5, 30, 120, 600, 3600)  # The network, or a provider beside us, may come up later than we do.


def start() -> None:
    _in_background(_prepare_chat)
    if settings.LONGTHREAD_EMBEDDING_MODEL != "off":
        _in_background(lambda: _persist(lambda: embeddings.prepare_embedder(_announcer("Embedding model"))))


def starter_status() -> Status:
    """Starts the download if nothing has, as when the last provider was removed from a running site."""
    files = starter.current().files
    if files.status is None:
        download_starter()
    return files.status or Status("downloading")


def download_starter() -> None:
    """Start the download, or start it again after a failure."""
    files = starter.current().files
    if starter.current().is_installed():
        files.prepare()
    elif files.status is None or files.status.state == "failed":
        files.status = Status("downloading")

        def download() -> None:
            with suppress(Exception):  # It is announced, and kept in the status.
                files.prepare(_announcer("Starter model"))

        _in_background(download)


def _prepare_chat() -> None:
    try:
        model = catalog.chat_model()
    finally:
        connection.close()
    if model.is_starter:
        download_starter()
        return
    new_client()  # Imports the SDK now rather than during the first reply.
    gc.freeze()  # Or each full collection would walk its classes, with every thread stopped.
    if settings.LONGTHREAD_MODEL:
        _persist(discover_models)


def discover_models() -> None:
    if not (endpoint := environment.endpoint()):
        return
    # The chat model last, since Ollama may have room for only one.
    names = dict.fromkeys(filter(None, (settings.LONGTHREAD_UTILITY_MODEL, settings.LONGTHREAD_MODEL)))
    listings: dict[str, Listing] = {}
    try:
        listings = discovery.list_models(endpoint)
    except ProviderError as error:
        if error.code not in ("not_found", "bad_response"):  # Not every provider lists its models.
            logger.warning("Could not list the models of %s: %s", endpoint.base_url, error)
            raise
    finally:
        discovery.reported[endpoint] = {name: discovery.describe(endpoint, name, listings) for name in names}


def _persist(attempt: Callable[[], object]) -> None:
    for seconds in (0, *RETRY_SECONDS):
        time.sleep(seconds)
        with suppress(Exception):  # Each attempt reports its own failure.
            attempt()
            return


def _announcer(subject: str) -> Report:
    """Prints a line for each state and each tenth of a download, and nothing for a model that was there already."""
    said: set[str] = set()

    def announce(status: Status) -> None:
        line = {
            "downloading": f"downloading, {int(status.progress * 10) * 10}%",
            "failed": f"could not be set up: {status.error}",
        }.get(status.state, status.state)
        if line not in said and (said or status.state != "ready"):
            said.add(line)
            print(f"{subject}: {line}", file=sys.stderr, flush=True)

    return announce


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, name="providers-startup", daemon=True).start()
