from django.db import models


class Embedding(models.Model):
    """Says that an item is embedded, and holds its passages' vectors unless Milvus does."""

    id = models.BigAutoField(primary_key=True)
    partition = models.CharField(max_length=40)
    item = models.BigIntegerField()
    space = models.CharField(max_length=16, help_text="Stands for the embedder and the store.")
    checksum = models.PositiveBigIntegerField(help_text="Of the text that was embedded.")
    vectors = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["partition", "item"], name="one_embedding_per_item")]
        indexes = [models.Index(fields=["partition", "space", "id"], name="embeddings_in_order")]


class Erasure(models.Model):
    """Vectors that Milvus has yet to delete. It commits with the deletion, so an outage cannot lose it."""

    id = models.BigAutoField(primary_key=True)
    partition = models.CharField(max_length=40)
    items = models.JSONField(null=True, help_text="Null for the whole partition.")


class Snapshot(models.Model):
    """A few thousand items in the form that an index holds them in. It goes when any of them is deleted or edited."""

    id = models.BigAutoField(primary_key=True)
    partition = models.CharField(max_length=40, db_index=True)
    kind = models.CharField(max_length=32, help_text="What it holds, and in which format.")
    span = models.JSONField(help_text="Its first place in the log, and the place after its last.")
    items = models.BinaryField(help_text="Their ids.")
    arrays = models.BinaryField()
