from functools import partial

from conversations.embedding import pipeline
from conversations.models import Scope
from jobs import job, sweep
from memory.facts import embedding
from memory.facts.distilling import backlog, live
from memory.facts.models import Ledger
from providers.embeddings import Embedder, current_embedder
from retrieval.vectors.configured import vector_store

JOBS_PER_SWEEP = 1000


# Each job does one batch and queues itself again, so that a long history makes way for others.
@job("model")
def distil_conversation(conversation_id: int) -> None:
    if (delay := live.advance(conversation_id)) is not None:
        distil_conversation.enqueue(conversation_id, delay=delay)


@job("model")
def distil_backlog(scope_id: int) -> None:
    if (delay := backlog.advance(scope_id)) is not None:
        distil_backlog.enqueue(scope_id, delay=delay)


@job("local")
def embed_facts(scope_id: int) -> None:
    def batch(embedder: Embedder) -> bool:
        scope = Scope.objects.select_related("account").filter(pk=scope_id).first()
        return scope is not None and embedding.embed_batch(scope, embedder)

    pipeline.work(batch, partial(embed_facts.enqueue, scope_id))


@sweep(seconds=30)
def resume_scopes() -> None:
    for scope_id in backlog.running().values_list("pk", flat=True)[:JOBS_PER_SWEEP]:
        distil_backlog.enqueue(scope_id)
    if embedder := current_embedder():
        behind = Ledger.objects.exclude(space=vector_store().space(embedder))
        for scope_id in behind.values_list("pk", flat=True)[:JOBS_PER_SWEEP]:
            embed_facts.enqueue(scope_id)


@sweep(seconds=300)
def resume_conversations() -> None:
    for conversation_id in live.overdue().values_list("pk", flat=True)[:JOBS_PER_SWEEP]:
        distil_conversation.enqueue(conversation_id)
