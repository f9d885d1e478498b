"""What a backup holds. It is a zip of `manifest.json`, `tables/`, `uploads/` and a generated secret."""

from dataclasses import dataclass, field

from django.conf import settings
from django.utils.crypto import salted_hmac

from runtime import environment

FORMAT = "longthread-backup-1"
MANIFEST = "manifest.json"
SECRET = "secret_key"
UPLOADS = "uploads/"


@dataclass
class Manifest:
    format: str
    created_at: str
    migrations: list[str]
    secret_fingerprint: str
    highest_ids: dict[str, int]
    columns: dict[str, list[str]] = field(default_factory=dict)
    rows: dict[str, int] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    missing_files: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        counted = (self.rows["accounts_user"], self.rows["conversations_message"], len(self.files))
        return "accounts: {:,}, messages: {:,}, files: {:,}".format(*counted)


def entry_of(table: str) -> str:
    return f"tables/{table}.jsonl"


def secret_fingerprint() -> str:
    """The salt is part of the backup format."""
    return salted_hmac("chatsite.backups", "", settings.SECRET_KEY, algorithm="sha256").hexdigest()[:16]


def secret_is_generated() -> bool:
    """One from the environment is its owner's to keep, and stays out of backups."""
    return not environment.text("LONGTHREAD_SECRET_KEY")
