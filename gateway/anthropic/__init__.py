"""`/v1/messages`: Anthropic's Messages API, on the tables of `providers.formats.anthropic`."""
