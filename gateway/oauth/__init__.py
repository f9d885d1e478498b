"""OAuth for `/mcp`, on Authlib: apps register, a user consents, and the app then acts through a key of that user."""
