import os

import pytest

from tests.llama.smol_gguf import convert


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    if not (path := os.environ.get("LLAMA_MODEL")):
        convert(path := str(tmp_path_factory.mktemp("llama") / "smol.gguf"))
    return path


@pytest.fixture
def connect(admin, settings):
    settings.OPENAI_BASE_URL = settings.OPENAI_API_KEY = ""
    settings.LONGTHREAD_MODEL = settings.LONGTHREAD_UTILITY_MODEL = ""
    return lambda url: admin.post("/api/providers/", {"base_url": f"{url}/v1", "model": "smol"}, 201, timeout=600)
