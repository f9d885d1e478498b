"""Making, changing and deleting projects, and moving conversations between them."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.utils.translation import gettext as _

from accounts.models.user import announce_credentials_changed
from conversations import events, signals
from conversations.actions import deletion
from conversations.actions.conversations import chosen_assistant, chosen_project, named_model
from conversations.actions.locks import lock_scope
from conversations.models import Project, Scope, side_of
from runtime.database import batches, scrub_after_commit, writing
from runtime.errors import Refusal, not_found

MOST_PROJECTS = 1000


def create_project(scope: Scope, values: Mapping[str, Any]) -> Project:
    with _locked(scope):
        if scope.projects.count() >= MOST_PROJECTS:
            raise Refusal("too_many_projects", _("There are 1,000 projects already. Delete one first."))
        Scope.objects.filter(pk=scope.pk).update(has_projects=True)
        scope.has_projects = True
        return _save(Project(scope=scope), values)


def update_project(project: Project, changes: Mapping[str, Any]) -> Project:
    with _locked(scope := project.scope):
        project = scope.projects.get(pk=project.pk)
        is_turned = changes.get("isolated", project.isolated) != project.isolated
        origin = side_of(project)
        _save(project, changes)
        if is_turned:
            moved = list(project.conversations.values_list("pk", flat=True))
            signals.conversations_moved.send(Project, scope=scope, ids=moved, origins={origin}, project=project)
            events.announce_moved(scope, moved)
    return project


def move_conversations(scope: Scope, public_ids: Collection[str], project_id: int | None) -> int:
    """All or none. Returns how many were somewhere else."""
    with _locked(scope):
        project = chosen_project(scope, project_id)
        named = scope.conversations.unexpired().values_list("pk", "project")
        found = {pk: old for batch in batches(set(public_ids)) for pk, old in named.filter(public_id__in=batch)}
        if len(found) < len(set(public_ids)):
            raise not_found()
        _move(scope, moved := [pk for pk, old in found.items() if old != project_id], project)
    return len(moved)


def redraw(scope: Scope) -> None:
    """As if every conversation of its projects had just been moved there."""
    with _locked(scope):
        ids = list(scope.conversations.exclude(project=None).values_list("pk", flat=True))
        signals.conversations_moved.send(Project, scope=scope, ids=ids)


def delete_project(project: Project, keeps_chats: bool) -> None:
    """Chats that are kept join the general memory, with its facts. Its files and its keys go either way."""
    scope = project.scope
    while True:
        if not keeps_chats and (chat := project.conversations.first()):
            (deletion.finish_deleting if chat.is_being_deleted else deletion.delete_conversation)(chat)
            continue
        signals.files_deleting.send(Project, project=project)
        with _locked(scope):
            if not keeps_chats and project.conversations.exists():  # One has just been begun.
                continue
            _move(scope, list(project.conversations.values_list("pk", flat=True)), None)
            signals.project_deleting.send(Project, project=project, keeps_chats=keeps_chats)
            Project.objects.filter(pk=project.pk).delete()
            announce_credentials_changed(scope.account_id)
            events.announce_projects(scope)
            scrub_after_commit()
            return


@contextmanager
def _locked(scope: Scope) -> Iterator[None]:
    with writing():
        if not (clock := lock_scope(scope.pk)):
            raise not_found()
        scope.clock = clock
        yield


def _save(project: Project, changes: Mapping[str, Any]) -> Project:
    changes = dict(changes)
    if changes.get("model", "") not in ("", project.model):
        named_model(changes["model"])
    if (assistant_id := changes.pop("assistant", project.assistant_id)) != project.assistant_id:
        project.assistant = chosen_assistant(project.scope.account_id, assistant_id)
    for name, value in changes.items():
        setattr(project, name, value)
    project.save()
    events.announce_projects(project.scope)
    return project


def _move(scope: Scope, ids: list[int], project: Project | None) -> None:
    if ids:
        origins: set[int] = set()
        for batch in batches(ids):
            origins.update(
                side_of(each.project) for each in scope.conversations.filter(pk__in=batch).select_related("project")
            )
            scope.conversations.filter(pk__in=batch).update(project=project, is_confined=False)
        signals.conversations_moved.send(Project, scope=scope, ids=ids, origins=origins - {side_of(project)})
        events.announce_moved(scope, ids)
        events.announce_list_reset(scope)
