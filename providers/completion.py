"""What a stream of events adds up to."""

from providers.tokens import estimate_tokens
from providers.types import Event, Finished, Json, Reasoning, Rethought, Text, ToolCalls


class Completion:
    """It can be read at any point of the stream."""

    def __init__(self) -> None:
        self.tool_calls: list[Json] = []
        self.finished = Finished(None, 0, 0)
        self._text: list[str] = []
        self._reasoning: list[str] = []

    def add(self, event: Event) -> None:
        if type(event) is Text:
            self._text.append(event.text)
        elif type(event) is Reasoning:
            self._reasoning.append(event.text)
        elif type(event) is Rethought:
            self._reasoning, self._text = self._reasoning + self._text, []
        elif type(event) is ToolCalls:
            self.tool_calls = event.calls
        elif type(event) is Finished:
            self.finished = event

    @property
    def text(self) -> str:
        return _joined(self._text)

    @property
    def reasoning(self) -> str:
        return _joined(self._reasoning)

    def spent(self, prompt_tokens: int, has_failed: bool) -> Finished:
        """A call that was cut short reports nothing, though the provider charges for it."""
        if self.finished.prompt_tokens or (has_failed and not (self.text or self.reasoning)):
            return self.finished
        return Finished(self.finished.reason, prompt_tokens, estimate_tokens(self.text + self.reasoning))


def _joined(pieces: list[str]) -> str:
    """Kept joined, so that reading it after every few pieces stays cheap."""
    pieces[:] = ["".join(pieces)]
    return pieces[0]
