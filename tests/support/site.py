"""The real server on a thread of the test process, so that tests can also look into its database and settings."""

import contextlib
import os
import socket
import threading
from functools import cache

import pytest
import uvicorn
from django.apps import apps
from django.conf import settings as django_settings
from django.contrib.auth.hashers import make_password
from django.core.cache import caches
from django.db import connection
from django.db.backends.utils import CursorWrapper

from accounts import signup
from accounts.models import User
from conversations.turn import runner
from jobs import registry
from knowledge import ingestion
from providers import chat, discovery, environment
from runtime import loops
from runtime.database import writing
from tests.support.clients import PASSWORD, Caller, eventually
from tests.support.fake_provider import UTILITY_MODEL, FakeProvider

KEPT_TABLES = {"django_content_type", "auth_permission"}


class Site:
    def __init__(self, url):
        self.url = url
        self.callers = []

    def stranger(self):
        self.callers.append(Caller(self.url))
        return self.callers[-1]

    def person(self, username, **fields):
        """A new account, signed in. Its row is `.user`."""
        caller = self.stranger()
        caller.user = User.objects.create(username=username, password=_hashed_password(), **fields)
        return caller.sign_in(username)

    def settle(self):
        """Waits until no reply is running and no job is due."""
        eventually(lambda: not runner.running and not registry.queue.backlog() and not runner.running)

    def run_delayed_jobs(self):
        """Makes every waiting job, but no sweep, due now."""
        for lane, queue in registry.queue.lanes.items():
            for call, (_due, failures) in list(queue.waiting.items()) if lane != "sweep" else ():
                queue.put(call, 0, failures)
        self.settle()

    def quieten(self):
        for caller in self.callers:
            caller.close()

        def is_quiet():
            for run in list(runner.running.values()):
                loops.call_on_server(run.stop)
            for lane, queue in registry.queue.lanes.items():
                with queue.changed:
                    if lane != "sweep":
                        queue.waiting.clear()
            return not runner.running and not registry.queue.backlog()

        eventually(is_quiet)


@cache
def _hashed_password():
    return make_password(PASSWORD)


@pytest.fixture(scope="session")
def _database(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        yield


@pytest.fixture
def db(_database):
    """In place of pytest-django's: writes really commit, since the server's threads must see them."""
    yield
    tables = {model._meta.db_table for model in apps.get_models(include_auto_created=True)} - KEPT_TABLES
    with connection.constraint_checks_disabled(), writing(), connection.cursor() as cursor:
        for table in sorted(tables):
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")
    for store in caches.all():
        # Redis may be shared with others, so only this run's keys go.
        store.delete_pattern("*", itersize=10_000) if hasattr(store, "delete_pattern") else store.clear()


@pytest.fixture(scope="session")
def _fake_provider():
    provider = FakeProvider().start()
    yield provider
    provider.close()


@pytest.fixture
def provider(_fake_provider, settings, monkeypatch):
    """The site's provider. See `FakeProvider` for scripting it."""
    _fake_provider.reset()
    settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY = _fake_provider.url, "sk-test"
    settings.LONGTHREAD_MODEL, settings.LONGTHREAD_UTILITY_MODEL = "fake-model", UTILITY_MODEL
    settings.LONGTHREAD_CONTEXT_TOKENS = 32_000
    text_only = {"fake-model": discovery.Listing(accepts_images=False)}
    monkeypatch.setitem(discovery.reported, environment.endpoint(), text_only)
    monkeypatch.setattr(chat, "RETRY_SECONDS", (0, 0))
    return _fake_provider


@pytest.fixture(scope="session")
def _server(_database, _fake_provider):
    from chatsite.asgi import application

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    options = {"ws": "websockets-sansio", "proxy_headers": False, "timeout_graceful_shutdown": 1}
    server = uvicorn.Server(
        uvicorn.Config(application, lifespan="on", log_config=None, timeout_keep_alive=75, **options)
    )
    thread = threading.Thread(target=server.run, args=([listener],), name="server", daemon=True)
    with pytest.MonkeyPatch.context() as patch:
        # Else the server would fetch the starter model.
        patch.setattr("providers.startup.start", lambda: None)
        thread.start()
        eventually(lambda: server.started or not thread.is_alive())
    assert server.started
    yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    server.should_exit = True
    thread.join(10)


@pytest.fixture
def site(_server, db, provider):
    running = Site(_server)
    yield running
    os.environ.pop(signup.LINK_PRINTED, None)
    provider.reset()
    running.quieten()


@pytest.fixture
def alice(site):
    return site.person("alice")


@pytest.fixture
def outsider(site):
    return site.person("mallory")


@pytest.fixture
def admin(site):
    return site.person("root", is_staff=True, is_superuser=True)


@pytest.fixture
def unlimited(settings):
    settings.LONGTHREAD_RATE_LIMITS = False


@pytest.fixture
def held_reader(monkeypatch):
    """No document is read until this is set."""
    go_on, read = threading.Event(), ingestion.read
    monkeypatch.setattr(ingestion, "read", lambda document: go_on.wait(30) and read(document))
    yield go_on
    go_on.set()


@pytest.fixture
def queries(monkeypatch):
    """`with queries() as made:` lists the SQL of requests and turns, but not of jobs and supervision."""

    @contextlib.contextmanager
    def recording():
        made = []

        def record(original):
            def method(self, sql, *args, **kwargs):
                # A pool adds a thread whenever its others are busy, and that one then connects to MySQL.
                is_connecting = sql.lstrip().startswith(("SET ", "SELECT VERSION()"))
                if not (is_connecting or threading.current_thread().name.startswith(("job", "supervision", "Main"))):
                    made.append(sql)
                return original(self, sql, *args, **kwargs)

            return method

        with monkeypatch.context() as patch:
            patch.setattr(CursorWrapper, "_execute", record(CursorWrapper._execute))
            patch.setattr(CursorWrapper, "_executemany", record(CursorWrapper._executemany))
            yield made

    return recording


def places_holding(marker):
    """Every table and cache key in which the text occurs."""
    found = []
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            found += [table] * any(marker.lower() in repr(row).lower() for row in cursor.fetchall())
    store = caches["default"]
    if django_settings.REDIS_URL:
        cached = {key: repr(store.get(key)).encode() for key in store.iter_keys("*", itersize=10_000)}
    else:
        cached = dict(store._cache)
    return found + [key for key, value in cached.items() if marker.lower().encode() in value.lower()]
