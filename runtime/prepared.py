"""Queries that are compiled once. Building and compiling a queryset costs ten times what running a small one does.

For the few queries of every turn and request. They are still written as querysets, with Django's own conversions.
This leans on Django's compiler, which is one reason why the Django series is pinned.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache
from operator import attrgetter, itemgetter
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models import sql
from django.db.models.base import ModelState

Row = TypeVar("Row")


class _Slot(models.Expression):
    """Stands for an argument while a query is compiled, and then marks its place among the parameters."""

    def __init__(self, position: int) -> None:
        super().__init__(models.BigIntegerField())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


class _Plan:
    def __init__(self, built: Any) -> None:
        query = getattr(built, "query", built)
        self.compiler = compiler = query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.params = compiler.as_sql()
        if isinstance(built, models.QuerySet):
            self.converters = compiler.get_converters([column[0] for column in compiler.select[: compiler.col_count]])
            self.make: Callable[[Sequence[Any]], Any] = itemgetter(0) if compiler.col_count == 1 else tuple
            if query.default_cols:
                self.make = _instance_maker(compiler.klass_info, compiler.select)


def _instance_maker(info: Any, select: list[Any]) -> Callable[[Sequence[Any]], models.Model | None]:
    """Fills an instance as unpickling does, at a fifth of the cost of `__init__`. None is an empty outer join."""
    model, own = info["model"], slice(info["select_fields"][0], info["select_fields"][-1] + 1)
    names = [column[0].target.attname for column in select[own]]
    key = own.start + names.index(model._meta.pk.attname)
    related = [(each["local_setter"], _instance_maker(each, select)) for each in info.get("related_klass_infos", ())]

    def make(row: Sequence[Any]) -> models.Model | None:
        if row[key] is None:
            return None
        instance, state = model.__new__(model), ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        instance.__dict__.update(zip(names, row[own], strict=True), _state=state)
        for attach, make_related in related:
            attach(instance, make_related(row))
        return instance

    return make


class Prepared(Generic[Row]):
    """Decorates a function that builds a query: a queryset, or the result of `updating` or `deleting`.

    Positional arguments are numbers, strings or times, and the function may only pass them on to the query.
    Keyword arguments are constants, and each set of them is compiled apart. A single column comes flat.
    """

    def __init__(self, build: Callable[..., "models.QuerySet[Any, Row] | sql.Query"]) -> None:
        count = sum(each.kind is not each.KEYWORD_ONLY for each in inspect.signature(build).parameters.values())
        self._plan = cache(lambda **constants: _Plan(build(*map(_Slot, range(count)), **constants)))

    def all(self, *arguments: object, **constants: object) -> list[Row]:
        plan = self._plan(**constants)
        with _execute(plan, arguments) as cursor:
            rows = cursor.fetchall()
        return list(map(plan.make, plan.compiler.apply_converters(rows, plan.converters) if plan.converters else rows))

    def first(self, *arguments: object, **constants: object) -> Row | None:
        """For a query that can find only one row, or that is sliced to one."""
        return next(iter(self.all(*arguments, **constants)), None)

    def run(self, *arguments: object, **constants: object) -> int:
        """Returns the number of rows that an update or a deletion matched."""
        with _execute(self._plan(**constants), arguments) as cursor:
            return cursor.rowcount


def updating(rows: "models.QuerySet[Any]", **values: object) -> sql.Query:
    query: Any = rows.query.chain(sql.UpdateQuery)
    query.add_update_values(values)
    return query


def deleting(rows: "models.QuerySet[Any]") -> sql.Query:
    """With no cascade and no signal."""
    return rows.query.chain(sql.DeleteQuery)


def insert(instance: models.Model) -> None:
    """As `save()` of a new row, but with no signal and no `pre_save`."""
    database = connections[DEFAULT_DB_ALIAS]
    statement, fields = _insertion(type(instance))
    with database.cursor() as cursor:
        cursor.execute(statement, _values(instance, fields, database))
        if instance.pk is None:
            instance.pk = cursor.lastrowid
    instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS


def insert_many(instances: Sequence[models.Model]) -> None:
    """In few round trips, but the instances do not learn their keys."""
    model, database = type(instances[0]), connections[DEFAULT_DB_ALIAS]
    columns = [_column(instances, field, database) for field in _insertion(model)[1]]
    insert_rows(model, list(zip(*columns, strict=True)))


def insert_rows(model: type[models.Model], rows: Sequence[Sequence[Any]]) -> None:
    """Each row holds a number or a string for every field but the automatic key, in the model's order."""
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.executemany(_insertion(model)[0], rows)


def save(instance: models.Model, *names: str) -> None:
    """As `save(update_fields=names)`, but with no signal and no `pre_save`."""
    database = connections[DEFAULT_DB_ALIAS]
    statement, fields = _update(type(instance), names)
    with database.cursor() as cursor:
        cursor.execute(statement, _values(instance, fields, database))


def _values(instance: models.Model, fields: list[Any], database: Any) -> list[Any]:
    return [field.get_db_prep_save(getattr(instance, field.attname), database) for field in fields]


def _column(instances: Sequence[models.Model], field: Any, database: Any) -> Iterator[Any]:
    """Most rows have the very value of the row before, and preparing each again took half of the write's time."""
    last, prepared = object(), None
    for value in map(attrgetter(field.attname), instances):
        if value is not last:
            last, prepared = value, field.get_db_prep_save(value, database)
        yield prepared


def _execute(plan: _Plan, arguments: Sequence[Any]) -> Any:
    database = connections[DEFAULT_DB_ALIAS]
    given = [database.ops.adapt_datetimefield_value(each) if isinstance(each, datetime) else each for each in arguments]
    cursor = database.cursor()
    cursor.execute(plan.sql, [given[each.position] if type(each) is _Slot else each for each in plan.params])
    return cursor


@cache
def _insertion(model: Any) -> tuple[str, list[Any]]:
    quote = connections[DEFAULT_DB_ALIAS].ops.quote_name
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    columns, marks = ", ".join(quote(field.column) for field in fields), ", ".join(["%s"] * len(fields))
    return f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({marks})", fields


@cache
def _update(model: Any, names: tuple[str, ...]) -> tuple[str, list[Any]]:
    quote, fields = connections[DEFAULT_DB_ALIAS].ops.quote_name, list(map(model._meta.get_field, names))
    assignments = ", ".join(f"{quote(field.column)} = %s" for field in fields)
    statement = f"UPDATE {quote(model._meta.db_table)} SET {assignments} WHERE {quote(model._meta.pk.column)} = %s"
    return statement, [*fields, model._meta.pk]
