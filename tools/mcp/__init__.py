"""The tools of the MCP servers that an administrator has added."""
