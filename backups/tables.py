"""Rows in a form that does not depend on the database: one JSON array a line."""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.apps.registry import Apps
from django.db import connection, models

from runtime.database import batches

Table = type[models.Model]

# A message can have a megabyte, so this bounds the memory.
ROWS_AT_ONCE = 200
AS_TEXT = (models.DateField, models.TimeField, models.UUIDField, models.DecimalField, models.BinaryField)


def all_tables(version: Apps = apps) -> dict[str, Table]:
    every = version.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in every if model._meta.managed and not model._meta.proxy}


def columns(table: Table) -> list[str]:
    return [field.attname for field in table._meta.concrete_fields]


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read inside sees one moment, and no writer waits for it."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("BEGIN DEFERRED")
        else:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            cursor.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def dump(table: Table) -> Iterator[bytes]:
    rows = table._base_manager.order_by("pk").values_list("pk", *columns(table))
    page = list(rows[:ROWS_AT_ONCE])
    while page:
        for row in page:
            yield json.dumps(row[1:], default=_as_text, ensure_ascii=False).encode() + b"\n"
        page = list(rows.filter(pk__gt=page[-1][0])[:ROWS_AT_ONCE])


def load(table: Table, names: list[str], lines: Iterable[bytes]) -> int:
    """Plain inserts, since saving a model would stamp new times and send signals."""
    by_name = {field.attname: field for field in table._meta.concrete_fields}
    fields, quote, count = [by_name[name] for name in names], connection.ops.quote_name, 0
    into = ", ".join(quote(str(field.column)) for field in fields)
    statement = f"INSERT INTO {quote(table._meta.db_table)} ({into}) VALUES ({', '.join(['%s'] * len(fields))})"
    with connection.cursor() as cursor:
        for batch in batches(lines, ROWS_AT_ONCE):
            cursor.executemany(statement, [list(map(_for_database, fields, json.loads(line))) for line in batch])
            count += len(batch)
    return count


def file_names() -> set[str]:
    return {
        name
        for table in all_tables().values()
        for field in table._meta.concrete_fields
        if isinstance(field, models.FileField)
        for name in table._base_manager.values_list(field.attname, flat=True)
        if name
    }


def highest_ids() -> dict[str, int]:
    """Deleted rows' too: replies refer to their sources by number, so none may be given out twice."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name, seq FROM sqlite_sequence")
        else:
            if not connection.mysql_is_mariadb:  # type: ignore[attr-defined]
                cursor.execute("SET SESSION information_schema_stats_expiry = 0")
            cursor.execute(
                "SELECT table_name, auto_increment - 1 FROM information_schema.tables"
                " WHERE table_schema = DATABASE() AND auto_increment > 1"
            )
        known = all_tables()
        return {name: int(highest) for name, highest in cursor.fetchall() if name in known}


def reserve_ids(wanted: dict[str, int]) -> None:
    current = highest_ids()
    with connection.cursor() as cursor:
        for name in all_tables():
            if (highest := int(wanted.get(name, 0))) <= current.get(name, 0):
                continue
            if connection.vendor == "sqlite":
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [name])
                cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [name, highest])
            else:
                cursor.execute(f"ALTER TABLE {connection.ops.quote_name(name)} AUTO_INCREMENT = {highest + 1}")


def _as_text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _for_database(field: "models.Field[Any, Any]", value: Any) -> Any:
    if value is None:
        return None if field.null else "null"  # Only a JSON column can hold a null and forbid NULL.
    return field.get_db_prep_save(field.to_python(value) if isinstance(field, AS_TEXT) else value, connection)
