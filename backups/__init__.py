"""A whole site in one file, which any supported database can take in."""
