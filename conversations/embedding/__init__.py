"""Vectors for messages, facts and documents alike. Wherever there are none, keywords serve alone."""
