"""Storing conversations that took place elsewhere: whole trees, many at a time, as backlog."""
