"""`longthread serve` from this checkout, and clients that use it as an integration would."""

import subprocess
import sys
import time
import uuid
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.harness.provider import CONTEXT_TOKENS, MODEL, Provider
from benchmarks.harness.service import Service

PASSWORD = "a benchmark's long password"
# Loading the system's certificates for each client would cost more than most requests.
_TLS = httpx2.create_ssl_context()


class Client(httpx2.Client):
    """Raises on an error status, with the body, so that no benchmark times a refusal."""

    def __init__(self, url: str, key: str = "") -> None:
        self.key = key
        self.authorization = {"Authorization": f"Bearer {key}"} if key else {}
        hooks = {"response": [_raise_on_error]}
        super().__init__(
            base_url=url, headers=self.authorization, timeout=600, trust_env=False, verify=_TLS, event_hooks=hooks
        )

    def store(self, conversation: str, messages: list[dict[str, Any]]) -> None:
        for start in range(0, len(messages), 1000):
            self.post(f"/api/conversations/{conversation}/messages/", json=messages[start : start + 1000])

    def wait_until_indexed(self, timeout: float = 3600, **scope: str) -> None:
        deadline = time.monotonic() + timeout
        while behind := self.get("/api/memory/status/", params=scope).json()["unindexed"]:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{behind} messages are still not indexed")
            time.sleep(0.25)


def _raise_on_error(response: httpx2.Response) -> None:
    if response.is_error:
        request = response.request
        raise RuntimeError(f"{request.method} {request.url.path}: {response.status_code} {response.read()[:300]!r}")


class Server(Service):
    """Default settings, but for open sign-up and no rate limits. The data folder is temporary unless given."""

    def __init__(
        self, provider: Provider, data_dir: Path | None = None, env: dict[str, str] | None = None, workers: int = 1
    ) -> None:
        super().__init__()
        self.data_dir, self.workers = data_dir or self.scratch / "data", workers
        self.env |= {
            "LONGTHREAD_DATA_DIR": str(self.data_dir),
            "LONGTHREAD_SIGNUP": "open",
            "LONGTHREAD_RATE_LIMITS": "off",
            "LONGTHREAD_MODEL": MODEL,
            "LONGTHREAD_CONTEXT_TOKENS": str(CONTEXT_TOKENS),
            "OPENAI_BASE_URL": provider.base_url,
            "OPENAI_API_KEY": "unused",
        } | (env or {})

    def command(self) -> list[str]:
        return self.cli("serve", "--host", "127.0.0.1", "--port", str(self.port), "--workers", str(self.workers))

    def cli(self, *arguments: str) -> list[str]:
        return [sys.executable, "-c", "from chatsite.cli import main; main()", *arguments]

    def manage(self, *arguments: str) -> str:
        """Runs `longthread <arguments>` on this server's data, and returns what it printed."""
        done = subprocess.run(self.cli(*arguments), cwd=self.scratch, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"longthread {arguments[0]} failed:\n{done.stderr[-3000:]}")
        return done.stdout

    def evaluate(self, code: str) -> str:
        """Runs Python in `longthread shell`, for what no route offers."""
        return self.manage("shell", "--no-imports", "-c", code)

    def sign_in(self, username: str, register: bool = False) -> Client:
        """A client with a browser's cookies."""
        client = Client(self.url)
        client.get("/api/auth/csrf/")
        client.post(
            "/api/auth/register/" if register else "/api/auth/login/",
            json={"username": username, "password": PASSWORD},
            headers={"X-CSRFToken": client.cookies["csrftoken"]},
        )
        client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
        return client

    def new_user(self, username: str = "") -> Client:
        """A new account's client, with a personal API key, which outlasts restarts and long runs."""
        with closing(self.sign_in(username or f"user-{uuid.uuid4().hex[:12]}", register=True)) as browser:
            key = browser.post("/api/keys/", json={"name": "benchmark", "personal": True}).json()["key"]
        return Client(self.url, key)
