from datetime import datetime, tzinfo

from django.utils import timezone


def midnight(zone: tzinfo) -> datetime:
    """When today began there."""
    return timezone.now().astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0)
