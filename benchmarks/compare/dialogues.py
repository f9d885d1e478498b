"""What is said in the rows whose result depends on the text, since that decides what each product recalls."""

import re
from pathlib import Path
from typing import NamedTuple

import orjson

from benchmarks.compare import history
from benchmarks.harness.texts import QUESTION_CHARACTERS, REPLY_CHARACTERS, Writer

TURNS, NOTES = 300, 50


class Dialogue(NamedTuple):
    notes: list[str]  # In memory before it begins.
    exchanges: list[tuple[str, str]]

    def opening(self, turns: int) -> history.Messages:
        roles = ("user", "assistant")
        return [
            {"role": role, "content": text}
            for exchange in self.exchanges[:turns]
            for role, text in zip(roles, exchange, strict=True)
        ]


def of_each_kind(real_text: Path | None) -> dict[str, Dialogue]:
    return {"generated": _generated()} | ({"real": _real(real_text)} if real_text else {})


def _generated() -> Dialogue:
    texts = [message["content"] for message in Writer("dialogue").conversation(2 * TURNS)]
    return Dialogue(history.notes(), list(zip(texts[::2], texts[1::2], strict=True)))


def _real(path: Path) -> Dialogue:
    """The file's exchanges in their order, without repeats. The first questions are the notes."""
    exchanges = {
        _cut(asked["content"], QUESTION_CHARACTERS): _cut(answer["content"], REPLY_CHARACTERS)
        for user in orjson.loads(path.read_bytes())["users"]
        for chat in user["conversations"]
        for asked, answer in zip(chat["messages"], chat["messages"][1:], strict=False)
        if (asked["role"], answer["role"]) == ("user", "assistant")
    }
    spoken = [exchange for exchange in exchanges.items() if all(exchange)]
    if len(spoken) < NOTES + TURNS:
        raise SystemExit(f"{path} has {len(spoken)} exchanges, and {NOTES + TURNS} are needed")
    return Dialogue([asked for asked, _answer in spoken[:NOTES]], spoken[NOTES : NOTES + TURNS])


def _cut(text: str, characters: int) -> str:
    """To about the size of a generated text, at the end of a word."""
    word = re.match(r"[A-Za-z]*", text[characters:])
    return (text[:characters] + (word[0] if word else "")).strip()
