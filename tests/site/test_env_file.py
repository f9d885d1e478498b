import os

import pytest
from django.core.exceptions import ImproperlyConfigured

from runtime import environment

pytestmark = pytest.mark.once


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read(data):
        monkeypatch.setattr(os, "environ", {"GIVEN": "first"})
        (tmp_path / ".env").write_bytes(data)
        environment.read_file(tmp_path / ".env")
        return os.environ

    return read


@pytest.mark.parametrize(
    "data",
    [
        b"KEY=a#$b",
        b"\xef\xbb\xbfKEY = a#$b \r\n\r\n",
        b"# KEY=old\nexport KEY='a#$b'\nGIVEN=second",
        b'KEY=old\n  KEY="a#$b" # why',
    ],
)
def test_each_way_of_typing_a_setting_gives_the_same_value(read, data):
    assert read(data) == {"GIVEN": "first", "KEY": "a#$b"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"A=1\n\nKEY: secret", "Line 3"), (b"secret", "Line 1"), ("KEY=secret".encode("utf-16"), "not UTF-8")],
)
def test_what_cannot_be_read_stops_the_start_and_is_not_repeated(read, data, cause):
    with pytest.raises(ImproperlyConfigured, match=cause) as raised:
        read(data)
    assert "KEY" not in str(raised.value)


def test_an_impossible_host_name_is_refused(monkeypatch):
    monkeypatch.setenv("LONGTHREAD_URL", "https://a..b")
    with pytest.raises(ImproperlyConfigured, match="LONGTHREAD_URL"):
        environment.url("LONGTHREAD_URL", ("https",), "https://chat.example.com")
