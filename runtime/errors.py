"""The one exception that every door (REST, socket, gateway) turns into an error for its caller."""

from typing import Any, Self

from django.utils.translation import gettext as _


class Refusal(Exception):
    def __init__(self, code: str, message: str, status: int = 400, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = str(message)
        self.status = status
        self.retry_after = retry_after
        self.fields: dict[str, str] = {}  # For a form: a sentence about each field that is at fault.

    def about(self, field: str) -> Self:
        self.fields[field] = self.message
        return self

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, **({"fields": self.fields} if self.fields else {})}


def not_found() -> Refusal:
    """The same answer for what does not exist and for what is someone else's."""
    return Refusal("not_found", _("There is nothing here. It may have been deleted."), 404)


def unavailable() -> Refusal:
    return Refusal("unavailable", _("The server cannot reach its storage just now. Try again shortly."), 503, 2)


def internal_error() -> Refusal:
    return Refusal("internal", _("Something went wrong on the server. Try again."), 500)
