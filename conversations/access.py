"""Which scopes and conversations a caller reaches."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.principal import Principal, outside_project
from conversations.models import GENERAL, Assistant, Conversation, Project, Scope, ScopeKind
from conversations.toolbox import MCP
from conversations.visibility import Visibility
from runtime.database import writing
from runtime.errors import Refusal, not_found
from runtime.prepared import Prepared


def chosen_scope(principal: Principal, end_user: str = "") -> tuple[str, str]:
    """The kind and end user of the scope that a call works in."""
    if principal.only_end_user and end_user not in ("", principal.only_end_user):
        raise Refusal("wrong_end_user", _("This API key is bound to another end user."), 403)
    if end_user:
        require_whole_scope(principal)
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
    if principal.only_project:
        return scope.kind == ScopeKind.OWN
    return principal.is_owner or scope.kind != ScopeKind.OWN


def reaches_conversation(principal: Principal, conversation: Conversation) -> bool:
    """Any other chat of a project that is not isolated has had the general memory, so a bound key cannot open it."""
    if principal.only_project:
        project = conversation.project
        if not (project and project.pk == principal.only_project and (project.isolated or conversation.is_confined)):
            return False
    return reaches(principal, conversation.scope)


def require_whole_scope(principal: Principal) -> None:
    if principal.only_project:
        raise outside_project()


def projects_in(principal: Principal, end_user: str = "") -> QuerySet[Project]:
    scope = find_scope(principal, end_user)
    projects = scope.projects.all() if scope and scope.has_projects else Project.objects.none()
    return projects.filter(pk=principal.only_project) if principal.only_project else projects


def get_project(principal: Principal, pk: int, end_user: str = "") -> Project:
    """Like a conversation, it is found by its id alone."""
    project = Project.objects.select_related("scope").get(pk=pk)
    is_reached = reaches(principal, project.scope) and principal.only_project in (None, pk)
    if not is_reached or end_user not in ("", project.scope.end_user):
        raise not_found()
    return project


def visibility_for_models(principal: Principal, scope: Scope, project_id: int | None = None) -> Visibility:
    """What a turn in that project would see. With none it is the key's own, or else the general memory."""
    if not (project_id := project_id or principal.only_project):
        return Visibility.within(scope, None)
    if (project := get_project(principal, project_id)).scope_id != scope.pk:
        raise not_found()
    return (Visibility.confined_to if principal.only_project else Visibility.within)(scope, project)


def visibility_for_owner(principal: Principal, scope: Scope, project_id: int | None = None) -> Visibility:
    """The user's own lists and searches span everything, unless they name a project or GENERAL."""
    if project_id or principal.only_project:
        project = visibility_for_models(principal, scope, project_id).project
        return Visibility(scope, project.pk if project else GENERAL, project, is_owners=not principal.only_project)
    return Visibility(scope, project_id, is_owners=True)


def conversations_in(principal: Principal, end_user: str = "") -> QuerySet[Conversation]:
    scope = find_scope(principal, end_user)
    return visibility_for_owner(principal, scope).conversations() if scope else Conversation.objects.none()


def find_conversation(principal: Principal, public_id: str, end_user: str = "") -> Conversation | None:
    """None if the id is free. It may have expired and not yet been deleted."""
    chosen_scope(principal, end_user)
    found = _conversation.first(principal.user.pk, public_id)
    if found and not reaches_conversation(principal, found):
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
    is_elsewhere = settings.get("project", principal.only_project) != principal.only_project
    has_servers = any(group.startswith(MCP) for group in settings.get("tools") or ())
    if is_elsewhere or has_servers or settings.get("collections") or settings.get("assistant"):
        require_whole_scope(principal)
    if principal.only_end_user and settings.get("collections"):
        message = _("A key that is bound to an end user cannot choose collections. Use an assistant that has them.")
        raise Refusal("permission_denied", message, 403)
    if settings.get("assistant") is not None:
        _check_assistant(principal, settings["assistant"])
    if principal.only_end_user and has_servers:
        message = _("A key that is bound to an end user cannot choose MCP servers. Use an assistant that has them.")
        raise Refusal("permission_denied", message, 403)


def assistants_for(principal: Principal) -> QuerySet[Assistant]:
    usable = Assistant.objects.none() if principal.only_project else Assistant.objects.usable_by(principal.user.pk)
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
    return Conversation.objects.select_related("scope", "assistant", "project").filter(
        account_id=account_id, public_id=public_id
    )
