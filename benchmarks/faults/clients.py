"""Users who chat through each door, send again what was not acknowledged, and note all they are told."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import dataclass, field

import aiohttp
import orjson

from benchmarks.faults import script
from benchmarks.faults.errands import RETRY_SECONDS, WAYS_TO_TELL, Errands, Refused, Secret, telling
from benchmarks.faults.script import MARK, Json
from benchmarks.harness.desk import GROUPS
from benchmarks.harness.texts import Writer

TURNS_PER_CONVERSATION = 40
# A client that hears nothing for this long has been left hanging, which is a failure.
SILENCE_SECONDS = 120
RUNNING = ("pending", "streaming")
UNFINISHED = ("waiting", "running")
# Of the turns.
WITH_TOOLS, WITH_A_FILE, WITH_A_SECRET, FORGETTING = 0.1, 0.02, 0.04, 0.25


class TurnedAway(Exception):
    pass


@dataclass
class Sent:
    conversation: str
    client_id: str
    content: str
    seq_id: int | None = None  # Once it is acknowledged.
    reply: Json | None = None  # As `done` gave it.
    document: int | None = None
    steps: dict[int, Json] = field(default_factory=dict)  # Those that the client saw finished.
    is_approved: bool = False

    @property
    def reply_path(self) -> str:
        return f"/api/conversations/{self.conversation}/messages/{(self.seq_id or 0) + 1}/"


@dataclass
class Record:
    """What all the clients have seen."""

    ended: Counter[str] = field(default_factory=Counter)
    retries: Counter[str] = field(default_factory=Counter)
    mix: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    longest_turn_seconds: float = 0


class Chatter:
    def __init__(self, number: int, url: str, key: str, record: Record, seed: int, pause: float) -> None:
        self.number, self.url, self.record, self.pause = number, url, record, pause
        self.headers = {"Authorization": f"Bearer {key}"}
        self.sent: list[Sent] = []
        self.secrets: list[Secret] = []
        self._writer, self._random = Writer((seed, number)), random.Random(f"{seed} {number}")
        self._socket: aiohttp.ClientWebSocketResponse | None = None

    async def chat(self, until: asyncio.Event) -> None:
        timeout = aiohttp.ClientTimeout(total=None)
        async with aiohttp.ClientSession(self.url, headers=self.headers, timeout=timeout) as self._http:
            self._errands = Errands(self._http, self.record.retries)
            while True:
                if self._random.random() < FORGETTING:
                    await self._forget()
                # Two at once, now and then, so that one reply waits behind another.
                batch = [await self._compose(is_first=True)]
                if self.uses_socket and self._random.random() < 0.2:
                    batch.append(await self._compose(is_first=False))
                began = time.monotonic()
                while waiting := [each for each in batch if each.reply is None]:
                    await self._try(waiting)
                self.record.longest_turn_seconds = max(self.record.longest_turn_seconds, time.monotonic() - began)
                await self._continue(batch[-1])
                if until.is_set():
                    break
                await asyncio.sleep(self.pause * 2 * self._random.random())
            await self._hang_up()

    @property
    def uses_socket(self) -> bool:
        return self.number % 2 == 0

    @property
    def hears_frames(self) -> bool:
        return self.number % 4 != 3

    @property
    def _kept_secret(self) -> Secret | None:
        return next((each for each in self.secrets[-1:] if each.forgotten_at is None), None)

    async def _compose(self, is_first: bool) -> Sent:
        turn, chance = len(self.sent), self._random.random
        mark, content = script.mark(self.number, turn), self._writer.question(self._writer.is_chinese())
        # Every user has the same conversation ids and client ids, which must not matter.
        self.sent.append(sent := Sent(f"chat-{turn // TURNS_PER_CONVERSATION}", f"turn-{turn}", content))
        if turn % TURNS_PER_CONVERSATION == 0:
            await self._errands.insist("POST", "/api/conversations/", {"id": sent.conversation, "tools": GROUPS}, [409])
        if self._kept_secret:
            sent.content = "What opens my locker?"
        elif is_first and chance() < WITH_A_SECRET:
            word, way = script.secret(self.number, turn), self._random.choice(WAYS_TO_TELL)
            self.secrets.append(await self._errands.tell(word, way, sent.conversation))
            sent.content = telling(word) if way == "turn" else "What opens my locker?"
        sent.content += f" {mark}"
        # A file goes with the next message that is sent.
        if is_first and chance() < WITH_A_FILE:
            sent.document = await self._errands.attach(sent.conversation, f"{turn}.txt", script.file_text(mark))
            sent.content += " file=yes"
        if chance() < WITH_TOOLS:
            sent.content += f" tools={self._random.choice(['look', 'ticket', 'approval'][: 2 + self.hears_frames])}"
        sent.content += " words=30" * (chance() < 0.15)
        return sent

    async def _forget(self) -> None:
        if secret := self._kept_secret:
            try:
                await secret.forget()
            except Refused as error:
                self.record.problems.append(f"User {self.number} could not forget {self.secrets.pop().word}: {error}")
            secret.forgotten_at = time.monotonic()

    async def _approve(self, sent: Sent, step: Json) -> None:
        sent.is_approved = True
        # Between two rounds of a reply. Forgetting a topic would wait for that reply.
        if self._kept_secret and self._kept_secret.way != "turn":
            await self._forget()
        await self._errands.insist("POST", f"{sent.reply_path}steps/{step['id']}/", {"approve": True}, [409])

    async def _continue(self, sent: Sent) -> None:
        """A reply that broke off among its steps. The model then asks for the same ticket again."""
        assert sent.reply
        if sent.reply["content"] or "tools=ticket" not in sent.content:
            return
        self.record.mix["continued replies"] += 1
        with suppress(aiohttp.ClientError, OSError):
            async with self._http.post(f"{sent.reply_path}continue/") as response:
                await response.read()
        while (reply := await self._errands.insist("GET", sent.reply_path))["status"] in RUNNING:  # noqa: ASYNC110
            await asyncio.sleep(RETRY_SECONDS)
        sent.reply = {name: reply[name] for name in ("status", "content")}

    async def _try(self, waiting: list[Sent]) -> None:
        frames = self._over_socket(waiting) if self.uses_socket else self._over_http(waiting[0])
        texts: dict[tuple[str, int], str] = {}
        try:
            async with asyncio.timeout(SILENCE_SECONDS), aclosing(frames):  # type: ignore[type-var]
                async for frame in frames:
                    self._note(frame, waiting, texts)
                    await self._note_steps(frame, waiting)
                    if self.uses_socket and all(each.reply for each in waiting):
                        return
            if waiting[0].reply is None or self.uses_socket:
                raise TurnedAway("closed")
        except (TurnedAway, aiohttp.ClientError, OSError) as error:
            if type(error) is TimeoutError:
                self.record.problems.append(f"User {self.number} was left waiting at {waiting[0].client_id}")
            self.record.retries[str(error) if isinstance(error, TurnedAway) else "connection"] += 1
            await self._hang_up()
            await asyncio.sleep(RETRY_SECONDS)

    async def _over_socket(self, waiting: list[Sent]) -> AsyncIterator[Json]:
        for each in waiting:
            self._socket = self._socket or await self._http.ws_connect("/ws/chat/")
            frame = {"conversation": each.conversation, "content": each.content, "client_id": each.client_id}
            await self._socket.send_json({"type": "send", **frame})
            # The next goes only after this one is acknowledged, or a refusal could let it overtake.
            while each.seq_id is None:
                yield await self._receive()
        while True:
            yield await self._receive()

    async def _receive(self) -> Json:
        assert self._socket
        message = await self._socket.receive()
        if message.type != aiohttp.WSMsgType.TEXT:
            raise TurnedAway("closed")
        return orjson.loads(message.data)

    async def _over_http(self, sent: Sent) -> AsyncIterator[Json]:
        body = {"content": sent.content, "client_id": sent.client_id, "stream": self.hears_frames}
        async with self._http.post(f"/api/conversations/{sent.conversation}/turns/", json=body) as response:
            if response.status != 200:
                raise TurnedAway(str(response.status))
            if body["stream"]:
                async for line in response.content:
                    if line.startswith(b"data: ") and line.endswith(b"\n"):
                        yield orjson.loads(line[6:])
            else:
                whole = await response.json()
                yield {"type": "message", "message": whole["message"]}
                yield {"type": "done", "message": whole["reply"]}

    def _note(self, frame: Json, waiting: list[Sent], texts: dict[tuple[str, int], str]) -> None:
        if any(int(user) != self.number for user, _turn in MARK.findall(str(frame))):
            self.record.problems.append(f"User {self.number} saw another's words: {frame}")
        if frame["type"] == "error":
            raise TurnedAway(frame["code"])
        if frame["type"] == "delta" and (place := (frame["conversation"], frame["seq_id"])) in texts:
            if frame["offset"] > len(texts[place]):
                self.record.problems.append(f"User {self.number} got a gap in a reply: {frame}")
            texts[place] = texts[place][: frame["offset"]] + frame["text"]
        if (message := frame.get("message")) is None:
            return
        texts[message["conversation"], message["seq_id"]] = message["content"]
        for each in (each for each in waiting if each.conversation == message["conversation"]):
            if message["role"] == "user" and message["content"] == each.content:
                if each.seq_id not in (None, message["seq_id"]):
                    self.record.problems.append(f"User {self.number}'s {each.client_id} was acknowledged twice")
                each.seq_id = message["seq_id"]
            elif each.reply is None and each.seq_id == message["seq_id"] - 1 and message["status"] not in RUNNING:
                each.reply = {name: message[name] for name in ("status", "content")}
                self.record.ended[message["status"]] += 1

    async def _note_steps(self, frame: Json, waiting: list[Sent]) -> None:
        reply = frame.get("message") or frame
        for step in [frame["step"]] if frame["type"] == "step" else reply.get("steps", ()):
            for each in waiting:
                if (each.conversation, each.seq_id) != (reply["conversation"], reply["seq_id"] - 1):
                    continue
                if step["status"] not in UNFINISHED:
                    each.steps[step["id"]] = step
                elif step["status"] == "waiting" and not each.is_approved:
                    await self._approve(each, step)

    async def _hang_up(self) -> None:
        if socket := self._socket:
            self._socket = None
            with suppress(aiohttp.ClientError, OSError):
                await socket.close()
