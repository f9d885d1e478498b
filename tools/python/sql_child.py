"""The child process behind `sql()`. It takes databases and then queries on standard input, and answers in JSON.

It uses the standard library alone, so that it starts at once.
"""

import json
import math
import sqlite3
import sys
from collections.abc import Sequence
from typing import Any

from knowledge.parsing.confinement import confine

MOST_RESULT_CHARACTERS = 32 * 2**20
INTERPRETER_BYTES = 64 * 2**20
DIGITS = 15  # That a float holds for certain.
READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


class ExactSum(list[Any]):
    """SQLite's own lets errors of rounding add up, and takes text for 0."""

    step = list.append
    _size = 0.0
    _count = 0
    _carried: Sequence[Any] = ()  # The total so far, and what rounding it lost.

    def inverse(self, value: Any) -> None:
        if value is not None:
            self._count -= 2
            self.append(-_number(value))

    def value(self) -> int | float | None:
        numbers = [each for each in self if each is not None]
        self.clear()
        if str in (kinds := set(map(type, numbers))):
            numbers = list(map(_number, numbers))
        self._count += len(numbers)
        self._size += sum(map(abs, numbers))
        numbers += self._carried
        if kinds <= {int} and len(self._carried) < 2:
            self._carried = [total := sum(numbers)]
        else:
            total = math.fsum(numbers)
            self._carried = [total, math.fsum([*numbers, -total])]
            # Past these digits is only what was lost when the decimals were stored as floats.
            total = round(total, DIGITS - 1 - math.floor(math.log10(self._size or 1)))
        return total if self._count else None

    finalize = value


def _number(value: Any) -> Any:
    return float(value) if isinstance(value, str) else value


def _connect(order: dict[str, Any]) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    for number, size in enumerate(order["sizes"]):
        database.execute(f"ATTACH ':memory:' AS d{number}")
        database.deserialize(sys.stdin.buffer.read(size), name=f"d{number}")
    database.execute("PRAGMA temp_store = MEMORY")
    for name, number, place in order["views"]:  # A name has only letters, digits and _.
        database.execute(f'CREATE TEMP VIEW "{name}" AS SELECT * FROM d{number}.t{place}')
    database.create_window_function("sum", 1, ExactSum)
    database.set_authorizer(_authorize)
    return database


def _authorize(action: int, subject: str | None, *_others: str | None) -> int:
    is_allowed = action in READING or (action == sqlite3.SQLITE_PRAGMA and subject == "table_info")
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _answer(database: sqlite3.Connection, statement: str) -> str:
    """A list of rows, or the text of an error."""
    try:
        cursor, pieces, size = database.execute(statement), [], 0
        names = [column[0] for column in cursor.description or ()]
        if len(set(names)) < len(names):
            return json.dumps("Two columns have one name. Name them with AS.")
        while rows := cursor.fetchmany(1000):
            pieces.append(json.dumps([dict(zip(names, row, strict=True)) for row in rows], default=bytes.hex)[1:-1])
            if (size := size + len(pieces[-1])) > MOST_RESULT_CHARACTERS:
                return json.dumps("The result is too large. Aggregate in SQL, or use LIMIT.")
        return f"[{','.join(pieces)}]"
    except MemoryError:
        return json.dumps("The query needs too much memory.")
    except (sqlite3.Error, ValueError) as error:
        if str(error).startswith("user-defined"):
            return json.dumps("sum() was given text that is no number, or its total is too large.")
        return json.dumps("Only SELECT is allowed." if "authoriz" in str(error) else str(error))


def main() -> None:
    order = json.loads(sys.stdin.buffer.readline())
    database = _connect(order)
    confine(order["memory"] + sum(order["sizes"]) + INTERPRETER_BYTES, math.ceil(order["seconds"]) + 1)
    print("[]", flush=True)
    for line in sys.stdin.buffer:
        print(_answer(database, json.loads(line)), flush=True)


if __name__ == "__main__":
    main()
