"""Open WebUI from PyPI, closed off from the network and driven as its own page drives it."""

import itertools
import json
import subprocess
import uuid
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import aiohttp
import orjson
from playwright.sync_api import BrowserContext

from benchmarks.compare import history
from benchmarks.compare.products import environments
from benchmarks.compare.products.base import Product, Tab
from benchmarks.harness.provider import MODEL, Provider
from benchmarks.harness.server import PASSWORD, Client
from benchmarks.harness.service import Service

VERSION = "0.12.4"
FETCH_EMBEDDER = "import huggingface_hub; huggingface_hub.snapshot_download('sentence-transformers/all-MiniLM-L6-v2')"
SWITCHED_OFF = (
    "ENABLE_OLLAMA_API",
    "ENABLE_VERSION_UPDATE_CHECK",
    "ENABLE_COMMUNITY_SHARING",
    "ENABLE_TOOL_SERVERS",
    "ENABLE_PERSISTENT_CONFIG",
    "ANONYMIZED_TELEMETRY",
)
# Packet prefixes of Engine.IO 4 and Socket.IO 5.
PING, PONG, CONNECT, EVENT = "2", "3", "40", "42"


class _Service(Service):
    health_path = "/health"

    def __init__(self, environment: Path, provider: Provider) -> None:
        super().__init__(dict.fromkeys(SWITCHED_OFF, "false"))
        self.environment = environment
        del self.env["PYTHONPATH"]
        self.env |= {
            "OFFLINE_MODE": "true",
            "OPENAI_API_BASE_URL": provider.base_url,
            "OPENAI_API_KEY": "unused",
            # Left unset, it probes local ports for Ollama.
            "OLLAMA_BASE_URL": provider.url,
            "DATA_DIR": str(self.scratch / "data"),
            "WEBUI_SECRET_KEY": "a fixed secret, so that seeded tokens stay valid",
            "JWT_EXPIRES_IN": "-1",
            "BYPASS_MODEL_ACCESS_CONTROL": "true",
        }

    def command(self) -> list[str]:
        return [str(self.environment / "bin/open-webui"), "serve", "--host", "127.0.0.1", "--port", str(self.port)]


class _Tab(Tab):
    def __init__(self, session: aiohttp.ClientSession, url: str, key: str) -> None:
        self.session, self.url, self.key = session, url, key
        self.headers = {"Authorization": f"Bearer {key}"}
        self.last_message: str | None = None
        self.files: list[dict[str, Any]] = []

    async def connect(self) -> None:
        self.socket = await self.session.ws_connect(f"{self.url}/ws/socket.io/?EIO=4&transport=websocket")
        await self.socket.receive_str()
        await self.socket.send_str(CONNECT + json.dumps({"token": self.key}))
        self.session_id = json.loads((await self.socket.receive_str()).removeprefix(CONNECT))["sid"]
        # It accepts a socket before it knows the user; the answer to this event comes once it does.
        await self.socket.send_str(f"{EVENT}1" + json.dumps(["user-join", {"auth": {"token": self.key}}]))
        await self.socket.receive_str()

    async def enter(self, conversation: str) -> None:
        async with self.session.get(f"{self.url}/api/v1/chats/{conversation}", headers=self.headers) as response:
            self.last_message = (await response.json())["chat"]["history"]["currentId"]

    async def attach(self, conversation: str, name: str, data: bytes) -> None:
        form, files = aiohttp.FormData(), f"{self.url}/api/v1/files/"
        form.add_field("file", data, filename=name)
        async with self.session.post(files, data=form, headers=self.headers) as response:
            file = await response.json()
        async with self.session.get(f"{files}{file['id']}/process/status?stream=true", headers=self.headers) as news:
            if "completed" not in (statuses := await news.text()):
                raise RuntimeError(statuses[-300:])
        await self.connect()  # The socket has missed its pings meanwhile.
        self.files.append({"type": "file", "file": file, "id": file["id"], "url": file["id"], "name": name})

    async def await_background_calls(self) -> None:
        is_active = True
        while is_active:
            _kind, data = await self._event(self.last_message or "")
            is_active = data.get("active", True)

    async def turn(self, conversation: str | None, content: str, memory: bool = True) -> AsyncIterator[str]:
        parent, reply = self.last_message if conversation else None, str(uuid.uuid4())
        message = {"id": str(uuid.uuid4()), "parentId": parent, "role": "user", "content": content, "models": [MODEL]}
        body = {
            "model": MODEL,
            "stream": True,
            "id": reply,
            "chat_id": conversation,
            "session_id": self.session_id,
            "parent_id": parent,
            "user_message": message,
            "features": {"memory": memory},
        }
        if self.max_tokens:
            body["params"] = {"max_tokens": self.max_tokens}
        if self.files:
            body |= {"files": self.files, "user_message": message | {"files": self.files}}
        if self.asks_for_background_calls:
            tasks = ["follow_up_generation", *(() if conversation else ("title_generation", "tags_generation"))]
            body["background_tasks"] = dict.fromkeys(tasks, True)
        async with self.session.post(f"{self.url}/api/chat/completions", json=body, headers=self.headers) as response:
            self.conversation = (await response.json())["chat_id"]
        self.last_message = reply
        while True:
            kind, data = await self._event(reply)
            if kind == "response:completion" and data.get("type") == "response.output_text.delta":
                yield data["delta"]
            elif data.get("error"):
                raise RuntimeError(data["error"])
            elif kind == "chat:completion" and data.get("done"):
                return

    async def _event(self, reply: str) -> tuple[str, dict[str, Any]]:
        while True:
            packet = await self.socket.receive_str()
            if packet == PING:
                await self.socket.send_str(PONG)
            elif packet.startswith(f'{EVENT}["events"'):
                event = orjson.loads(packet.removeprefix(EVENT))[1]
                if event["message_id"] == reply:
                    data = event["data"].get("data")  # A title and tags come as they are.
                    return event["data"]["type"], data if isinstance(data, dict) else {}


class OpenWebUI(Product):
    name = "Open WebUI"
    likely_streams, most_streams = 100, 200
    composer = "#chat-input"
    memory_tool, idle_call = "search_memories", ("get_current_timestamp", {})

    def __init__(self, provider: Provider, cache: Path) -> None:
        super().__init__(provider, cache)
        self.environment, self.seed_folder = self.cache / "venv", self.cache / f"seed-{VERSION}"
        self.service = _Service(self.environment, provider)

    def prepare(self) -> None:
        self.install()
        super().prepare()

    def install(self, ocr: bool = True) -> Path:
        """It always comes with OCR."""
        if not (self.environment / "bin/open-webui").exists():
            environments.create(self.environment, "torch==2.13.0", f"open-webui=={VERSION}")
        return self.environment

    def add_account(self, notes: list[str]) -> str:
        admin, name = (
            Client(self.service.url).post("/api/v1/auths/signin", json=_credentials("admin")),
            uuid.uuid4().hex,
        )
        added = Client(self.service.url, admin.json()["token"]).post("/api/v1/auths/add", json=_credentials(name))
        self.accounts[name] = {"key": added.json()["token"]}
        self._remember(self.client(name), notes)
        return name

    def seed(self) -> dict[str, dict[str, str]]:
        subprocess.run([self.environment / "bin/python", "-c", FETCH_EMBEDDER], check=True)
        self.service.start()
        signup = Client(self.service.url).post("/api/v1/auths/signup", json=_credentials("admin"))
        admin, accounts = Client(self.service.url, signup.json()["token"]), {}
        for name in [*history.SHAPES, *map(history.listener, range(self.most_streams))]:
            accounts[name] = {"key": admin.post("/api/v1/auths/add", json=_credentials(name)).json()["token"]}
        for name in history.SHAPES:
            client, chats = Client(self.service.url, accounts[name]["key"]), history.conversations(name)
            self._remember(client, history.notes() if name in history.WITH_NOTES else [])
            while batch := [history.as_export(messages) for messages in itertools.islice(chats, 20)]:
                accounts[name]["conversation"] = self._import(client, batch)
        self.service.stop()
        return accounts

    async def open_tab(self, session: aiohttp.ClientSession, account: str) -> Tab:
        tab = _Tab(session, self.service.url, self.accounts[account]["key"])
        await tab.connect()
        return tab

    def add_conversation(self, client: Client, messages: history.Messages) -> str:
        return self._import(client, [history.as_export(messages)])

    def completion(self, memory: bool) -> tuple[str, dict[str, Any]]:
        return "/api/v1/chat/completions", {"features": {"memory": memory}}

    def open_conversation(self, client: Client, conversation: str) -> bytes:
        return client.get(f"/api/v1/chats/{conversation}").content

    def search(self, client: Client, query: str) -> list[Any]:
        return client.get("/api/v1/chats/search", params={"text": query}).json()

    def import_chats(self, client: Client, chats: list[dict[str, Any]]) -> None:
        self._import(client, chats)

    def sign_in(self, browser: BrowserContext, account: str) -> None:
        key = self.accounts[account]["key"]
        browser.add_cookies([{"name": "token", "value": key, "url": self.service.url}])
        browser.add_init_script(f"localStorage.token = {json.dumps(key)}")

    def _remember(self, client: Client, notes: list[str]) -> None:
        for note in notes:
            client.post("/api/v1/memories/add", json={"content": note, "type": "context"})

    def _import(self, client: Client, chats: list[dict[str, Any]]) -> str:
        return client.post("/api/v1/chats/import", json={"chats": chats}).json()[-1]["id"]


def _credentials(name: str) -> dict[str, str]:
    return {"name": name, "email": f"{name}@example.com", "password": PASSWORD, "role": "user"}
