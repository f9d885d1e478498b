"""Delivers running replies to those who watch them, on the server's event loop. It knows nothing of making one."""
