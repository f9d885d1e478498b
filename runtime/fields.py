"""Model fields that behave the same on SQLite, MySQL and MariaDB."""

import json
from typing import Any

from django.db import models


class ExactCharField(models.CharField):
    """MySQL's default collations equate Bob with bob and josé with jose, which would merge two people."""

    def db_parameters(self, connection: Any) -> Any:
        parameters = super().db_parameters(connection)
        if connection.vendor == "mysql":
            parameters["collation"] = "utf8mb4_nopad_bin" if connection.mysql_is_mariadb else "utf8mb4_0900_bin"
        return parameters


class ReadableJSON(json.JSONEncoder):
    """Stores Chinese as it is, not as \\u escapes, so that a text search finds it."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "ensure_ascii": False})


def unset(field: str) -> models.Q:
    """For a key that most rows lack. Given a plain IS NULL, SQLite takes its index, and reads every user's rows."""
    return ~models.Q((f"{field}__isnull", False))
