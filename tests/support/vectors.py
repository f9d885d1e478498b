"""Embedders and vector stores for tests."""

import socket
import subprocess
import sys

import pytest

from providers import embeddings, environment
from providers.local.embedder import LocalEmbedder
from providers.local.store import install
from providers.remote_embedder import RemoteEmbedder
from retrieval.queries import forget_queries
from retrieval.vectors import configured
from tests.support.clients import eventually
from tests.support.process import free_port


@pytest.fixture(scope="session")
def _milvus_uri(tmp_path_factory):
    port = free_port()
    options = ["--data-dir", tmp_path_factory.mktemp("milvus"), "--host", "127.0.0.1", "--port", str(port)]
    server = subprocess.Popen([sys.executable, "-m", "milvus_lite", "server", *options], stdout=subprocess.DEVNULL)

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(is_listening)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


@pytest.fixture
def milvus(_milvus_uri, settings, monkeypatch):
    # A busy test machine must not pass for an outage.
    monkeypatch.setattr("retrieval.vectors.milvus.SEARCH_SECONDS", 20)
    monkeypatch.setattr("retrieval.vectors.milvus.ERASING_SECONDS", 20)
    monkeypatch.setattr("memory.source.DEADLINE_SECONDS", 20)
    settings.MILVUS_URI = _milvus_uri
    return configured.vector_store()


@pytest.fixture(params=["sql", "milvus"])
def store(request):
    """Runs a test once on each vector store."""
    return request.getfixturevalue("milvus") if request.param == "milvus" else configured.vector_store()


@pytest.fixture
def use_embedder(settings, monkeypatch):
    def use(embedder):
        settings.LONGTHREAD_EMBEDDING_MODEL = "" if embedder.is_local else embedder.name
        monkeypatch.setattr(embeddings._loader, "value", embedder)
        return embedder

    monkeypatch.setattr("conversations.embedding.query_vector.PATIENCE_SECONDS", 20)
    monkeypatch.setattr("conversations.embedding.query_vector._resting_until", {})
    forget_queries()
    yield use
    settings.LONGTHREAD_EMBEDDING_MODEL = "off"


@pytest.fixture
def word_embedder(provider, use_embedder):
    """The fake provider's /embeddings, for which texts are alike if they share words."""
    return use_embedder(RemoteEmbedder(environment.endpoint(), "fake-embedder"))


@pytest.fixture(scope="session")
def _local_embedder():
    return LocalEmbedder(install("encoder", embeddings.LOCAL_MODEL, lambda status: None))


@pytest.fixture
def real_embedder(_local_embedder, use_embedder):
    return use_embedder(_local_embedder)
