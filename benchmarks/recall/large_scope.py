"""Makes a scope of any size in seconds. These run inside `longthread shell`, on SQLite, with the server stopped."""

from itertools import cycle

from django.db import connection, transaction
from django.db.models import Max, Model

from conversations.embedding.query_vector import load_vectors
from conversations.models import Conversation, Message, Scope
from memory.index import MessageLog, open_index
from memory.models import IndexState
from memory.ranking.history import passages_of
from providers.embeddings import prepare_embedder
from retrieval import snapshots
from retrieval.index import Item
from retrieval.models import Embedding
from retrieval.vectors.sql import VectorLog


def grow(size: int) -> None:
    """Lends vectors to the messages that lack one, copies all until there are `size`, and saves the index's pages."""
    with transaction.atomic():
        _lend_vectors()
        scope = Message.objects.latest("pk").scope
        chats, messages, vectors = (_last_id(model) for model in (Conversation, Message, Embedding))
        copies = size // Message.objects.count()
        for copy in range(1, copies):
            _copy(Conversation, chats, id=f"id + {copy * chats}", public_id=f"public_id || '-{copy}'")
            place = {"conversation_id": f"conversation_id + {copy * chats}", "clock": f"clock + {copy * scope.clock}"}
            _copy(Message, messages, id=f"id + {copy * messages}", **place)
            _copy(Embedding, vectors, id=f"id + {copy * vectors}", item=f"item + {copy * messages}")
        Scope.objects.update(clock=copies * scope.clock)
        IndexState.objects.update(next_clock=copies * scope.clock + 1)
    messages_log = MessageLog(scope.pk)
    for log in (messages_log, VectorLog(messages_log.partition, IndexState.objects.get(scope=scope).space)):
        while snapshots.save_page(log, lambda: True):
            pass


def print_index_size() -> None:
    prepare_embedder()
    with open_index(Message.objects.latest("pk").scope_id) as index:
        load_vectors(index)
        print(index.nbytes / 2**20)


def _lend_vectors() -> None:
    made = list(Embedding.objects.all())
    size = min(len(each.vectors) for each in made)
    lent = cycle(bytes(each.vectors[:size]) for each in made)
    lacking = Message.objects.filter(pk__gt=max(each.item for each in made)).values_list("pk", "content")
    items = (Item(pk, passages_of(content)) for pk, content in lacking)
    Embedding.objects.bulk_create(
        Embedding(
            partition=made[0].partition,
            space=made[0].space,
            item=item.id,
            checksum=item.checksum,
            vectors=b"".join(next(lent) for _ in item.passages),
        )
        for item in items
    )


def _last_id(model: type[Model]) -> int:
    return model._default_manager.aggregate(last=Max("pk"))["last"]


def _copy(model: type[Model], last_id: int, **changed: str) -> None:
    table, quote = model._meta.db_table, connection.ops.quote_name
    columns = [str(field.column) for field in model._meta.concrete_fields]
    values = ", ".join(changed.get(column, quote(column)) for column in columns)
    with connection.cursor() as cursor:
        names = ", ".join(map(quote, columns))
        cursor.execute(f"INSERT INTO {table} ({names}) SELECT {values} FROM {table} WHERE id <= {last_id}")
