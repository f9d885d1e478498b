from conversations.actions.forgetting import can_narrow
from conversations.models import Forgetting
from forgetting import narrowing
from jobs import job, sweep


@job("forgetting")
def narrow(scope_id: int) -> None:
    for forgetting in Forgetting.objects.filter(scope_id=scope_id).order_by("pk"):
        if can_narrow(scope_id):
            narrowing.narrow(forgetting)


@sweep(seconds=5)
def resume() -> None:
    for scope_id in Forgetting.objects.values_list("scope", flat=True).distinct():
        narrow.enqueue(scope_id)
