"""The looks of text that change what it says, as plain characters."""

STRIKE = "~~"


def struck(text: str) -> str:
    return f"{STRIKE}{text}{STRIKE}" if text.strip() else text


def raised(text: str) -> str:
    """Else 10³ would read as 103. The "st" of 1st needs no mark."""
    return f"^{text}" if text.lstrip("-−")[:1].isdigit() else text


def comment(author: str, text: str) -> str:
    return f"[Comment{f' by {author}' if author else ''}: {text.strip()}]"
