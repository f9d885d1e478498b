import time
from functools import partial

from django.db.models import F, Q, Sum
from django.utils import timezone

from conversations.actions import forgetting
from conversations.embedding import pipeline
from conversations.models import Conversation, Scope
from jobs import job, sweep
from memory import embedding
from memory.index import MessageLog
from memory.models import IndexState, hold_scope, partition_of
from providers.embeddings import Embedder, current_embedder
from retrieval import snapshots
from retrieval.vectors.configured import vector_store

# After this long a large import makes way for other scopes.
SLICE_SECONDS = 3
SCOPES_PER_SWEEP = 500


@job("local")
def embed_scope(scope_id: int) -> None:
    def batch(embedder: Embedder) -> bool:
        if has_more := embedding.embed_batch(scope_id, embedder):
            save_snapshots.enqueue(scope_id, delay=SLICE_SECONDS)
        return has_more

    if not IndexState.objects.filter(scope_id=scope_id, retry_at__gt=timezone.now()).exists():
        pipeline.work(batch, partial(embed_scope.enqueue, scope_id), partial(embedding.postpone, scope_id))


@job("bulk")
def save_snapshots(scope_id: int) -> None:
    if forgetting.is_under_way(scope_id):  # It would slow what a turn waits for, and its pages may be dropped again.
        return save_snapshots.enqueue(scope_id, delay=SLICE_SECONDS)
    partition, logs = partition_of(scope_id), list[snapshots.Log]([MessageLog(scope_id)])
    space = IndexState.objects.filter(scope_id=scope_id).values_list("space", flat=True).first()
    if space and (vectors := vector_store().log(partition, space)):
        logs.append(vectors)
    snapshots.drop_other_kinds(partition, logs)
    until = time.monotonic() + SLICE_SECONDS
    for log in logs:
        while snapshots.save_page(log, lambda: hold_scope(scope_id)):
            if time.monotonic() > until:
                save_snapshots.enqueue(scope_id)
                return


@sweep(seconds=3600)
def find_large_scopes() -> None:
    """For history that came turn by turn, with an upgrade or through a command, and for jobs that were lost."""
    sizes = Conversation.objects.values("scope_id").annotate(size=Sum("last_seq"))
    for scope_id in sizes.filter(size__gte=snapshots.PAGE_ROWS // 4).values_list("scope_id", flat=True):
        save_snapshots.enqueue(scope_id)


@sweep(seconds=15)
def catch_up() -> None:
    vector_store().finish_erasures()
    if not pipeline.is_wanted():
        return
    behind = Q(index_state=None) | Q(index_state__next_clock__lte=F("clock")) | Q(index_state__space="")
    if embedder := current_embedder():
        behind |= ~Q(index_state__space=vector_store().space(embedder))
    scopes = Scope.objects.filter(behind).exclude(index_state__retry_at__gt=timezone.now())
    for scope_id in scopes.values_list("pk", flat=True)[:SCOPES_PER_SWEEP]:
        embed_scope.enqueue(scope_id)
