"""What the rows ask of a program. The floor only streams; a product also stores."""

# ruff: noqa: B027 (the empty methods are steps that the floor has no use for)

import json
import shutil
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from functools import cached_property
from pathlib import Path
from typing import Any

import aiohttp
from playwright.sync_api import BrowserContext

from benchmarks.compare.history import Messages
from benchmarks.harness.provider import Provider
from benchmarks.harness.server import Client
from benchmarks.harness.service import Service


def patient_session() -> aiohttp.ClientSession:
    """For rows with long waits, in which a kept connection would lapse unnoticed."""
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True), raise_for_status=True)


class Tab(ABC):
    """One user's open socket."""

    conversation = ""  # That of the last turn.
    # Open WebUI's page asks for a title, tags and follow-ups. They come after the reply, so most rows omit them.
    asks_for_background_calls = False
    max_tokens: int | None = None  # For the replies of a conversation that is entered afterwards.

    @abstractmethod
    def turn(self, conversation: str | None, content: str, memory: bool = True) -> AsyncIterator[str]:
        """Sends a message, to a new conversation if none is named, and yields the reply's text as it arrives."""

    async def attach(self, conversation: str, name: str, data: bytes) -> None:
        """Drops a file on the page, and returns as soon as the page would send a message with it."""
        raise NotImplementedError

    async def type(self, conversation: str, content: str) -> None:
        """Does what the page does when its user pauses, or ends a sentence."""

    async def await_background_calls(self) -> None:
        """Those that the last turn asked for."""

    async def enter(self, conversation: str) -> None:
        """Does what the page does on opening a conversation."""


class Streamer(ABC):
    name: str
    service: Service
    # The search for the number of streams that it holds starts at the first and never passes the second.
    likely_streams: int
    most_streams: int

    def __init__(self, provider: Provider, cache: Path) -> None:
        self.provider, self.cache = provider, cache / self.name.lower().replace(" ", "-")

    def prepare(self) -> None:
        """Does, once, whatever is too slow for every run."""

    def restore(self) -> None:
        """Puts the stopped service in its seeded state."""

    def make_idle(self) -> None:
        """Leaves it running with nothing to do. Starting afresh is quicker than waiting out a long backlog."""
        if self.service.process is None or not self.service.settle(4):
            self.service.kill()
            self.restore()
            self.service.start()
            self.service.settle()

    @abstractmethod
    async def open_tab(self, session: aiohttp.ClientSession, account: str) -> Tab: ...


class Product(Streamer):
    """Runs on a copy of its seeded data, so that every run starts from the same state."""

    # A selector for the box that a user types in.
    composer: str
    # The tool that searches memory, and a call of the one with the least to do.
    memory_tool: str
    idle_call: tuple[str, dict[str, object]]
    seed_folder: Path
    reads_drafts = False

    @property
    def data_dir(self) -> Path:
        return self.service.scratch / "data"

    @cached_property
    def accounts(self) -> dict[str, dict[str, str]]:
        """For each account its `key` and its latest `conversation`."""
        return json.loads((self.seed_folder / "accounts.json").read_text())

    def prepare(self) -> None:
        if not (self.seed_folder / "accounts.json").exists():
            accounts = self.seed()
            shutil.rmtree(self.seed_folder, ignore_errors=True)
            self.seed_folder.mkdir(parents=True)
            shutil.move(self.data_dir, self.seed_folder / "data")
            (self.seed_folder / "accounts.json").write_text(json.dumps(accounts))

    def restore(self) -> None:
        shutil.rmtree(self.data_dir, ignore_errors=True)
        shutil.copytree(self.seed_folder / "data", self.data_dir)

    def client(self, account: str) -> Client:
        return Client(self.service.url, self.accounts[account]["key"])

    @abstractmethod
    def install(self, ocr: bool = True) -> Path:
        """Returns a virtual environment that holds the product and nothing else."""

    @abstractmethod
    def add_account(self, notes: list[str]) -> str:
        """Returns its name in `accounts`. It has the notes in its memory."""

    @abstractmethod
    def seed(self) -> dict[str, dict[str, str]]:
        """Fills `data_dir`, leaves the service stopped, and returns `accounts`."""

    @abstractmethod
    def add_conversation(self, client: Client, messages: Messages) -> str: ...

    @abstractmethod
    def completion(self, memory: bool) -> tuple[str, dict[str, Any]]:
        """The path of the OpenAI-style chat route, and the fields that turn memory on or off."""

    @abstractmethod
    def open_conversation(self, client: Client, conversation: str) -> bytes:
        """Fetches what the page needs to show a conversation."""

    @abstractmethod
    def search(self, client: Client, query: str) -> list[Any]: ...

    @abstractmethod
    def import_chats(self, client: Client, chats: list[dict[str, Any]]) -> None:
        """Returns once they are stored."""

    @abstractmethod
    def sign_in(self, browser: BrowserContext, account: str) -> None: ...
