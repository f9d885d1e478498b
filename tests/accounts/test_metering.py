from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection

from accounts import quotas
from accounts.metering import Usage, record_usage
from accounts.models import ApiKey, UsageBucket

QUARTERS = 40


def test_calls_that_open_a_quarter_together_are_all_counted(alice, monkeypatch):
    alice.with_key()
    keys, quarter = [ApiKey.objects.get().pk, None] * 2, [0]
    monkeypatch.setattr(quotas, "quarter_of", lambda moment: quarter[0])
    # Downwards, so that each new row lies in the gap that a waiting writer of the row after it has locked.
    together = Barrier(len(keys), lambda: quarter.append(quarter.pop() - 1), timeout=20)
    quarter[0] = QUARTERS + 1

    def record(key):
        try:
            for _ in range(QUARTERS):
                together.wait()
                record_usage(alice.user.pk, key, "chat", "model", Usage(prompt_tokens=1))
        except BaseException:
            together.abort()
            raise
        finally:
            connection.close()

    with ThreadPoolExecutor(len(keys)) as threads:
        list(threads.map(record, keys))
    counted = UsageBucket.objects.filter(meter=quotas.SITE_METER).values_list("tokens", flat=True)
    assert list(counted) == [len(keys)] * QUARTERS
