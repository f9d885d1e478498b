"""What a turn, a tool or a caller may see of a scope. Recall, facts, the graph and documents all ask this."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from conversations.models import GENERAL, Conversation, Crossing, Message, Move, Project, Role, Scope, side_of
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
    def confined_to(cls, scope: Scope, project: Project | None) -> "Visibility":
        """For a key that is bound to the project, which sees no more of one that is not isolated."""
        return cls(scope, project.pk if project else GENERAL, project)

    @classmethod
    def of(cls, conversation: Conversation) -> "Visibility":
        return (cls.confined_to if conversation.is_confined else cls.within)(conversation.scope, conversation.project)

    @classmethod
    def everything(cls, scope: Scope) -> "Visibility":
        return cls(scope, None, is_owners=True)

    @property
    def shuns_general_replies(self) -> bool:
        """In a project that is not isolated, a reply has had the general memory unless its chat is confined."""
        return bool(self.side and self.project and not self.project.isolated and not self.is_owners)

    def admits(self, project_id: int | None, isolated: bool | None) -> bool:
        """For a row that was read with its project."""
        return self.side is None or (not isolated if self.side == GENERAL else project_id == self.side)

    def where(self, path: str = "project") -> Q:
        """For rows of the scope that reach their project by this path."""
        if self.side == GENERAL:
            return Q(**{path: None}) | Q(**{f"{path}__isolated": False})
        return Q() if self.side is None else Q(**{path: self.side})

    def conversations(self) -> QuerySet[Conversation]:
        """Those that it may read whole."""
        chats = self.scope.conversations.unexpired().filter(self.where())
        return chats.filter(is_confined=True) if self.shuns_general_replies else chats

    def messages(self) -> QuerySet[Message]:
        said = Message.objects.filter(self.where("conversation__project"))
        return (
            said.filter(Q(role=Role.USER) | Q(conversation__is_confined=True)) if self.shuns_general_replies else said
        )

    def dividing_chats(self) -> list[int]:
        """For an index: the keys of the chats that are seen or, from the general side, of those that are not."""
        if self.side is None or not self.scope.has_projects:
            return []
        return _isolated.all(self.scope.pk) if self.side == GENERAL else _chats_in.all(self.side)

    def favoured_chats(self) -> list[int]:
        return _chats_in.all(self.project.pk) if self.project and self.side == GENERAL else []

    def barred_replies(self) -> list[int]:
        """They retell something from another side, or may."""
        if self.is_owners or not self.scope.has_projects:
            return []
        if self.is_being_redrawn():
            return _replies.all(self.scope.pk)
        return _crossings.all(self.scope.pk) + (_general_replies.all(self.side) if self.shuns_general_replies else [])

    def is_being_redrawn(self) -> bool:
        """After a move, until it is known which replies may retell the other side."""
        return bool(_pending_move.first(self.scope.pk))


@Prepared
def _pending_move(scope_id: int) -> QuerySet[Move, int]:
    return Move.objects.filter(scope_id=scope_id, is_pending=True).values_list("pk", flat=True)


@Prepared
def _replies(scope_id: int) -> QuerySet[Message, int]:
    return Message.objects.filter(scope_id=scope_id).exclude(role=Role.USER).values_list("pk", flat=True)


@Prepared
def _crossings(scope_id: int) -> QuerySet[Crossing, int]:
    return Crossing.objects.filter(scope_id=scope_id).values_list("pk", flat=True)


@Prepared
def _general_replies(project_id: int) -> QuerySet[Message, int]:
    said = Message.objects.filter(conversation__project_id=project_id, conversation__is_confined=False)
    return said.exclude(role=Role.USER).values_list("pk", flat=True)


@Prepared
def _chats_in(project_id: int) -> QuerySet[Conversation, int]:
    return Conversation.objects.filter(project_id=project_id).values_list("pk", flat=True)


@Prepared
def _isolated(scope_id: int) -> QuerySet[Conversation, int]:
    projects = Project.objects.filter(scope_id=scope_id, isolated=True)
    return Conversation.objects.filter(project__in=projects).values_list("pk", flat=True)
