"""The process's one embedder."""

from django.conf import settings

from providers import environment
from providers.load_state import Loader, Report
from providers.local.store import Status, install
from providers.remote_embedder import RemoteEmbedder
from providers.vectors import Embedder, metered

__all__ = ["Embedder", "current_embedder", "embedder_status", "metered", "prepare_embedder"]

LOCAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def _load(report: Report) -> Embedder:
    remote_model = settings.LONGTHREAD_EMBEDDING_MODEL if settings.configured else ""
    if remote_model not in ("", "off") and (endpoint := environment.endpoint()):
        return RemoteEmbedder(endpoint, remote_model)

    from providers.local.embedder import LocalEmbedder

    return LocalEmbedder(install("encoder", LOCAL_MODEL, report))


_loader = Loader(_load)


def current_embedder() -> Embedder | None:
    """The embedder if it is loaded. Never blocks."""
    return _loader.value


def prepare_embedder(watch: Report | None = None) -> Embedder:
    """Download, convert and load the embedder, as far as that is still to do. Raises what stops it."""
    return _loader.prepare(watch)


def embedder_status() -> Status | None:
    """None until something has asked for the embedder."""
    return _loader.status
