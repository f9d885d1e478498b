"""Where data lives: embedded, unless a URL names a server."""

import hashlib
import os
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from runtime import environment

DATABASE_EXAMPLE = "mysql://user:password@127.0.0.1:3306/longthread"
SQLITE_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "journal_size_limit=16777216")
# Aliyun OSS, Tencent COS and Huawei OBS refuse a bucket's name in the path, which is where boto3 puts it for them.
BUCKET_IN_HOST = (".aliyuncs.com", ".myqcloud.com", ".myhuaweicloud.com")
REDIS_SECONDS = 0.5  # Chat goes on from SQL without Redis, so nothing waits long for it.


def database(data_dir: Path) -> dict[str, Any]:
    kept = {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
    given = environment.url("DATABASE_URL", ("mysql", "mariadb", "sqlite"), DATABASE_EXAMPLE)
    if given is None or given.scheme == "sqlite":
        pragmas = ";".join(f"PRAGMA {each}" for each in SQLITE_PRAGMAS)
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": given.path[1:] if given else str(data_dir / "longthread.sqlite3"),
            "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": pragmas},
            **kept,
        }
    environment.require_extra("DATABASE_URL", "MySQLdb", "mysql")
    config = environ.Env.db_url_config(given._replace(scheme="mysql").geturl())
    if not config.get("NAME"):
        raise ImproperlyConfigured(f"DATABASE_URL names no database. Write it like {DATABASE_EXAMPLE}")
    options = {"charset": "utf8mb4", "sql_mode": "STRICT_TRANS_TABLES", "connect_timeout": 5}
    return {**config, "OPTIONS": {**options, **config.get("OPTIONS", {})}, "TEST": {"CHARSET": "utf8mb4"}, **kept}


def redis_prefix(secret_key: str) -> str:
    """Keeps two sites on one Redis apart, also in pub/sub, which ignores the database number."""
    return "longthread-" + hashlib.sha256(f"redis:{secret_key}".encode()).hexdigest()[:12]


def caches(redis_url: str, prefix: str) -> dict[str, Any]:
    def local(name: str, entries: int) -> dict[str, Any]:
        backend = "django.core.cache.backends.locmem.LocMemCache"
        return {"BACKEND": backend, "LOCATION": name, "OPTIONS": {"MAX_ENTRIES": entries}}

    shared = {
        "BACKEND": "django_redis.cache.RedisCache",
        "LOCATION": redis_url,
        "KEY_PREFIX": prefix,
        "OPTIONS": {
            "IGNORE_EXCEPTIONS": True,
            "REDIS_CLIENT_CLASS": "runtime.redis_client.ImpatientRedis",
            "SOCKET_CONNECT_TIMEOUT": REDIS_SECONDS,
            "SOCKET_TIMEOUT": REDIS_SECONDS,
        },
    }
    # Counters are apart from windows, so that many conversations cannot push a limit out of memory.
    return {
        "default": shared if redis_url else local("windows", 2000),
        "counters": shared if redis_url else local("counters", 200_000),
        "local": local("counters", 200_000),
    }


def channel_layers(redis_url: str, prefix: str) -> dict[str, Any]:
    hosts = [{"address": redis_url, "socket_timeout": None, "socket_keepalive": True, "health_check_interval": 5}]
    layer = {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": hosts, "prefix": prefix}}
    return {"default": layer} if redis_url else {}


def celery_broker(redis_url: str) -> str:
    if environment.url("CELERY_BROKER_URL", ("redis", "rediss", "amqp", "amqps"), "redis://127.0.0.1:6379/1"):
        environment.require_extra("CELERY_BROKER_URL", "celery", "celery")
        if not redis_url:
            raise ImproperlyConfigured("CELERY_BROKER_URL needs REDIS_URL, through which workers reach the servers.")
    return environment.text("CELERY_BROKER_URL")


def storages() -> dict[str, Any]:
    uploads: dict[str, Any] = {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    if bucket := environment.url("LONGTHREAD_STORAGE_URL", ("s3",), "s3://bucket/folder"):
        environment.require_extra("LONGTHREAD_STORAGE_URL", "storages", "s3")
        # The endpoint, region and credentials come from the AWS_ variables that boto3 reads.
        options = {"bucket_name": bucket.netloc, "location": bucket.path.strip("/"), "file_overwrite": False}
        if endpoint := environment.url("AWS_ENDPOINT_URL", ("https", "http"), "https://oss-cn-hangzhou.aliyuncs.com"):
            # boto3 would add its checksums in a chunked encoding that many other stores refuse.
            os.environ.setdefault("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
            os.environ.setdefault("AWS_RESPONSE_CHECKSUM_VALIDATION", "when_required")
            if (endpoint.hostname or "").endswith(BUCKET_IN_HOST):
                options["addressing_style"] = "virtual"
        uploads = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {**options, "max_memory_size": 2**23}}
    return {"default": uploads, "staticfiles": {"BACKEND": "chatsite.static_files.VersionedStorage"}}
