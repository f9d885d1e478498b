"""The tables of a file's sheets as an SQLite database, which the model's code can query."""

import sqlite3
from collections.abc import Iterable
from itertools import count, zip_longest
from typing import Any

from knowledge.parsing.column_types import Column, typed_column
from knowledge.parsing.numerals import letters
from knowledge.parsing.tables import NUMBER, Rows, Table, tables_in, tidied

SHOWN_ROWS = 3
SHOWN_CHARACTERS = 60
LONGEST_NAME = 100
INDEXED_FROM_ROWS = 50_000
MOST_INDEXES = 4
MOST_COLUMNS = 2000  # SQLite's.


class Database:
    """`tables` describes what it holds. The one at place N there is called `tN`."""

    def __init__(self) -> None:
        self.tables: list[dict[str, Any]] = []
        self._connection = sqlite3.connect(":memory:")

    def add_sheet(self, path: str, name: str, rows: Rows, hidden: set[int]) -> None:
        rows = tidied(rows)
        for table in _joined(rows, tables_in(rows, hidden)):
            if len(table.body) > (not table.header):  # A lone row is a title.
                self._add(rows, table, {"path": path, "sheet": name, "hidden_rows": len(hidden & rows.keys())})

    def to_bytes(self) -> bytes:
        self._connection.commit()
        return self._connection.serialize()

    def _add(self, rows: Rows, table: Table, origin: dict[str, Any]) -> None:
        cells = list(zip_longest(*(rows[number] for number in (*table.header, *table.body)), fillvalue=""))
        if len(cells) > MOST_COLUMNS:
            return
        depth, name = len(table.header), f"t{len(self.tables)}"
        titles = (" ".join(" ".join(dict.fromkeys(column[:depth])).split()) for column in cells)
        names = distinct(title[:LONGEST_NAME] or letters(at) for at, title in enumerate(titles, 1))
        columns = [typed_column(column[depth:]) for column in cells]
        declared = ", ".join(f"{quoted(each)} {column.type}" for each, column in zip(names, columns, strict=True))
        self._connection.execute(f"CREATE TABLE {name} ({declared})")
        values = zip(*(column.values for column in columns), strict=True)
        self._connection.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(names))})", values)
        for at in _categories(columns):
            self._connection.execute(f"CREATE INDEX {name}_{at} ON {name} ({quoted(names[at])})")
        # With the last, which is often a total.
        shown = sorted({*range(min(SHOWN_ROWS, len(table.body))), len(table.body) - 1})
        self.tables.append(
            origin
            | {
                "rows": len(table.body),
                "columns": [[each, column.type, column.strays] for each, column in zip(names, columns, strict=True)],
                "sample": [[_clipped(column.values[at]) for column in columns] for at in shown],
            }
        )


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", "") + '"'


def distinct(names: Iterable[str]) -> list[str]:
    """To SQL, which ignores case."""
    taken: dict[str, str] = {}
    numbers = count(2)
    for name in names:
        candidate = name
        while candidate.lower() in taken:
            candidate = f"{name}_{next(numbers)}"
        taken[candidate.lower()] = candidate
    return list(taken.values())


def _joined(rows: Rows, tables: list[Table]) -> list[Table]:
    """A report repeats its header on each page. A lone column of figures has a header too."""
    joined: dict[object, Table] = {}
    for table in tables:
        first, *rest = (rows[number] for number in table.body[:2] or table.header)
        if not table.header and len(first) == 1 and not NUMBER.fullmatch(first[0]) and rest:
            table.header, table.body = table.body[:1], table.body[1:]
        key = tuple(tuple(rows[number]) for number in table.header) if not table.above else ()
        if (same := joined.setdefault(key or id(table), table)) is not table:
            same.body += table.body
    return list(joined.values())


def _categories(columns: list[Column]) -> list[int]:
    """The columns that a long table is likely to be grouped by. Without an index, sorting takes most of a query."""
    if len(columns[0].values) < INDEXED_FROM_ROWS:
        return []
    samples = ((at, column.values[::100]) for at, column in enumerate(columns) if column.type == "TEXT")
    return [at for at, sample in samples if len(set(sample)) < len(sample) / 4][:MOST_INDEXES]


def _clipped(value: object) -> object:
    return f"{value[:SHOWN_CHARACTERS]}…" if isinstance(value, str) and len(value) > SHOWN_CHARACTERS else value
