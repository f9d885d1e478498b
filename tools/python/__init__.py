"""`run_python`, and the `sql()` that its code can call."""
