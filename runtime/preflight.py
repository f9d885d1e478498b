"""Before serving: every configured part is tried, and the database is brought up to date."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import BaseCommand, CommandError, call_command
from django.db import Error, connection
from django.utils.module_loading import import_string
from filelock import FileLock

from runtime import versions

MIGRATION_WAIT_SECONDS = 3600


def prepare(command: BaseCommand) -> None:
    command.check()
    _check_scorer()
    reach_database()
    if settings.REDIS_URL:
        _reach_redis()
    reach_bucket()
    with _alone():
        versions.refuse_newer_database()
        if versions.of_the_database() != versions.of_this_code():
            command.stdout.write("Preparing the database…")
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _check_scorer() -> None:
    try:
        if settings.LONGTHREAD_IMPORTANCE_SCORER:
            import_string(settings.LONGTHREAD_IMPORTANCE_SCORER)
    except ImportError as error:
        raise CommandError(f"LONGTHREAD_IMPORTANCE_SCORER: {error}. Write it like my_package.scoring.score.") from None


def reach_database() -> None:
    try:
        connection.ensure_connection()
    except Error as error:
        raise CommandError(
            f"Cannot open the database {connection.settings_dict['NAME']}: {error}\n"
            "Check DATABASE_URL, that its server is running, and that the database has been created."
        ) from None
    if connection.vendor == "mysql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT @@character_set_database")
            if cursor.fetchone()[0] != "utf8mb4":
                name = connection.ops.quote_name(connection.settings_dict["NAME"])
                raise CommandError(
                    f"The database cannot hold all text. Run: ALTER DATABASE {name} CHARACTER SET utf8mb4"
                )


def _reach_redis() -> None:
    from django_redis import get_redis_connection
    from redis import RedisError

    try:
        get_redis_connection().ping()
    except RedisError as error:
        raise CommandError(f"Cannot reach Redis: {error}\nStart it, or correct or unset REDIS_URL.") from None


def reach_bucket() -> None:
    if not (name := getattr(default_storage, "bucket_name", None)):
        return
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        default_storage.connection.meta.client.head_bucket(Bucket=name)  # type: ignore[attr-defined]
    except (BotoCoreError, ClientError) as error:
        raise CommandError(
            f"Cannot use the bucket {name}: {error}\n"
            "Check LONGTHREAD_STORAGE_URL, AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        ) from None


@contextmanager
def _alone() -> Iterator[None]:
    """Processes that start together migrate one after the other."""
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "migration.lock"):
            yield
        return
    # A lock's name is for the whole server, and has at most 64 characters. MySQL 9.6 has no MD5() to shorten it.
    name = hashlib.sha256(connection.settings_dict["NAME"].encode()).hexdigest()
    with connection.cursor() as cursor:
        cursor.execute("SELECT GET_LOCK(%s, %s)", [name, MIGRATION_WAIT_SECONDS])
        try:
            yield
        finally:
            cursor.execute("SELECT RELEASE_LOCK(%s)", [name])
