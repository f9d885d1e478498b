from django.db.models import Q

from conversations.models import Project


class Peers:
    """Which facts may repeat or supersede each other, by their projects' ids.

    Those of one project may. So may one of no project and one of a project that is not isolated.
    """

    def __init__(self, scope_id: int) -> None:
        self._open = set(Project.objects.filter(scope_id=scope_id, isolated=False).values_list("pk", flat=True))

    def are(self, one: int | None, other: int | None) -> bool:
        return one == other or (None in (one, other) and (one or other) in self._open)

    def of(self, project_id: int | None, path: str = "project") -> Q:
        if project_id is None:
            return Q(**{path: None}) | Q(**{f"{path}__in": self._open})
        return Q(**{path: project_id}) | (Q(**{path: None}) if project_id in self._open else Q())
