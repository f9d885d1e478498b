from django.db import models


class DiscardedFile(models.Model):
    """A file that storage has yet to delete. It commits with the deletion, so an outage cannot leave the file."""

    name = models.CharField(max_length=100)
