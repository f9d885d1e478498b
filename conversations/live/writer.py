"""Passes a model call's text on to the watchers of its reply, a frame's worth at a time."""

import asyncio
from collections.abc import Awaitable, Sized

from conversations.live.hub import Draft
from providers.completion import Completion

# Tokens after the first wait this long for others to share their frame, and longer as the process gets busier.
FLUSH_SECONDS = 0.02
FLUSH_SECONDS_PER_REPLY = 0.0002
LONGEST_FLUSH_SECONDS = 0.15
BUSY_REPLIES = 20


class Writer:
    def __init__(self, draft: Draft, completion: Completion, running: Sized, begins_paragraph: bool = False) -> None:
        self._draft, self._completion, self._running = draft, completion, running
        self._before = draft.message["reasoning"], draft.message["content"]
        self._gap = "\n\n" if begins_paragraph else ""
        self._timer: asyncio.TimerHandle | None = None

    def flush_soon(self) -> None:
        self._timer = self._timer or asyncio.get_running_loop().call_later(self._seconds(), self.flush)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        added = zip(self._before, (self._completion.reasoning, self._completion.text), strict=True)
        now = [before + self._gap + text if before and text else before + text for before, text in added]
        if len(now[1]) < len(self._draft.message["content"]):  # What seemed to be the answer was reasoning.
            self._draft.write("content", len(now[1]), "")
        self._draft.catch_up("reasoning", now[0])
        self._draft.catch_up("content", now[1])

    def pause(self) -> Awaitable[None] | None:
        """A busy process reads a frame's worth of chunks at once, which costs far less than waking for each."""
        if self._timer is None or len(self._running) < BUSY_REPLIES:
            return None
        self.flush()
        return asyncio.sleep(self._seconds())

    def _seconds(self) -> float:
        return min(LONGEST_FLUSH_SECONDS, FLUSH_SECONDS + FLUSH_SECONDS_PER_REPLY * len(self._running))
