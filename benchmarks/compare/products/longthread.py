"""Longthread from this checkout, on SQLite in one process."""

import shutil
import time
import tomllib
import uuid
import zlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import aiohttp
import orjson
from playwright.sync_api import BrowserContext

from benchmarks.compare import history
from benchmarks.compare.products import environments
from benchmarks.compare.products.base import Product, Tab
from benchmarks.harness.chat import ChatSocket
from benchmarks.harness.provider import Provider
from benchmarks.harness.seeding import SeedingServer, schema_version
from benchmarks.harness.server import Client, Server
from benchmarks.harness.service import ROOT

# A chat that is begun with a key has no tools unless it asks for them.
AS_IN_THE_PAGE: dict[str, Any] = {"tools": ["memory", "documents", "python", "web"]}


class _Tab(Tab):
    def __init__(self, socket: ChatSocket, session: aiohttp.ClientSession, url: str, key: str) -> None:
        self.socket, self.session, self.url = socket, session, f"{url}/api"
        self.headers = {"Authorization": f"Bearer {key}"}

    async def enter(self, conversation: str) -> None:
        settings = dict(AS_IN_THE_PAGE)
        if self.max_tokens:  # Only an assistant has parameters.
            brief = {"name": uuid.uuid4().hex, "parameters": {"max_tokens": self.max_tokens}}
            async with self.session.post(f"{self.url}/assistants/", json=brief, headers=self.headers) as response:
                settings["assistant"] = (await response.json())["id"]
        async with self.session.patch(f"{self.url}/conversations/{conversation}/", json=settings, headers=self.headers):
            pass

    async def attach(self, conversation: str, name: str, data: bytes) -> None:
        """A turn waits for its files by itself."""
        form = aiohttp.FormData()
        form.add_field("file", data, filename=name)
        documents = f"{self.url}/conversations/{conversation}/documents/"
        async with self.session.post(documents, data=form, headers=self.headers):
            pass

    async def type(self, conversation: str, content: str) -> None:
        await self.socket.send("draft", conversation=conversation, content=content)

    async def turn(self, conversation: str | None, content: str, memory: bool = True) -> AsyncIterator[str]:
        """Memory stays on, as it is by default."""
        self.conversation = conversation or uuid.uuid4().hex
        await self.socket.ask(self.conversation, content, **({} if conversation else {"settings": AS_IN_THE_PAGE}))
        async for text in self.socket.reply():
            yield text


class Longthread(Product):
    name = "Longthread"
    likely_streams, most_streams = 650, 1000
    composer = "#composer"
    memory_tool, idle_call = "search_memory", ("search_documents", {"query": "anything"})
    reads_drafts = True
    service: Server

    def __init__(self, provider: Provider, cache: Path) -> None:
        super().__init__(provider, cache)
        self.seed_folder = self.cache / f"seed-{schema_version()}"
        self.service = Server(provider, env={"LONGTHREAD_CONTEXT_TOKENS": str(provider.context_tokens)})

    def install(self, ocr: bool = True) -> Path:
        """Only for its size: the server that is timed runs from the checkout."""
        project, kind = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"], "ocr" if ocr else "plain"
        requirements = orjson.dumps([project["dependencies"], project["optional-dependencies"]["ocr"]])
        environment = self.cache / f"venv-{kind}-{zlib.crc32(requirements):x}"
        if (environment / "bin/longthread").exists():
            environments.install(environment, "--no-deps", "--force-reinstall", str(ROOT))
        else:
            self._discard(f"venv-{kind}-*")
            environments.create(environment, f"{ROOT}[ocr]" if ocr else str(ROOT))
        return environment

    def add_account(self, notes: list[str]) -> str:
        with self.service.new_user(name := uuid.uuid4().hex) as client:
            self.accounts[name] = {"key": client.key}
            self._remember(client, notes)
            client.wait_until_indexed()
        return name

    def seed(self) -> dict[str, dict[str, str]]:
        self._discard("seed-*")
        accounts = {}
        with SeedingServer(self.provider, self.data_dir) as server:
            for name in [*history.SHAPES, *map(history.listener, range(self.most_streams))]:
                with server.new_user(name) as client:
                    accounts[name] = {"key": client.key}
            for name in history.SHAPES:
                client = Client(server.url, accounts[name]["key"])
                if name in history.WITH_NOTES:
                    self._remember(client, history.notes())
                for messages in history.conversations(name):
                    accounts[name]["conversation"] = self.add_conversation(client, messages)
                client.wait_until_indexed()
            server.settle(600)
        return accounts

    async def open_tab(self, session: aiohttp.ClientSession, account: str) -> Tab:
        url, key = self.service.url, self.accounts[account]["key"]
        return _Tab(await ChatSocket.open(session, url, key), session, url, key)

    def add_conversation(self, client: Client, messages: history.Messages) -> str:
        client.store(conversation := uuid.uuid4().hex, messages)
        return conversation

    def completion(self, memory: bool) -> tuple[str, dict[str, Any]]:
        return "/v1/chat/completions", {"conversation": "completions"} if memory else {}

    def open_conversation(self, client: Client, conversation: str) -> bytes:
        path = f"/api/conversations/{conversation}/"
        return client.get(path).content + client.get(f"{path}messages/", params={"limit": 30}).content

    def search(self, client: Client, query: str) -> list[Any]:
        return client.get("/api/search/", params={"q": query}).json()["results"]

    def import_chats(self, client: Client, chats: list[dict[str, Any]]) -> None:
        state = client.post("/api/imports/", files={"file": ("chats.json", orjson.dumps(chats))}).json()
        while state["status"] not in ("done", "failed"):
            time.sleep(0.1)
            state = client.get(f"/api/imports/{state['id']}/").json()
        if state["status"] == "failed" or state["skipped"]:
            raise RuntimeError(state)

    def sign_in(self, browser: BrowserContext, account: str) -> None:
        cookies = self.service.sign_in(account).cookies
        browser.add_cookies([{"name": name, "value": cookies[name], "url": self.service.url} for name in cookies])

    def _remember(self, client: Client, notes: list[str]) -> None:
        self.add_conversation(client, [{"role": "user", "content": note} for note in notes])

    def _discard(self, pattern: str) -> None:
        for outdated in self.cache.glob(pattern):
            shutil.rmtree(outdated)
