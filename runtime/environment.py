"""Reading the environment and `.env`. A bad value stops the start with the fix."""

import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

import platformdirs
from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import parse_stream

SHORTEST_SECRET = 32


def read_file(file: Path) -> None:
    """Fills in what the environment lacks. A line that is skipped could leave the site on another database."""
    try:
        with file.open(encoding="utf-8-sig") as stream:
            lines = list(parse_stream(stream))
    except UnicodeDecodeError:
        raise ImproperlyConfigured(f"{file} is not UTF-8 text. Save it in that encoding.") from None
    for line in lines:
        if line.error or (line.key and line.value is None):
            blank = line.original.string.removesuffix(line.original.string.lstrip())
            number = line.original.line + blank.count("\n")
            raise ImproperlyConfigured(f"Line {number} of {file} cannot be read. Write it like NAME=value")
    for name, value in {line.key: line.value for line in lines if line.key}.items():
        os.environ.setdefault(name, value or "")


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def choice(name: str, choices: Sequence[str]) -> str:
    """The first choice is the default."""
    if (value := text(name, choices[0]).lower()) not in choices:
        raise ImproperlyConfigured(f"{name} is {value!r}. Set it to one of: {', '.join(choices)}.")
    return value


def number(name: str) -> int | None:
    if (value := text(name)) and not (value.isdecimal() and int(value) > 0):
        raise ImproperlyConfigured(f"{name} is {value!r}. Set it to a whole number above zero, in digits alone.")
    return int(value) if value else None


def amount(name: str, default: int) -> int:
    """Unlike a number, it may be 0."""
    return 0 if text(name) == "0" else number(name) or default


def url(name: str, schemes: Sequence[str], example: str) -> SplitResult | None:
    if not (value := text(name)):
        return None
    with suppress(ValueError):
        parts = urlsplit(value)
        if parts.scheme in schemes and parts.port != 0 and (parts.hostname or parts.path):
            (parts.hostname or "").encode("idna")  # Refuses a name such as a..b.
            return parts
    # The value is not repeated, since it may hold a password.
    raise ImproperlyConfigured(f"{name} is not an address that Longthread can use. Write it like {example}")


def require_extra(name: str, module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise ImproperlyConfigured(f"{name} needs the {extra} extra. Run bin/start, or pip install '.[{extra}]'.")


def data_dir() -> Path:
    folder = Path(text("LONGTHREAD_DATA_DIR") or platformdirs.user_data_dir("longthread", False)).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot create {folder}: {error.strerror}. Set LONGTHREAD_DATA_DIR.") from None
    if not os.access(folder, os.W_OK):
        raise ImproperlyConfigured(f"Cannot write to {folder}. Change its owner, or set LONGTHREAD_DATA_DIR.")
    return folder


def secret_key(folder: Path) -> str:
    if given := text("LONGTHREAD_SECRET_KEY"):
        if len(given) < SHORTEST_SECRET:
            raise ImproperlyConfigured("LONGTHREAD_SECRET_KEY is too short. Make one with: openssl rand -hex 32")
        return given
    file = folder / "secret_key"
    if not file.exists():
        # Linked into place whole, so that two processes starting at once agree on one key.
        draft = folder / f"secret_key.{os.getpid()}"
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(secrets.token_urlsafe(48))
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(FileExistsError):
            os.link(draft, file)
        draft.unlink()
    return file.read_text().strip()
