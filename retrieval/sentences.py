"""Splits text into sentences."""

import re
from collections.abc import Iterator

# A full stop inside "3.5", "a.py" or "Dr. Who" ends nothing.
SENTENCE = re.compile(r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|e\.g|i\.e)\.|[^.!?。！？\n]|[.!?](?=[^\s.!?]))++[.!?。！？]*")


def sentences(text: str) -> Iterator[tuple[int, int]]:
    """Where each begins and ends, without the spaces around it. A line ends one too."""
    for found in SENTENCE.finditer(text):
        if words := found[0].strip():
            start = found.start() + found[0].index(words[0])
            yield start, start + len(words)
