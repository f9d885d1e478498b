"""Longthread's own targets for memory, which Open WebUI has nothing to set against."""

from benchmarks.compare import history
from benchmarks.compare.products.longthread import Longthread
from benchmarks.harness.texts import Writer
from benchmarks.harness.timing import milliseconds, percentile, rounds

TALKER = "talker"
SHARE_OF_HITS = f"""
from accounts.models import UsageRecord
turns = UsageRecord.objects.filter(user__username="{TALKER}").exclude(window_hit=None)
print(turns.filter(window_hit=True).count() / turns.count())
"""
writer = Writer("memory")


def recalling(product: Longthread) -> dict[str, float]:
    """Over HTTP, so the database and the query's embedding are included."""
    client = product.client(history.ARCHIVE)

    def recall(question: str) -> None:
        if not client.get("/api/memory/recall/", params={"q": question}).json()["results"]:
            raise RuntimeError("nothing was recalled")

    product.service.stop()
    product.service.start()
    product.service.settle()
    first = milliseconds(recall, writer.question())
    times = [milliseconds(recall, writer.question(writer.is_chinese())) for _ in rounds(100, 10, least=20)]
    return {"recall": percentile(times, 0.95), "recall-first": first}


def window_hits(product: Longthread) -> dict[str, float]:
    """The share of turns that found their window cached, in conversations long enough to be summarised."""
    client = product.service.new_user(TALKER)
    for turn in range(150):
        client.post(f"/api/conversations/talk-{turn % 3}/turns/", json={"content": writer.question()})
    return {"window-hits": 100 * float(product.service.evaluate(SHARE_OF_HITS))}
