from conversations.actions.forgetting import can_narrow
from conversations.models import Crossing, Forgetting, Move, Scope
from forgetting import moves, narrowing, project_boundaries
from jobs import job, sweep


@job("forgetting")
def narrow(scope_id: int) -> None:
    for forgetting in Forgetting.objects.filter(scope_id=scope_id).order_by("pk"):
        if can_narrow(scope_id):
            narrowing.narrow(forgetting)


@job("forgetting")
def examine_crossings(scope_id: int) -> None:
    if scope := Scope.objects.filter(pk=scope_id).first():
        moves.bar_replies(scope)
        if project_boundaries.examine_some(scope):
            examine_crossings.enqueue(scope_id)


@sweep(seconds=60)
def resume_crossings() -> None:
    for rows in (Move.objects.filter(is_pending=True), Crossing.objects.filter(retold__isnull=True)):
        for scope_id in rows.values_list("scope", flat=True).distinct():
            examine_crossings.enqueue(scope_id)


@sweep(seconds=5)
def resume() -> None:
    for scope_id in Forgetting.objects.values_list("scope", flat=True).distinct():
        narrow.enqueue(scope_id)
