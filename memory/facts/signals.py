from django.dispatch import Signal

# scope, conversation_ids, fact_ids: these may be on another side of a boundary now. Sent with the scope locked.
# origins: the sides that they have left, or None if that could be any.
sides_changed = Signal()
