"""What an operator sees of a running site: readiness, metrics and the request log."""
