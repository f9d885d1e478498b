"""The targets, and how a figure is judged against its target."""

from dataclasses import dataclass

OURS, PEER, FLOOR = "Longthread", "Open WebUI", "Relay"
# Figures by program, then by row.
Figures = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Row:
    key: str
    label: str
    unit: str
    target: float
    more_is_better: bool = False

    def ratio(self, figures: Figures) -> float | None:
        """How many times better Longthread is."""
        ours, peer = (figures.get(name, {}).get(self.key) for name in (OURS, PEER))
        if not ours or not peer:
            return None
        return ours / peer if self.more_is_better else peer / ours

    def meets(self, value: float) -> bool:
        return value >= self.target if self.more_is_better else value <= self.target


# The target is the least ratio to Open WebUI.
COMPARED = (
    Row("billed-generated", "Input billed for 300 turns, generated words", "M chars", 8),
    Row("billed-real", "Input billed for 300 turns, real text", "M chars", 8),
    Row("llama-generated", "First token on llama-server, generated words", "s", 5),
    Row("llama-real", "First token on llama-server, real text", "s", 5),
    Row("round", "A round of memory search", "ms", 5),
    Row("pdf", "300-page PDF, from drop to first token", "s", 5),
    Row("turn-10-typed", "First token, typed in the page, 10 messages", "ms", 10),
    Row("turn-2000-typed", "First token, typed in the page, 2,000 messages", "ms", 25),
    Row("turn-10", "First token, with no draft, 10 messages", "ms", 10),
    Row("turn-2000", "First token, with no draft, 2,000 messages", "ms", 25),
    Row("turn-10000", "First token, with no draft, 10,000 messages", "ms", 0),
    Row("streams", "Replies streaming at once", "", 6, more_is_better=True),
    Row("completion", "Added time on /v1, memory off", "ms", 4),
    Row("completion-memory", "Added time on /v1, memory on", "ms", 6),
    Row("open-api", "Open 10,000 messages, API", "ms", 100),
    Row("open-browser", "Open 10,000 messages, browser", "ms", 10),
    Row("search", "Search 100,000 messages", "ms", 80),
    Row("import", "Import, CPU per message", "ms", 20),
    Row("start", "Start to first 200", "s", 10),
    Row("memory", "Idle memory", "MiB", 2),
    Row("javascript", "JavaScript on first load, compressed", "kB", 15),
    Row("size", "Installed size", "MiB", 3),
    Row("size-plain", "Installed size, without our OCR", "MiB", 5),
)
# The target is a limit on Longthread's own figure.
OWN = (
    Row("read-generated", "Turns read on average, generated words", "", 50, more_is_better=True),
    Row("read-real", "Turns read on average, real text", "", 50, more_is_better=True),
    Row("definitions", "Tool definitions in each prompt", "kB", 5),
    Row("round-idle", "A round beyond the tool's own time", "ms", 15),
    Row("growth", "First token at 10,000 messages against 10", "×", 1.5),
    Row("window-hits", "Window cache hits in running conversations", "%", 95, more_is_better=True),
    Row("recall", "Recall over 100,000 messages, p95", "ms", 100),
    Row("recall-first", "The first such recall after a restart", "ms", 500),
)
