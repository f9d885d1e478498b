import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.tools.ticket_server import TicketServer, add_server


@pytest.fixture(autouse=True)
def _own_uploads(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "uploads"


class Website(ThreadingHTTPServer):
    """`pages` has, by path, a text or (status, headers, bytes). `asked` has each request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.asked, self.address = {}, [], f"127.0.0.1:{self.server_port}"
        self.url, self.closing = f"http://{self.address}", threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_request):
        pass  # The client has hung up.


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append(self)
        page = self.server.pages.get(self.path.partition("?")[0], (404, {}, b""))
        if page is None:
            self.server.closing.wait()
            return
        status, headers, body = (200, {"Content-Type": "text/html"}, page.encode()) if isinstance(page, str) else page
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_line):
        pass


def _website():
    site = Website()
    yield site
    site.closing.set()
    site.shutdown()
    site.server_close()


@pytest.fixture
def web(settings):
    """It stands for the public web."""
    for site in _website():
        settings.LONGTHREAD_FETCH_ALLOW = [site.address]
        yield site


@pytest.fixture
def intranet():
    yield from _website()


@pytest.fixture(scope="session")
def _ticket_server():
    server = TicketServer()
    yield server
    server.close()


@pytest.fixture
def ticket_server(_ticket_server):
    _ticket_server.filed.clear()
    return _ticket_server


@pytest.fixture
def tickets(ticket_server, admin):
    """An MCP server that the admin has added."""
    add_server(admin, ticket_server)
    return ticket_server
