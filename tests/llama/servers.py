"""Running a real model server on loopback."""

import socket
import subprocess
from contextlib import contextmanager, suppress

import requests

from tests.support.clients import eventually

QUIET = {"title": "Mine", "remember": False, "strategy": "truncate"}  # So that no job calls the model.


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def serving(command, port, health_path, env=None):
    url = f"http://127.0.0.1:{port}"

    def is_up():
        with suppress(requests.ConnectionError):
            return requests.get(url + health_path).ok

    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(is_up)
            yield url
        finally:
            server.terminate()


def reply_to(person, chat, content, **fields):
    """A real model takes longer than the test client waits."""
    answer = person.request(
        "POST", f"/api/conversations/{chat}/turns/", body={"content": content, **fields}, timeout=600
    )
    return answer.json()["reply"]
