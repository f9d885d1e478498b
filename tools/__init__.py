"""What a model can call: memory, documents, Python, the web and MCP servers."""
