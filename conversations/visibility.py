"""What a turn, a tool or a caller may see of a scope. Recall, facts, the graph and documents all ask this."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from conversations.models import GENERAL, Conversation, Crossing, Project, Scope, side_of
from runtime.prepared import Prepared


@dataclass(frozen=True)
class Visibility:
    scope: Scope
    # GENERAL, or the one project that is seen, or None for everything.
    side: int | None
    # Where the question is asked. Its chats rank first, and what is remembered goes there.
    project: Project | None = None
    # For the user's own eyes, in a list or a search. Only that may span everything.
    is_owners: bool = False

    @classmethod
    def within(cls, scope: Scope, project: Project | None) -> "Visibility":
        return cls(scope, side_of(project), project)

    @classmethod
    def of(cls, conversation: Conversation) -> "Visibility":
        return cls.within(conversation.scope, conversation.project)

    @classmethod
    def everything(cls, scope: Scope) -> "Visibility":
        return cls(scope, None, is_owners=True)

    def admits(self, project_id: int | None, isolated: bool | None) -> bool:
        """For a row that was read with its project."""
        return self.side is None or (not isolated if self.side == GENERAL else project_id == self.side)

    def where(self, path: str = "project") -> Q:
        """For rows of the scope that reach their project by this path."""
        if self.side == GENERAL:
            return Q(**{path: None}) | Q(**{f"{path}__isolated": False})
        return Q() if self.side is None else Q(**{path: self.side})

    def conversations(self) -> QuerySet[Conversation]:
        return self.scope.conversations.unexpired().filter(self.where())

    def dividing_chats(self) -> list[int]:
        """For an index: the keys of the chats that are seen or, from the general side, of those that are not."""
        if self.side is None or not self.scope.has_projects:
            return []
        return _isolated.all(self.scope.pk) if self.side == GENERAL else _chats_in.all(self.side)

    def favoured_chats(self) -> list[int]:
        return _chats_in.all(self.project.pk) if self.project and self.side == GENERAL else []

    def barred_replies(self) -> list[int]:
        """They retell something from another side."""
        return _crossings.all(self.scope.pk) if self.scope.has_projects and not self.is_owners else []


@Prepared
def _crossings(scope_id: int) -> QuerySet[Crossing, int]:
    return Crossing.objects.filter(scope_id=scope_id).values_list("pk", flat=True)


@Prepared
def _chats_in(project_id: int) -> QuerySet[Conversation, int]:
    return Conversation.objects.filter(project_id=project_id).values_list("pk", flat=True)


@Prepared
def _isolated(scope_id: int) -> QuerySet[Conversation, int]:
    projects = Project.objects.filter(scope_id=scope_id, isolated=True)
    return Conversation.objects.filter(project__in=projects).values_list("pk", flat=True)
