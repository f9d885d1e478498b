"""`web_search` and `fetch_page`."""
