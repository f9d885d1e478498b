"""Finding what retells something that is gone, and forgetting a topic on request."""
