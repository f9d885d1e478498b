"""Projects from any export. Each is known by its key, so importing again adds nothing."""

from collections.abc import Callable
from typing import Any

from django.core.files.base import ContentFile

from conversations.actions.projects import create_project
from conversations.models import Project, Scope
from knowledge import actions as documents
from runtime.errors import Refusal
from transfer.formats import claude
from transfer.problems import Unreadable


def ensure_project(scope: Scope, values: dict[str, Any]) -> tuple[Project, bool]:
    """Also returns whether it is new."""
    if known := scope.projects.filter(key=values["key"]).first():
        return known, False
    try:
        return create_project(scope, values), True
    except Refusal:
        raise Unreadable("too_many_projects") from None


def restore_from_claude(scope: Scope, skip_file: Callable[[str], None], raw: dict[str, Any]) -> bool:
    if not (values := claude.project_in(raw)):
        return False
    project, is_new = ensure_project(scope, values)
    # Only once, so that a file that was deleted here does not come back.
    for name, content in claude.project_files(raw) if is_new else ():
        try:
            documents.add_document(documents.files_of_project(project), ContentFile(content.encode(), name))
        except Refusal:
            skip_file(name)
    return is_new
