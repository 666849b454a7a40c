"""The one reader: from any source to a schema and an encoded table."""
