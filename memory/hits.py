"""A message that recall or search has found. The ranker is fitted without Django, so this imports no model."""

from datetime import datetime
from typing import Any, NamedTuple


class Hit(NamedTuple):
    id: int
    conversation: str
    title: str
    seq_id: int
    role: str
    name: str
    content: str
    created_at: datetime

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"created_at": self.created_at.isoformat()}
