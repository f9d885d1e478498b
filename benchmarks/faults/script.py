"""What the mock model does, which a message asks for at its end: `mark3x7 file=yes tools=ticket words=30`.

It answers with that mark and then a count, so a reply shows what it answers and whether any of it is missing. It also
repeats every secret in its prompt, in its reply and in its tool calls, so that forgetting has retellings to find.
"""

import re
from typing import Any

from benchmarks.harness.desk import ESCALATE, FILE_TICKET

Json = dict[str, Any]

MARK = re.compile(r"mark(\d+)x(\d+)")
ASKING = re.compile(r"(mark\d+x\d+)((?: \w+=\w+)*)\Z")
SECRET = re.compile(r"zq\d+k\d+v")
TICKET_TOOLS = {"ticket": FILE_TICKET, "approval": ESCALATE}
WORDS = 6


def mark(user: int, turn: int) -> str:
    return f"mark{user}x{turn}"


def secret(user: int, turn: int) -> str:
    return f"zq{user}k{turn}v"


def file_text(mark: str) -> str:
    return f"These are the notes that came with {mark}."


def wishes_of(question: str) -> dict[str, str]:
    found = ASKING.search(question[-400:])
    return {"mark": found[1], **dict(each.split("=") for each in found[2].split())} if found else {}


def reply_to(question: str) -> list[str]:
    # Recalled messages come before the question, and bring marks and counts of their own.
    marks, words = MARK.findall(question), re.findall(r"words=(\d+)\Z", question)
    opening = mark(*marks[-1]) if marks else "unmarked"
    return [opening, *(f" {number}" for number in range(int(words[-1]) if words else WORDS))]


def retelling(prompt: str) -> str:
    return "".join(f". Your locker opens with {each}" for each in sorted(set(SECRET.findall(prompt))))


def question_in(messages: list[Json]) -> str:
    """A reply that is continued has a message of the site's own after it."""
    asked = [each["content"] for each in messages if each["role"] == "user"]
    return next((each for each in asked[:-3:-1] if wishes_of(each)), asked[-1])


def calls_for(messages: list[Json]) -> list[tuple[str, Json]]:
    """Two calls side by side, and then any ticket. A reply that is continued asks for them all again."""
    wishes = wishes_of(question_in(messages))
    asked_at = max(at for at, each in enumerate(messages) if each["role"] == "user")
    taken = sum(each["role"] == "assistant" for each in messages[asked_at:])
    if "tools" in wishes and taken == 0:
        query = f"locker{retelling(str(messages))}"
        return [("search_memory", {"query": query}), ("run_python", {"code": f"print({wishes['mark']!r})"})]
    if wishes.get("tools") in TICKET_TOOLS and taken == 1:
        return [(TICKET_TOOLS[wishes["tools"]], {"title": wishes["mark"]})]
    return []
