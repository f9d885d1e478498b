"""Which scopes and conversations a caller reaches."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.principal import Principal
from conversations.models import Assistant, Conversation, Scope, ScopeKind
from conversations.toolbox import MCP
from runtime.database import writing
from runtime.errors import Refusal, not_found
from runtime.prepared import Prepared


def chosen_scope(principal: Principal, end_user: str = "") -> tuple[str, str]:
    """The kind and end user of the scope that a call works in."""
    if principal.only_end_user and end_user not in ("", principal.only_end_user):
        raise Refusal("wrong_end_user", _("This API key is bound to another end user."), 403)
    if end_user := end_user or principal.only_end_user:
        return ScopeKind.END_USER.value, end_user
    return (ScopeKind.OWN if principal.is_owner else ScopeKind.UNNAMED).value, ""


def find_scope(principal: Principal, end_user: str = "") -> Scope | None:
    """None until something is stored in it."""
    kind, end_user = chosen_scope(principal, end_user)
    return _scope.first(principal.user.pk, kind, end_user)


def ensure_scope(principal: Principal, end_user: str = "") -> Scope:
    if scope := find_scope(principal, end_user):
        return scope
    kind, end_user = chosen_scope(principal, end_user)
    if end_user in (".", ".."):  # No address could name it, to delete it.
        raise Refusal("invalid", _("An end user cannot be called . or .."))
    with writing():
        return Scope.objects.get_or_create(account=principal.user, kind=kind, end_user=end_user)[0]


def reaches(principal: Principal, scope: Scope) -> bool:
    if scope.account_id != principal.user.pk:
        return False
    if principal.only_end_user:
        return scope.end_user == principal.only_end_user
    return principal.is_owner or scope.kind != ScopeKind.OWN


def conversations_in(principal: Principal, end_user: str = "") -> QuerySet[Conversation]:
    scope = find_scope(principal, end_user)
    return scope.conversations.unexpired() if scope else Conversation.objects.none()


def find_conversation(principal: Principal, public_id: str, end_user: str = "") -> Conversation | None:
    """None if the id is free. It may have expired and not yet been deleted."""
    chosen_scope(principal, end_user)
    found = _conversation.first(principal.user.pk, public_id)
    if found and not reaches(principal, found.scope):
        raise not_found()
    if found and end_user not in ("", found.scope.end_user):
        raise Refusal("end_user_mismatch", _("This conversation belongs to another end user."), 409)
    if found and found.usable_assistant:
        _check_assistant(principal, found.usable_assistant.pk)
    return found


def get_conversation(principal: Principal, public_id: str, end_user: str = "") -> Conversation:
    found = find_conversation(principal, public_id, end_user)
    if found is None or found.has_expired:
        raise not_found()
    return found


def check_settings(principal: Principal, settings: Mapping[str, Any]) -> None:
    if principal.only_end_user and settings.get("collections"):
        message = _("A key that is bound to an end user cannot choose collections. Use an assistant that has them.")
        raise Refusal("permission_denied", message, 403)
    if settings.get("assistant") is not None:
        _check_assistant(principal, settings["assistant"])
    if principal.only_end_user and any(group.startswith(MCP) for group in settings.get("tools") or ()):
        message = _("A key that is bound to an end user cannot choose MCP servers. Use an assistant that has them.")
        raise Refusal("permission_denied", message, 403)


def assistants_for(principal: Principal) -> QuerySet[Assistant]:
    usable = Assistant.objects.usable_by(principal.user.pk)
    return usable if principal.only_assistants is None else usable.filter(pk__in=principal.only_assistants)


def _check_assistant(principal: Principal, assistant_id: int) -> None:
    if principal.only_assistants is not None and assistant_id not in principal.only_assistants:
        message = _("This API key has not been given that assistant. Its owner can add it in Settings.")
        raise Refusal("assistant_not_given", message, 403)


@Prepared
def _scope(account_id: int, kind: str, end_user: str) -> QuerySet[Scope]:
    return Scope.objects.filter(account_id=account_id, kind=kind, end_user=end_user)


@Prepared
def _conversation(account_id: int, public_id: str) -> QuerySet[Conversation]:
    return Conversation.objects.select_related("scope", "assistant").filter(account_id=account_id, public_id=public_id)
