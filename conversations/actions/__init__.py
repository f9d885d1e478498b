"""The changes that callers make to conversations. REST, the socket, /v1 and the admin all call these."""
