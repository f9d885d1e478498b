"""The charts and files that the model's code makes for the user."""

import csv
import io
import re
from typing import Any

import orjson

from conversations.context.text import storable

MOST_FILES = 10
MOST_BYTES = 4 * 2**20
CHART_ENDING = ".vl.json"
# No kind of file that runs when it is opened.
ENDINGS = (".csv", ".txt", ".md", ".json")
_FORMULA = re.compile(r"\s*+[-+=@](?![\d.,]*+%?\Z)")


class Outputs:
    def __init__(self) -> None:
        self.files: dict[str, str] = {}

    @property
    def note(self) -> str:
        return f"(The user has been shown {', '.join(self.files)}. Do not repeat or link them.)" if self.files else ""

    def chart(self, text: str) -> None:
        if not isinstance(spec := orjson.loads(text), dict) or not spec.keys() & {
            "data",
            "layer",
            "vconcat",
            "hconcat",
        }:
            raise ValueError('A chart is a Vega-Lite specification, with its rows in {"data": {"values": [...]}}.')
        self._keep(f"chart-{len(self.files) + 1}{CHART_ENDING}", text)

    def save(self, name: str, written: str) -> None:
        name, content = re.sub(r"[^\w. -]", "_", name)[-100:], orjson.loads(written)
        if not name.endswith(ENDINGS):
            raise ValueError(f"A file's name must end in one of {', '.join(ENDINGS)}.")
        if name.endswith(".csv"):
            content = _as_csv(content)
        self._keep(name, content if isinstance(content, str) else orjson.dumps(content).decode())

    def _keep(self, name: str, text: str) -> None:
        files = self.files | {name: storable(text)}
        if len(files) > MOST_FILES or sum(len(each.encode()) for each in files.values()) > MOST_BYTES:
            raise ValueError(f"One run can make {MOST_FILES} charts and files, of {MOST_BYTES >> 20} MB in all.")
        self.files = files


def _as_csv(rows: Any) -> str:
    """From text, a list of dicts or a list of lists."""
    try:
        if isinstance(rows, str):
            rows = list(csv.reader(io.StringIO(rows)))
        elif rows and isinstance(rows[0], dict):
            names = list(dict.fromkeys(name for row in rows for name in row))
            rows = [names, *([row.get(name) for name in names] for row in rows)]
        csv.writer(text := io.StringIO()).writerows(map(_inert, row) for row in rows)
    except (csv.Error, AttributeError, KeyError, TypeError):
        raise ValueError("A table is a list of dicts, or a list of lists.") from None
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet program would run it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
