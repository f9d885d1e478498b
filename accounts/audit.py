"""Writing the audit log."""

from django.db.models import Model
from django.http import HttpRequest

from accounts.models import AuditEvent, User

SIGN_IN_FAILED = "sign_in_failed"


def client_address(request: HttpRequest) -> str:
    """uvicorn has already applied X-Forwarded-For, for the proxies that it trusts."""
    return str(request.META.get("REMOTE_ADDR", ""))[:64]


def label(target: Model | None) -> str:
    """By its number alone, since titles and ids that clients choose can be private."""
    return f"{target._meta.model_name} {target.pk}" if target else ""


def record(request: HttpRequest, action: str, target: Model | None = None, actor: User | None = None) -> None:
    if actor is None and isinstance(request.user, User):
        actor = request.user
    AuditEvent.objects.create(
        actor=actor,
        staff_name=actor.username if actor and actor.is_staff else "",
        action=action,
        target=label(target),
        address=client_address(request),
    )
