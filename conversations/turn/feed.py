"""One turn's frames, for a door that answers a request with them."""

import asyncio
from collections.abc import AsyncGenerator

from conversations.live import hub
from conversations.live.subscriptions import follow
from conversations.payloads import Json
from conversations.turn.ask import Turn

QUIET_SECONDS = 15


class Feed:
    """Make it on any thread, give its `begin` to the turn as `on_stored`, then read it on the server's loop."""

    def __init__(self) -> None:
        self._frames: asyncio.Queue[Json] = asyncio.Queue()
        self._turn: Turn | None = None
        self._seq_ids: set[int] = set()

    def begin(self, turn: Turn) -> None:
        self._expect(turn)
        hub.join(turn.conversation.pk, self)

    def deliver(self, frame: Json) -> None:
        if self._turn and (seq_id := frame.get("message", frame).get("seq_id")) in self._seq_ids:
            self._frames.put_nowait(frame)
            if frame["type"] == "done" and seq_id == self._turn.reply.seq_id:
                hub.leave(self._turn.conversation.pk, self)

    async def frames(self, turn: Turn) -> AsyncGenerator[Json | None, None]:
        """Ends with `done`. None says that all has been quiet for a while. Leaving early does not stop the reply."""
        try:
            if turn.is_repeat:
                self._expect(turn)
                await follow(self, turn.conversation, also=self._seq_ids)
            while True:
                try:
                    async with asyncio.timeout(QUIET_SECONDS):
                        frame = await self._frames.get()
                except TimeoutError:
                    yield None
                    continue
                yield frame
                if frame["type"] == "done":
                    return
        finally:
            hub.leave(turn.conversation.pk, self)

    async def ending(self, turn: Turn) -> Json:
        """The reply in its final state."""
        reply: Json = {}
        async for frame in self.frames(turn):
            if frame and frame["type"] == "done":
                reply = frame["message"]
        return reply

    def _expect(self, turn: Turn) -> None:
        self._turn, self._seq_ids = turn, {each.seq_id for each in (*turn.messages, turn.reply)}
