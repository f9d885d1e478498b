from accounts.models import ApiKey
from gateway.oauth import grants
from jobs import sweep
from runtime.database import writing


@sweep(seconds=3600)
def delete_lapsed_grants() -> None:
    with writing():
        ApiKey.objects.filter(pk__in=grants.lapsed().values("key")).delete()
