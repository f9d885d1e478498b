"""Jupyter notebooks: each cell, and what it printed."""

import json
from collections.abc import Iterator
from typing import Any

from knowledge.parsing.blocks import Block, ParseContext
from knowledge.parsing.decoding import decode
from knowledge.parsing.markdown import markdown_blocks


def read_notebook(data: bytes, reading: ParseContext) -> Iterator[Block]:
    notebook = json.loads(decode(data, reading))
    language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
    for number, cell in enumerate(notebook["cells"], 1):
        source = _joined(cell["source"])
        if cell["cell_type"] == "code":
            outputs = (_output(output, reading) for output in cell.get("outputs", ()))
            blocks = [_fenced(source, language), *(_fenced(text, "output") for text in outputs)]
        else:
            blocks = markdown_blocks(f"{source}\n\n")
        for block in blocks:
            block.unit, block.number = "cell", number
            yield block


def _output(output: dict[str, Any], reading: ParseContext) -> str:
    shown = output.get("data", {})
    if any(kind.startswith("image/") for kind in shown):
        reading.omit("pictures")
    text = output.get("text") or shown.get("text/markdown") or shown.get("text/plain")
    return _joined(text or "\n".join(output.get("traceback", ())))


def _joined(lines: str | list[str]) -> str:
    return "".join(lines).replace("\r\n", "\n").replace("\r", "\n").rstrip("\n")


def _fenced(text: str, label: str) -> Block:
    return Block(f"```{label}\n{text}\n```\n\n" if text.strip() else "")
